"""Only the outermost runner is read. One that a test starts, here or in another process, is left alone."""

import os

FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
SCRATCH = os.path.dirname(FOLDER)


def is_free():
    return os.environ.get("AUTOMATON_SCRATCH") == SCRATCH and not _held


def claim():
    _held.append(os.environ.get("PATH"))
    hide()


def release():
    path = _held.pop()
    if path is not None:
        os.environ["PATH"] = path
    show(os.environ)


def hide():
    """Gives tests the environment that they would have had."""
    os.environ.pop("AUTOMATON_SCRATCH", None)
    for name in ("PATH", "PYTHONPATH"):
        entries = os.environ.get(name, "").split(os.pathsep)
        kept = [entry for entry in entries if not entry.startswith(SCRATCH + os.sep)]
        if not kept:
            del os.environ[name]
        elif kept != entries:
            os.environ[name] = os.pathsep.join(kept)


def show(environment):
    environment["AUTOMATON_SCRATCH"] = SCRATCH
    path = environment.get("PYTHONPATH", "")
    if path.split(os.pathsep)[0] != FOLDER:
        environment["PYTHONPATH"] = FOLDER + os.pathsep + path if path else FOLDER


_held = []

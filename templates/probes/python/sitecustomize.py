"""Every Python that a check starts imports this file, whatever its version. It then gives way to that Python's own."""

import os
import sys


def _start():
    folder = os.path.dirname(os.path.abspath(__file__))
    is_recent = sys.version_info[:2] > (3, 7)
    if is_recent and os.environ.get("AUTOMATON_SCRATCH") == os.path.dirname(folder):
        from automaton_probe import imports

        imports.watch()
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


_start()

"""Making Python test the checkout that it runs in, with packages that were installed for another."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from gitflow_agent.stacks.dependencies import PYTHON
from gitflow_agent.stacks.python_requirements import package_name
from gitflow_agent.system.files import read_if_present, write_atomically
from gitflow_agent.system.folders import remove
from gitflow_agent.system.platforms import SCRIPTS_ARE_PROGRAMS, VENV_PROGRAMS
from gitflow_agent.system.processes import Tail, supervise

_SCRIPT_LIMIT = 64 * 1024
_LONGEST_SHEBANG = 127
_LENT_BY = "lent-by = "
_AGENTS_PROGRAMS = ("python", "python3", "pip", "pip3", "pytest", "coverage", "django-admin")
_DESCRIBING = (
    "import json, site, sys; print(json.dumps([sys.prefix, sys.executable, '%d.%d' % sys.version_info[:2],"
    " [site.getusersitepackages(), *site.getsitepackages()]]))"
)


class PythonEnvironment(NamedTuple):
    prefix: Path
    packages: list[Path]
    layout: str
    """The path to the packages within a virtual environment."""
    interpreter: Path | None = None
    """Of one that is no virtual environment."""

    def installed(self) -> set[str]:
        records = [record for folder in self.packages for record in folder.glob("*.*-info")]
        return {package_name(record.stem.partition("-")[0]) for record in records}

    def leads_into(self, checkouts: Sequence[Path]) -> bool:
        files = [file for folder in self.packages for file in _editable_files(folder)] if checkouts else []
        return any(_naming(checkouts).search(file.read_bytes()) for file in files)


def virtual_environment(folder: Path) -> PythonEnvironment | None:
    packages = next(folder.glob("lib/*/site-packages"), None)
    if packages is None or not (folder / "pyvenv.cfg").is_file():
        return None
    return PythonEnvironment(folder, [packages], packages.relative_to(folder).as_posix())


def environment_on_path(env: Mapping[str, str]) -> PythonEnvironment | None:
    """Asked outside the project, so that none of its files is imported. Only one that can be lent is found."""
    if not SCRIPTS_ARE_PROGRAMS or not (program := shutil.which("python3", path=env.get("PATH"))):
        return None
    if found := virtual_environment(Path(program).parent.parent):
        return found
    said = Tail()
    clean = {name: value for name, value in env.items() if name != "PYTHONPATH"}
    supervise([program, "-c", _DESCRIBING], Path(Path(program).anchor), clean, 30, said.add, Tail().add)
    with suppress(ValueError):
        prefix, interpreter, version, folders = json.loads(bytes(said))
        packages = [folder for folder in map(Path, folders) if folder.is_dir()]
        plain = PythonEnvironment(Path(prefix), packages, f"lib/python{version}/site-packages", Path(interpreter))
        return virtual_environment(Path(prefix)) or plain
    return None


def lend_environment(given: PythonEnvironment, wanted: Path, checkouts: Sequence[Path], root: Path) -> None:
    """Makes a virtual environment that sees the packages of `given`. What is installed later goes into it alone.

    Where an editable install leads into one of `checkouts`, it leads to the same place in `root`.
    """
    programs = given.interpreter.parent if given.interpreter else given.prefix / "bin"
    (wanted / "bin").mkdir(parents=True)
    (wanted / ".gitignore").write_text("*\n")
    if given.interpreter:
        settings = f"home = {programs}\ninclude-system-site-packages = false\n"
        for name in ("python", "python3"):
            (wanted / "bin" / name).symlink_to(given.interpreter)
    else:
        settings = os.fsdecode((given.prefix / "pyvenv.cfg").read_bytes())
    (wanted / "pyvenv.cfg").write_bytes(os.fsencode(f"{settings.rstrip()}\n{_LENT_BY}{programs}\n"))
    _lend_packages(given, wanted / given.layout, checkouts, root)
    for program in programs.iterdir():
        if not os.path.lexists(copy := wanted / "bin" / program.name):
            _lend_program(program, copy, given, wanted)


def hide_from_git(folder: Path) -> None:
    """If it holds packages. A new project may not ignore them yet, and only Python 3.13 does that by itself."""
    holds_packages = (folder / "pyvenv.cfg").is_file() or (folder.name == "node_modules" and folder.is_dir())
    if not folder.is_symlink() and holds_packages and not os.path.lexists(folder / ".gitignore"):
        (folder / ".gitignore").write_text("*\n")


def own_environment(root: Path) -> Path | None:
    return next((root / name for name in PYTHON.folders if (root / name / "pyvenv.cfg").is_file()), None)


def lent_by(environment: Path) -> str:
    """The folder with the programs of the one that it stands for. Empty if it has its own packages."""
    settings = os.fsdecode(read_if_present(environment / "pyvenv.cfg", _SCRIPT_LIMIT) or b"")
    return settings.partition(_LENT_BY)[2].partition("\n")[0]


def with_own_environment(env: Mapping[str, str], root: Path) -> dict[str, str]:
    """As if the virtual environment in `root` had been activated."""
    variables = {name: value for name, value in env.items() if name != "UV_PROJECT_ENVIRONMENT"}
    if own := own_environment(root):
        variables["VIRTUAL_ENV"] = str(own)
        variables["PATH"] = os.pathsep.join([str(own / VENV_PROGRAMS), env.get("PATH", os.defpath)])
    # uv does not see lent packages, and would fetch them all again.
    if any(map(lent_by, filter(None, [own, *root.glob("*/.venv"), *root.glob("*/*/.venv")]))):
        variables.setdefault("UV_NO_SYNC", "1")
    return variables


def with_python_of(env: Mapping[str, str], root: Path, folder: Path, only_if_same: bool) -> dict[str, str]:
    """For an agent, which runs outside the sandbox: Python is that of `root`, through scripts in `folder`.

    The environment's own `bin` stays off the path, since a check could put a `git` or a `node` there.
    `only_if_same` suits an agent that may itself be written in Python, and need the packages of the one on the path.
    """
    own = own_environment(root) if SCRIPTS_ARE_PROGRAMS else None
    on_path = shutil.which("python3", path=env.get("PATH")) or ""
    if own is None or (only_if_same and lent_by(own) != os.path.dirname(on_path)):
        return dict(env)
    remove(folder)
    for program in filter(os.path.exists, (own / "bin" / name for name in _AGENTS_PROGRAMS)):
        write_atomically(
            folder / program.name, os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n'), 0o755
        )
    return {**with_own_environment(env, root), "PATH": os.pathsep.join([str(folder), env.get("PATH", os.defpath)])}


def with_own_code_first(env: Mapping[str, str], source: Path, folder: Path) -> dict[str, str]:
    """An editable install leads to the checkout `source`, so the same places in `folder` must come before it."""
    if source == folder:
        return dict(env)
    environments = [Path(env[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name)]
    environments += [marker.parent for marker in source.glob("*/pyvenv.cfg")]
    listings = [listing for each in environments for listing in each.glob("lib/*/site-packages/*.pth")]
    installed = [line for listing in listings for line in os.fsdecode(listing.read_bytes()).splitlines()]
    given = [Path(each) for each in env.get("PYTHONPATH", "").split(os.pathsep) if each]
    named = [place for place in (*given, *map(Path, installed)) if not place.is_relative_to(folder)]
    places = [folder / place.relative_to(source) for place in named if place.is_relative_to(source)]
    # Some installs name no folder, and find the packages with code of their own.
    projects = [
        folder,
        *_installed_as_copies([*environments, *filter(None, [own_environment(folder)])], source, folder),
    ]
    places += [place for project in projects for place in (project / "src", project) if _holds_packages(place)]
    places += [place for place in given if place.is_relative_to(folder) or not place.is_relative_to(source)]
    return {**env, "PYTHONPATH": os.pathsep.join(dict.fromkeys(map(str, places)))} if places else dict(env)


def _installed_as_copies(environments: list[Path], source: Path, folder: Path) -> list[Path]:
    """The parts of the project that were installed by their path. Each copy is of whichever tree was there then."""
    found = []
    for record in (file for each in environments for file in each.glob("lib/*/site-packages/*/direct_url.json")):
        with suppress(ValueError, KeyError, TypeError):
            url = json.loads(read_if_present(record, _SCRIPT_LIMIT) or b"")["url"]
            origin = Path(unquote(url.removeprefix("file://")))
            found += [folder / origin.relative_to(each) for each in (folder, source) if origin.is_relative_to(each)][:1]
    return found


def _holds_packages(folder: Path) -> bool:
    """Not if it is a package itself, or has a module that would hide one of the standard library."""
    modules = {path.stem for path in folder.glob("*.py")}
    packages = {path.parent.name for path in folder.glob("*/__init__.py")}
    # The standard library's own tests are not in this list, so a folder `test` does no harm.
    return bool(packages) and "__init__" not in modules and sys.stdlib_module_names.isdisjoint(modules | packages)


def _lend_packages(given: PythonEnvironment, own: Path, checkouts: Sequence[Path], root: Path) -> None:
    """The lender's checkout must not be on the path at all: a module that `root` lacks would be found there."""
    own.mkdir(parents=True)
    naming = _naming(checkouts)
    lines = [os.fsencode(folder) for folder in given.packages]
    for file in (file for folder in given.packages for file in _editable_files(folder)):
        content = file.read_bytes()
        moved = naming.sub(lambda _: os.fsencode(root), content)
        if moved != content:
            (own / file.name).write_bytes(moved)
        elif file.suffix == ".pth":
            lines.append(f"import site; site.addpackage({str(file.parent)!a}, {file.name!a}, None)".encode())
    (own / "0-lent.pth").write_bytes(b"\n".join(lines) + b"\n")


def _editable_files(packages: Path) -> list[Path]:
    found = {file for pattern in ("*.pth", "_*editable*.py", "*.egg-link") for file in packages.glob(pattern)}
    return sorted(file for file in found if file.is_file() and not file.name.startswith("."))


def _naming(checkouts: Sequence[Path]) -> re.Pattern[bytes]:
    longest_first = sorted(map(os.fsencode, checkouts), key=len, reverse=True)
    return re.compile(rb"(?<![\w.-])(?:%s)(?=[/'\"\r\n]|\Z)" % b"|".join(map(re.escape, longest_first)))


def _lend_program(program: Path, copy: Path, given: PythonEnvironment, wanted: Path) -> None:
    """Scripts name their environment by its path. Of a whole system's programs, only Python's scripts are taken."""
    text = b""
    with suppress(OSError):
        if not program.is_symlink() and program.is_file() and program.stat().st_size <= _SCRIPT_LIMIT:
            text = program.read_bytes()
    first, _, rest = text.partition(b"\n")
    if re.fullmatch(rb"#!/.*/python[\d.]*", first):
        copy.write_bytes(_shebang(wanted / "bin/python3") + rest)
    elif given.interpreter:
        return
    elif text and b"\0" not in text:
        copy.write_bytes(text.replace(os.fsencode(given.prefix), os.fsencode(wanted)))
    else:
        is_alias = program.is_symlink() and "/" not in os.readlink(program)
        copy.symlink_to(os.readlink(program) if is_alias else program)
        return
    copy.chmod(program.stat().st_mode | 0o200)


def _shebang(interpreter: Path) -> bytes:
    line = os.fsencode(f"#!{interpreter}\n")
    if b" " not in line and len(line) <= _LONGEST_SHEBANG:
        return line
    return os.fsencode(f"#!/bin/sh\n'''exec' {shlex.quote(str(interpreter))} \"$0\" \"$@\"\n' '''\n")

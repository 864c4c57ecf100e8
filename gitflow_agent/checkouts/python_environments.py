"""Making Python's checks test the checkout that they run in, with packages that were installed for another."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path

_SCRIPT_LIMIT = 64 * 1024


def with_own_code_first(env: Mapping[str, str], source: Path, folder: Path) -> dict[str, str]:
    """An editable install leads to the checkout `source`, so the same places in `folder` must come before it."""
    if source == folder:
        return dict(env)
    environments = [Path(env[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name)]
    environments += [marker.parent for marker in source.glob("*/pyvenv.cfg")]
    listings = [listing for each in environments for listing in each.glob("lib/*/site-packages/*.pth")]
    installed = [line for listing in listings for line in os.fsdecode(listing.read_bytes()).splitlines()]
    given = list(filter(None, env.get("PYTHONPATH", "").split(os.pathsep)))
    named = [Path(each) for each in (*given, *installed)]
    places = [folder / place.relative_to(source) for place in named if place.is_relative_to(source)]
    # Some installs name no folder, and find the packages with code of their own.
    places += [place for place in (folder / "src", folder) if _holds_packages(place)]
    path = [*dict.fromkeys(map(str, places)), *given]
    return {**env, "PYTHONPATH": os.pathsep.join(path)} if path else dict(env)


def _holds_packages(folder: Path) -> bool:
    """Not if it is a package itself, or has a module that would hide one of the standard library."""
    modules = {path.stem for path in folder.glob("*.py")}
    packages = {path.parent.name for path in folder.glob("*/__init__.py")}
    # The standard library's own tests are not in this list, so a folder `test` does no harm.
    return bool(packages) and "__init__" not in modules and sys.stdlib_module_names.isdisjoint(modules | packages)


def is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").is_file()


def lend_environment(given: Path, wanted: Path, env: dict[str, str]) -> None:
    """Makes a virtual environment that sees the packages of `given`. What a check installs goes into it alone."""
    (wanted / "bin").mkdir(parents=True)
    (wanted / "pyvenv.cfg").write_bytes((given / "pyvenv.cfg").read_bytes())
    (wanted / ".gitignore").write_text("*\n")
    for packages in given.glob("lib/*/site-packages"):
        own = wanted / packages.relative_to(given)
        own.mkdir(parents=True)
        (own / "lent.pth").write_text(f"import site; site.addsitedir({str(packages)!a})\n")
    for program in given.glob("bin/*"):
        _lend_program(program, wanted / "bin" / program.name, given, wanted)
    if env.get("VIRTUAL_ENV") == str(given):
        env["VIRTUAL_ENV"] = str(wanted)
    folders = env.get("PATH", "").split(os.pathsep)
    env["PATH"] = os.pathsep.join(str(wanted / "bin") if each == str(given / "bin") else each for each in folders)
    # uv does not see the lent packages, and would fetch them all again.
    env.setdefault("UV_NO_SYNC", "1")


def _lend_program(program: Path, copy: Path, given: Path, wanted: Path) -> None:
    """Scripts name their environment by its path."""
    if program.is_symlink():
        copy.symlink_to(os.readlink(program))
    elif program.is_file() and program.stat().st_size <= _SCRIPT_LIMIT and b"\0" not in (text := program.read_bytes()):
        copy.write_bytes(text.replace(os.fsencode(given), os.fsencode(wanted)))
        copy.chmod(program.stat().st_mode)
    else:
        copy.symlink_to(program)

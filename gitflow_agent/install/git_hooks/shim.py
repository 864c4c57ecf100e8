"""The one shell script behind every git hook, and the three ways in which git is led to it."""

from __future__ import annotations

from pathlib import Path

from gitflow_agent.git.repository import Repository
from gitflow_agent.guard.installed import SHIM as SHIM
from gitflow_agent.install.scripts import shipped_script, with_program
from gitflow_agent.system.files import read_if_present, write_atomically

CLIENT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "pre-push")
SERVER_HOOKS = ("pre-receive",)
ALL_HOOKS = (*CLIENT_HOOKS, *SERVER_HOOKS)
GATES = ("prepare-commit-msg", "pre-push", "pre-receive")
"""These alone stop every commit and push that the others would."""

LINE = f'automaton_sh="$(git rev-parse --git-common-dir)/{SHIM}"; [ ! -f "$automaton_sh" ] || . "$automaton_sh"'
"""For other people's shell hooks. It does nothing in a clone where we are not installed."""

SHEBANG = b"#!/bin/sh\n"


def stub() -> bytes:
    """What stands in the hooks folder under each hook's name."""
    return shipped_script("git/stub.sh").encode()


def config_command(name: str) -> str:
    """Names no absolute path, so the repository can be moved. Git appends the arguments, which `true` swallows."""
    find = f'f=${{GIT_DIR:-.git}}/{SHIM}; [ -f "$f" ] || f=$(git rev-parse --git-common-dir)/{SHIM}'
    return f'{find}; automaton_via=config automaton_hook={name}; . "$f"; true'


def write_shim(repository: Repository) -> None:
    write_atomically(repository.common_dir / SHIM, with_program(shipped_script("git/shim.sh")))
    (repository.common_dir / SHIM).with_name("off").unlink(missing_ok=True)


def remove_shim(repository: Repository) -> None:
    shim = repository.common_dir / SHIM
    shim.unlink(missing_ok=True)
    shim.with_name("off").unlink(missing_ok=True)
    remove_if_empty(shim.parent)


def script(path: Path) -> bytes:
    return (read_if_present(path) or b"") if path.is_file() else b""


def rewrite(path: Path, content: bytes) -> None:
    """A file of the user's, which keeps its mode and is never seen half written."""
    mode = path.stat().st_mode
    write_atomically(path.resolve(), content, mode)
    path.chmod(mode)


def remove_if_empty(folder: Path) -> None:
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()

"""Running the checks on a commit that nobody has checked out, beside the dependencies of a work tree."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from gitflow_agent.checkouts.checks import run_checks
from gitflow_agent.checkouts.python_environments import is_environment, lend_environment, with_own_code_first
from gitflow_agent.git import files, worktrees
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.unattended import Hookless
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.system.environment import detached_environment
from gitflow_agent.system.processes import Finished, run_bounded

# Installed and not built, so they can be shared. What a build writes stays apart, or the user's next one would use it.
_DEPENDENCIES = frozenset(("node_modules", ".venv", "venv", "env", "vendor", ".bundle", ".yarn", "Pods", "deps"))
_LEFT_OUT = frozenset((".automaton", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox"))
_COPY_LIMIT = 32 * 1024 * 1024


def check_in_scratch(ledger: Ledger, commit: CommitId, checks: list[str], announce: Callable[[str], None]) -> None:
    """Raises `CheckFailed`. The work tree of `ledger` lends its ignored files, and is not changed."""
    repository = Hookless(ledger.repository.location, ledger.repository.env)
    with tempfile.TemporaryDirectory(prefix="automaton-checks-", ignore_cleanup_errors=True) as name:
        source = repository.project
        folder = Path(name).resolve() / (source.name if source else "tree")
        with worktrees.scratch_checkout(repository, folder, commit):
            env = detached_environment()
            if source:
                env = with_own_code_first(env, source, folder)
                _lend(repository, source, folder, env)

            def run(check: str, place: Path, seconds: float) -> Finished:
                announce(check)
                return run_bounded(check, place, env, seconds)

            run_checks(checks, folder, ledger.policy.limits.check_minutes, run)


def _lend(repository: Repository, source: Path, folder: Path, env: dict[str, str]) -> None:
    for path in files.ignored(repository):
        given = source / path
        wanted = folder / path
        is_inside = wanted.parent.resolve().is_relative_to(folder)
        if not is_inside or os.path.lexists(wanted) or not _LEFT_OUT.isdisjoint(Path(path).parts):
            continue
        wanted.parent.mkdir(parents=True, exist_ok=True)
        if is_environment(given):
            lend_environment(given, wanted, env)
        elif given.name in _DEPENDENCIES and given.is_dir():
            _link_packages(given, wanted)
        elif given.is_symlink():
            wanted.symlink_to(given)
        elif _is_small(given):
            _copy(given, wanted)
    for path in files.submodules(repository):
        if (folder / path).is_dir() and not any((folder / path).iterdir()) and (source / path / ".git").exists():
            shutil.copytree(source / path, folder / path, True, shutil.ignore_patterns(".git"), dirs_exist_ok=True)


def _link_packages(given: Path, wanted: Path) -> None:
    """In a real folder, which a pattern that ends in `/` ignores. A workspace's own packages are relative links."""
    wanted.mkdir()
    for entry in given.iterdir():
        if entry.is_symlink():
            (wanted / entry.name).symlink_to(os.readlink(entry))
        elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
            _link_packages(entry, wanted / entry.name)
        elif entry.name not in (".cache", ".vite"):
            (wanted / entry.name).symlink_to(entry)


def _is_small(path: Path) -> bool:
    size = 0
    for each in _files_in(path):
        size += each.lstat().st_size + 4096
        if size > _COPY_LIMIT or not (each.is_file() or each.is_symlink()):
            return False
    return True


def _files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for folder, _, names in os.walk(path):
        yield from (Path(folder, name) for name in names)


def _copy(given: Path, wanted: Path) -> None:
    """The times are kept, so that a build takes what it made earlier for out of date."""
    if given.is_dir():
        shutil.copytree(given, wanted, symlinks=True)
    else:
        shutil.copy2(given, wanted)

"""Commands for a hint, with which a user takes back a change to some files."""

from __future__ import annotations

import os
import shlex

from gitflow_agent.git.files import untracked, untracked_entries
from gitflow_agent.git.location import locate
from gitflow_agent.git.repository import Repository

# A hint stays readable, and the next refusal names the rest.
_PATHS_NAMED = 20


def stashing(repository: Repository, paths: list[str]) -> str:
    git = _git_in(repository)
    if len(paths) > _PATHS_NAMED:
        paths = _as_folders(repository, paths)
    stash = f"{git} stash -u -- {_pathspecs(paths)}"
    # Git cannot stash a deletion by its path once that is staged.
    missing = [path for path in paths[:_PATHS_NAMED] if not os.path.lexists(repository.root / path)]
    return f"{git} reset -q -- {_pathspecs(missing)} && {stash}" if missing else stash


def restoring(repository: Repository, source: str, paths: list[str], keeps_files: bool) -> str:
    """Commits those files as `source` has them. With `keeps_files`, the work tree stays as it is."""
    git = _git_in(repository)
    places = "--staged" if keeps_files else "--staged --worktree"
    return f"{git} restore --source={source[:12]} {places} -- {_pathspecs(paths)} && {git} commit -m Undo"


def _as_folders(repository: Repository, paths: list[str]) -> list[str]:
    """An untracked folder in place of its files, if it has no others."""
    others = untracked(repository).difference(paths)
    folders = [entry for entry in untracked_entries(repository, repository.root) if entry.endswith("/")]
    whole = tuple(folder for folder in folders if not any(path.startswith(folder) for path in others))
    named = [folder for folder in whole if any(path.startswith(folder) for path in paths)]
    return [*named, *(path for path in paths if not path.startswith(whole))]


def _git_in(repository: Repository) -> str:
    """Pasted where the user is, the command must not touch the files of another work tree."""
    here = locate(".")
    return "git" if here and here.root == repository.location.root else shlex.join(["git", "-C", str(repository.root)])


def _pathspecs(paths: list[str]) -> str:
    named = paths[:_PATHS_NAMED]
    return shlex.join(f":/{path}" if shlex.quote(path) == path else f":(top,literal){path}" for path in named)

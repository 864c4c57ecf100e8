"""Whether git follows a path."""

from __future__ import annotations

from gitflow_agent.git.repository import Repository


def is_tracked(repository: Repository, path: str) -> bool:
    """A folder is tracked if any file in it is."""
    return bool(repository.run("ls-files", "--", f":(literal){path}"))


def overlook_changes(repository: Repository, path: str) -> None:
    repository.run("update-index", "--skip-worktree", "--", path)


def notice_changes(repository: Repository, path: str) -> None:
    """Undoes `overlook_changes`, if the file is still tracked."""
    repository.attempt("update-index", "--no-skip-worktree", "--", path)

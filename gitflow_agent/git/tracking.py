"""Having git overlook the changes to a tracked file."""

from __future__ import annotations

from gitflow_agent.git.repository import Repository


def overlook_changes(repository: Repository, path: str) -> None:
    repository.run("update-index", "--skip-worktree", "--", path)


def notice_changes(repository: Repository, path: str) -> None:
    """Undoes `overlook_changes`, if the file is still tracked."""
    repository.attempt("update-index", "--no-skip-worktree", "--", path)

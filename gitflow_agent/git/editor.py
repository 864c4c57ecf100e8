"""The editor that git would open."""

from __future__ import annotations

from gitflow_agent.git.repository import Repository


def users_editor(repository: Repository) -> str | None:
    """A command for the shell."""
    return repository.ask("var", "GIT_EDITOR")

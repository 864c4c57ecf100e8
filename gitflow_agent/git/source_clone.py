"""A repository that follows another one's HEAD, and keeps commits of its own."""

from __future__ import annotations

from pathlib import Path

from gitflow_agent.git.repository import OWN_IDENTITY, Repository
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.system.environment import detached_environment
from gitflow_agent.system.processes import run_bounded


def initialise(folder: Path, branch: str) -> None:
    run_bounded(["git", "init", "--quiet", f"--initial-branch={branch}"], folder, detached_environment(), 60)


def text_at(repository: Repository, revision: str, path: str) -> str | None:
    return repository.ask("show", f"{revision}:{path}")


def merge_cleanly(repository: Repository, commit: CommitId) -> bool:
    """Whether it merged. If not, everything is as it was."""
    if repository.attempt("merge", "--quiet", "--no-edit", "--no-gpg-sign", commit, env=OWN_IDENTITY).returncode:
        repository.attempt("merge", "--abort")
        return False
    return True

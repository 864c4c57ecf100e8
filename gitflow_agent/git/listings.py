"""Which paths git knows of: in a commit, in the index, and beside it."""

from __future__ import annotations

from pathlib import Path

from gitflow_agent.git.repository import Repository


def paths_at(repository: Repository, ref: str) -> list[str]:
    return _paths(repository.run("ls-tree", "-z", "-r", "--name-only", ref))


def unignored_paths(repository: Repository) -> list[str]:
    """Those of the work tree, tracked or not."""
    return _paths(repository.run("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"))


def untracked_entries(repository: Repository, checkout: Path) -> list[str]:
    """Of any of the repository's work trees, ignored ones too. A folder with no tracked file is one entry."""
    return _paths(repository.ask("-C", str(checkout), "ls-files", "-z", "--others", "--directory") or "")


def conflicted_paths(repository: Repository) -> list[str]:
    return _paths(repository.run("diff", "--ignore-submodules", "--name-only", "-z", "--diff-filter=U"))


def is_tracked(repository: Repository, path: str) -> bool:
    return bool(repository.run("ls-files", "--", path))


def _paths(output: str) -> list[str]:
    return output.split("\0")[:-1]

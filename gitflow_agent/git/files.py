"""Lists of a work tree's files, by their paths from its root."""

from __future__ import annotations

from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.ids import TreeId


def ignored(repository: Repository) -> list[str]:
    """A folder that is ignored as a whole is one entry."""
    listed = repository.run("ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z")
    return [path.removesuffix("/") for path in listed.split("\0")[:-1]]


def submodules(repository: Repository) -> list[str]:
    entries = repository.run("ls-files", "--stage", "-z").split("\0")
    return [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]


def untracked(repository: Repository) -> set[str]:
    """Those that are not ignored."""
    return set(repository.run("ls-files", "--others", "--exclude-standard", "-z").split("\0")[:-1])


def has_tracked_changes(repository: Repository) -> bool:
    return bool(repository.run("status", "--porcelain", "--untracked-files=no"))


def staged_tree(repository: Repository) -> TreeId:
    return TreeId(repository.run("write-tree"))

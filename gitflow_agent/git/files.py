"""Lists of a work tree's files, by their paths from its root."""

from __future__ import annotations

from pathlib import Path

from gitflow_agent.git.location import Location
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.ids import TreeId
from gitflow_agent.system.environment import REPOSITORY_VARIABLES


def ignored_entries(repository: Repository) -> list[str]:
    """A folder that is ignored as a whole is one entry, which ends in a slash."""
    return _listed(repository, "--others", "--ignored", "--directory")


def ignored_in(repository: Repository, checkout: Path) -> list[str]:
    """Of any of the repository's work trees. A folder that is ignored as a whole is one entry."""
    options = ("-z", "--exclude-standard", "--others", "--ignored", "--directory")
    return [path.removesuffix("/") for path in _paths(_in(repository, checkout).ask("ls-files", *options) or "")]


def ignored_among(repository: Repository, checkout: Path, paths: list[str]) -> list[str]:
    named = [f":(literal){path}" for path in paths]
    options = ("-z", "--exclude-standard", "--others", "--ignored")
    return _paths(_in(repository, checkout).ask("ls-files", *options, "--", *named) or "")


def untracked_or_ignored(repository: Repository) -> list[str]:
    return [path.removesuffix("/") for path in untracked_entries(repository, repository.root)]


def untracked(repository: Repository) -> set[str]:
    """Those that are not ignored."""
    return set(_listed(repository, "--others"))


def tracked(repository: Repository) -> set[str]:
    return set(_listed(repository, "--cached"))


def is_tracked(repository: Repository, path: str) -> bool:
    """For a folder, whether any file in it is."""
    return bool(_listed(repository, "--cached", "--", f":(literal){path}"))


def modified(repository: Repository) -> set[str]:
    """Tracked files that differ from the index."""
    return set(_listed(repository, "--modified"))


def unstaged(repository: Repository) -> set[str]:
    """Modified, deleted and untracked files."""
    return set(_listed(repository, "--modified", "--deleted", "--others"))


def conflicted(repository: Repository) -> set[str]:
    return {entry.partition("\t")[2] for entry in _listed(repository, "--unmerged")}


def paths_at(repository: Repository, ref: str) -> list[str]:
    return _paths(repository.run("ls-tree", "-z", "-r", "--name-only", ref))


def unignored_paths(repository: Repository) -> list[str]:
    """Those of the work tree, tracked or not."""
    return _paths(repository.run("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"))


def untracked_entries(repository: Repository, checkout: Path) -> list[str]:
    """Of any of the repository's work trees, ignored ones too. A folder with no tracked file is one entry."""
    return _paths(repository.ask("-C", str(checkout), "ls-files", "-z", "--others", "--directory") or "")


def staged_tree(repository: Repository) -> TreeId:
    return TreeId(repository.run("write-tree"))


def _in(repository: Repository, checkout: Path) -> Repository:
    """For commands in another work tree, which git then finds by itself."""
    env = {name: value for name, value in repository.env.items() if name not in REPOSITORY_VARIABLES}
    return Repository(Location("", str(repository.common_dir), str(checkout), "", ""), env)


def _listed(repository: Repository, *options: str) -> list[str]:
    return _paths(repository.run("ls-files", "-z", "--exclude-standard", *options))


def _paths(output: str) -> list[str]:
    return output.split("\0")[:-1]

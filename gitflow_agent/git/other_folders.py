"""Looking at a folder as if it were this work tree."""

from __future__ import annotations

from pathlib import Path

from gitflow_agent.git.repository import Repository


def untracked_in(repository: Repository, folder: Path) -> set[str]:
    """Those that are not ignored. No `.git` in the folder is read, since what runs there can write to that."""
    place = ("-C", str(folder), f"--git-dir={repository.git_dir}", f"--work-tree={folder}")
    return set(repository.run(*place, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1])

"""Uncommitted files that are not a task's doing: those that were there when it started, and those that we wrote."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from gitflow_agent.git.location import locate
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.worktrees import fingerprint, uncommitted
from gitflow_agent.harnesses.scratch import is_scratch
from gitflow_agent.rules.state import ARTIFACT_FOLDER
from gitflow_agent.system.files import write_atomically
from gitflow_agent.system.memos import read_memo

OURS = "installed"
"""Files that we wrote, or that checks left behind."""


def excuse(repository: Repository, owner: str, files: Mapping[str, str]) -> None:
    """`owner` is `OURS`, a task's id, or that with `.own` for its work in hand when it was sent back.

    The lists stay in this clone: the names of untracked files can be private.
    """
    if files:
        content = json.dumps({**excused(repository, owner), **files}).encode()
        write_atomically(_list_of(repository, owner), content)


def excuse_installed(repository: Repository, paths: Iterable[str]) -> None:
    """For files that we put into the work tree, so that they do not stop a task. `paths` are from its root."""
    excuse(repository, OURS, {path: fingerprint(repository.root / path) for path in paths})


def excuse_work_in_hand(repository: Repository, task_id: str) -> None:
    """For a task that is sent back to planning with work uncommitted."""
    excuse(repository, f"{task_id}.own", own_uncommitted(repository))


def excused(repository: Repository, owner: str) -> dict[str, str]:
    return read_memo(_list_of(repository, owner), dict) or {}


def own_uncommitted(repository: Repository, *owners: str) -> dict[str, str]:
    """What is uncommitted, less the artifacts, a harness's plans, and what stands excused for us or for `owners`."""
    lists = [excused(repository, owner) for owner in (OURS, *owners)]
    found = {
        path: mark
        for path, mark in uncommitted(repository).items()
        if not path.startswith(f"{ARTIFACT_FOLDER}/") and all(each.get(path) not in (mark, "any") for each in lists)
    }
    for path in _unwanted_scratch(repository, list(filter(is_scratch, found))):
        del found[path]
    return found


def _unwanted_scratch(repository: Repository, scratch: list[str]) -> list[str]:
    # The ledger and the branch may have moved since the repository was opened.
    location = locate(repository.folder, repository.env) if scratch else None
    if location is None:
        return []
    from gitflow_agent.guard.by_products import unwanted_scratch
    from gitflow_agent.guard.current_permit import load_permit
    from gitflow_agent.guard.permit import Permit

    return unwanted_scratch(location.root, load_permit(location) if location.tip else Permit(), scratch)


def _list_of(repository: Repository, owner: str) -> Path:
    """Each work tree has its own list of what we wrote. A task's list goes with it from one to the next."""
    # Clones that release 0.1.0 worked in have the folder under this name.
    return (repository.git_dir if owner == OURS else repository.common_dir) / "automaton" / "strays" / f"{owner}.json"

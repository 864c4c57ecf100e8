"""Where our own checkouts are kept between commands. Each is locked while it is used."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from gitflow_agent.git.repository import Repository
from gitflow_agent.git.worktree_links import default_work_tree, main_folder
from gitflow_agent.rules.errors import EnvironmentFault
from gitflow_agent.system.folders import remove
from gitflow_agent.system.locks import try_lock
from gitflow_agent.system.platforms import named_folder, temporary_folder, user_number
from gitflow_agent.system.supervisor import GRACE_SECONDS

_NAME = "automaton-checkouts"
_OWN = "own"
_FOR_LOOPS = "loop"
_SECONDS_UNUSED = 7 * 24 * 3600
_SECONDS_TO_END = 0.3


class Slot:
    """A checkout, and beside it what we know of it, where nothing in the sandbox can write."""

    def __init__(self, folder: Path, project: str, lock: int) -> None:
        self.folder = folder
        self.root = folder / "tree" / project
        self.scratch = folder / "scratch"
        self._lock = lock

    def release(self) -> None:
        remove(self.scratch)
        os.close(self._lock)


def pool_folders(repository: Repository) -> list[Path]:
    """Where the pool may be, best first. In a harness's sandbox, only the last can be written to.

    Beside the project comes first, since test runners and web servers pass over paths with a folder like `.cache`.
    """
    main = main_folder(repository.common_dir)
    name = hashlib.sha256(os.fsencode(repository.common_dir)).hexdigest()[:16]
    beside = [] if any(map(_is_work_tree, main.parents)) else [default_work_tree(repository, _NAME)]
    cache = named_folder("XDG_CACHE_HOME", Path.home() / ".cache") / _NAME
    temporary = temporary_folder() / f"{_NAME}-{user_number()}"
    shared = [folder / name for folder in (cache, temporary) if not folder.is_relative_to(main) and _is_ours(folder)]
    return beside + shared


def take_slot(repository: Repository, is_for_loops: bool, announce: Callable[[str], None]) -> Slot:
    """Loops have their own: what ran in the sandbox must leave nothing that is later run outside it."""
    project = main_folder(repository.common_dir).name.removesuffix(".git")
    problems = []
    for pool in pool_folders(repository):
        is_new = not os.path.lexists(pool)
        try:
            slot = _free_slot(pool, _FOR_LOOPS if is_for_loops else _OWN, project)
        except OSError as error:
            problems.append(f"{pool}: {error.strerror}")
            continue
        if is_new and not is_for_loops:
            announce(f"making a checkout for the checks in {pool}; you may delete it at any time")
        _remove_unused(pool, repository)
        return slot
    message = "\n".join(["there is no place for a checkout outside the project", *problems])
    raise EnvironmentFault("no_checkout", message, "set TMPDIR to a folder outside it that can be written to")


def remove_checkouts(repository: Repository) -> list[str]:
    """Says what it did. One that is in use stays."""
    done = []
    for pool in filter(Path.is_dir, [*pool_folders(repository), *_left_behind(repository)]):
        if _remove_pool(pool, float("inf")):
            done.append(f"removed the checkouts in {pool}")
        else:
            done.append(f"kept {pool}, where checks are running")
    return done


def _remove_unused(pool: Path, repository: Repository) -> None:
    """Those of other projects too, which may be long gone."""
    since = time.time() - _SECONDS_UNUSED
    with suppress(OSError):
        for each in [pool] if pool.name == _NAME else pool.parent.iterdir():
            with suppress(OSError):
                _remove_idle(each, since)
        for each in _left_behind(repository):
            _remove_pool(each, since)


def _left_behind(repository: Repository) -> list[Path]:
    """The pools of projects that were beside this one, and have been renamed or deleted."""
    pools = main_folder(repository.common_dir).parent.glob(f"?*.worktrees/{_NAME}")
    return [pool for pool in pools if _is_ours(pool) and not os.path.lexists(pool.parent.with_suffix(""))]


def _remove_pool(pool: Path, since: float) -> bool:
    """Unless one of its checkouts has been used since then."""
    if not _remove_idle(pool, since):
        return False
    remove(pool)
    with suppress(OSError):
        pool.parent.rmdir()
    return True


def _free_slot(pool: Path, kind: str, project: str) -> Slot:
    if pool.name != _NAME:
        pool.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    pool.mkdir(mode=0o700, parents=True, exist_ok=True)
    folders = (pool.resolve() / f"{kind}-{number}" for number in count(1))
    slot = next(Slot(folder, project, lock) for folder in folders if (lock := _try_lock(folder)) is not None)
    if slot.scratch.exists():
        # Its last user was killed, perhaps just now. The check that it ran has this long to end, and may still write.
        time.sleep(GRACE_SECONDS + _SECONDS_TO_END)
        remove(slot.scratch)
    slot.scratch.mkdir(parents=True)
    slot.root.mkdir(parents=True, exist_ok=True)
    return slot


def _is_ours(folder: Path) -> bool:
    """Or is not there yet. In a folder that all can write to, another user may have made it first."""
    return not os.path.lexists(folder) or folder.lstat().st_uid == user_number()


def _is_work_tree(folder: Path) -> bool:
    """The sandboxes of some harnesses leave an empty `.git` behind."""
    return os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git/HEAD")


def _remove_idle(pool: Path, since: float) -> bool:
    """Whether none is left."""
    folders = [folder for kind in (_OWN, _FOR_LOOPS) for folder in pool.glob(f"{kind}-*") if folder.is_dir()]
    for folder in folders:
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < since and (lock := _try_lock(folder)) is not None:
                remove(folder)
                os.close(lock)
    return not any(map(Path.exists, folders))


def _try_lock(folder: Path) -> int | None:
    return try_lock(f"{folder}.lock")

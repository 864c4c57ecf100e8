"""Where our own checkouts are kept between commands. Each is locked while it is used."""

from __future__ import annotations

import hashlib
import os
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from gitflow_agent.checkouts.leftovers import remove
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.worktree_links import default_work_tree, main_folder
from gitflow_agent.rules.errors import EnvironmentFault

_NAME = "automaton-checkouts"
_SECONDS_UNUSED = 3 * 24 * 3600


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


def pool_folder(repository: Repository) -> Path:
    """Beside the project where that can be, since test runners and web servers pass over paths like `~/.cache`."""
    beside, in_cache = _places(repository)
    neighbours = beside.parent.parent
    is_in_another = any((folder / ".git").exists() for folder in (neighbours, *neighbours.parents))
    return beside if os.access(neighbours, os.W_OK) and not is_in_another else in_cache


def take_slot(repository: Repository, is_for_loops: bool) -> Slot:
    """Loops have their own: what ran in the sandbox must leave nothing that is later run outside it."""
    pool = pool_folder(repository)
    kind = "loop" if is_for_loops else "own"
    try:
        pool.mkdir(mode=0o700, parents=True, exist_ok=True)
        folders = (pool.resolve() / f"{kind}-{number}" for number in count(1))
        project = main_folder(repository.common_dir).name.removesuffix(".git")
        slot = next(Slot(folder, project, lock) for folder in folders if (lock := _try_lock(folder)) is not None)
        remove(slot.scratch)
        slot.scratch.mkdir(parents=True)
        slot.root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"there is no room for a checkout in {pool}: {error.strerror}"
        raise EnvironmentFault("no_checkout", message, "make that folder writable, or free some space") from error
    _remove_idle(pool, time.time() - _SECONDS_UNUSED)
    return slot


def remove_checkouts(repository: Repository) -> list[str]:
    """Says what it did. One that is in use stays."""
    done = []
    for pool in filter(Path.is_dir, _places(repository)):
        if _remove_idle(pool, float("inf")):
            remove(pool)
            done.append(f"removed the checkouts in {pool}")
            with suppress(OSError):
                pool.parent.rmdir()
        else:
            done.append(f"kept {pool}, where checks are running")
    return done


def _places(repository: Repository) -> tuple[Path, Path]:
    cache = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not cache.is_absolute() or cache.is_relative_to(main_folder(repository.common_dir)):
        cache = Path.home() / ".cache"
    name = hashlib.sha256(os.fsencode(repository.common_dir)).hexdigest()[:16]
    return default_work_tree(repository, _NAME), cache / _NAME / name


def _remove_idle(pool: Path, since: float) -> bool:
    """Whether none is left."""
    folders = [folder for folder in pool.iterdir() if folder.is_dir()]
    for folder in folders:
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < since and (lock := _try_lock(folder)) is not None:
                remove(folder)
                os.close(lock)
    return not any(map(Path.exists, folders))


def _try_lock(folder: Path) -> int | None:
    """The system frees it when we die. `filelock` takes longer to import than a small checkout takes to make."""
    descriptor = os.open(f"{folder}.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        if not isinstance(error, BlockingIOError | PermissionError):
            raise
        return None
    return descriptor

"""What this clone knows of its runs. A record is written as its run goes on, so that it outlasts a crash."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.git.repository import Repository
from gitflow_agent.loop.ids import time_of
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.system.files import write_atomically
from gitflow_agent.system.memos import read_memo

UNDER_WAY = "running"
CRASHED = "crashed"
FAILED_RUN = "failed"
_KEPT = 200


class RunRecord(NamedTuple):
    """None of it is escaped yet."""

    id: str
    loop: str | None
    is_tick: bool
    command: str
    """The one that goes on with it."""
    until: float
    """When it ended, or else when it last began something."""
    tasks: list[TaskId]
    outcome: str = UNDER_WAY
    """That of its summary; or `running`, `crashed`, or `failed` where an error ended it."""
    reason: str | None = None
    message: str = ""
    remedy: str = ""
    """What has to happen before `command` can go on."""
    notices: tuple[str, ...] = ()
    stopped_short: bool = False
    """It ended before its work did, and no task or loop says so."""
    takes_any: bool = False
    """It was for the ready tasks, and not for one."""

    @property
    def has_gone_wrong(self) -> bool:
        return self.stopped_short or self.outcome == CRASHED

    @property
    def began(self) -> float:
        return time_of(self.id)


def save_record(repository: Repository, record: RunRecord) -> None:
    write_atomically(_file(repository, record.id), json.dumps(record._asdict()).encode(), mode=0o600)


def drop_record(repository: Repository, run: str) -> None:
    _file(repository, run).unlink(missing_ok=True)
    lock_file(repository, run).unlink(missing_ok=True)


def drop_old_records(repository: Repository) -> None:
    for run in _ids(repository, ".json")[_KEPT:]:
        drop_record(repository, run)


def run_records(repository: Repository) -> Iterator[RunRecord]:
    """Newest first."""
    return filter(None, (_current(repository, run) for run in _ids(repository, ".json")))


def crashed_runs(repository: Repository) -> list[RunRecord]:
    """Those that no later run has taken over."""
    records = (_current(repository, run) for run in _ids(repository, ".lock"))
    return [record for record in records if record and record.outcome == CRASHED]


def runs_under_way(repository: Repository) -> list[RunRecord]:
    records = (_current(repository, run) for run in _ids(repository, ".lock"))
    return [record for record in records if record and record.outcome == UNDER_WAY]


def lock_file(repository: Repository, run: str) -> Path:
    """A run holds it from before its record is there, and removes it at its end."""
    return _file(repository, run).with_suffix(".lock")


def _current(repository: Repository, run: str) -> RunRecord | None:
    record = _stored(repository, run)
    if record is None or record.outcome != UNDER_WAY or is_held(lock_file(repository, run)):
        return record
    # It may have ended in the meantime.
    record = _stored(repository, run)
    if record and record.outcome == UNDER_WAY:
        return record._replace(outcome=CRASHED, message="it crashed, or was killed")
    return record


def _stored(repository: Repository, run: str) -> RunRecord | None:
    return read_memo(_file(repository, run), RunRecord)


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    from filelock import FileLock, Timeout

    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        return False


def _ids(repository: Repository, suffix: str) -> list[str]:
    with suppress(FileNotFoundError):
        names = os.listdir(_folder(repository))
        return sorted((name.removesuffix(suffix) for name in names if name.endswith(suffix)), reverse=True)
    return []


def _file(repository: Repository, run: str) -> Path:
    return _folder(repository) / f"{run}.json"


def _folder(repository: Repository) -> Path:
    return repository.private_dir / "loop" / "runs"

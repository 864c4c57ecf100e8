"""What agents said when they had finished. It is masked, and stays in this clone."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import shorten
from gitflow_agent.system.files import read_if_present, write_atomically

_LENGTH = 8000
_KEPT = 20


class ClosingRemarks(NamedTuple):
    """`text` is not escaped yet."""

    time: float
    phase: str
    text: str


def keep_remarks(repository: Repository, task: Task, text: str) -> None:
    """Those of earlier attempts stay, since what a later one mends is seldom all that they warned of."""
    from gitflow_agent.ledger.screening import Screen

    if text.strip():
        text = shorten(Screen(repository).masked(text.strip()), _LENGTH)
        earlier = [each for each in remarks_on(repository, task) if (each.phase, each.text) != (task.phase, text)]
        kept = [*earlier, ClosingRemarks(time.time(), task.phase, text)][-_KEPT:]
        write_atomically(_file(repository, task), json.dumps(kept).encode(), mode=0o600)


def remarks_on(repository: Repository, task: Task) -> list[ClosingRemarks]:
    """Oldest first."""
    with suppress(ValueError, TypeError):
        return [ClosingRemarks(*each) for each in json.loads(read_if_present(_file(repository, task)) or b"[]")]
    return []


def _file(repository: Repository, task: Task) -> Path:
    return repository.private_dir / "loop" / "remarks" / f"{task.id}.json"

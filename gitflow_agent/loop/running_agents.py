"""The agents that runs of this clone are calling now. Each has a file, which counts only while its lock is held."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from gitflow_agent.git.repository import Repository
from gitflow_agent.loop.ids import new_id
from gitflow_agent.loop.run_records import is_held
from gitflow_agent.loop.running_folder import running_folder
from gitflow_agent.rules.text import shorten
from gitflow_agent.system.files import write_atomically
from gitflow_agent.system.memos import read_memo


class RunningAgent(NamedTuple):
    """It is masked, and not escaped yet."""

    task: str | None
    loop: str | None
    phase: str
    attempt: int
    role: str
    agent: str
    model: str | None
    since: float
    last: str = ""
    """What it last said or did."""
    last_at: float | None = None

    def as_json(self) -> dict[str, object]:
        return {**self._asdict(), "seconds": max(0, round(time.time() - self.since))}


@contextmanager
def shown_as_running(repository: Repository, agent: RunningAgent) -> Iterator[Callable[[str], None]]:
    """Gives a function to tell what the agent does."""
    from filelock import FileLock

    file = running_folder(repository) / f"{new_id()}.json"
    saving = Lock()

    def save(now: RunningAgent) -> None:
        with saving, suppress(OSError):
            write_atomically(file, json.dumps(now._asdict()).encode(), mode=0o600)

    def note(text: str) -> None:
        if last := text.strip().rpartition("\n")[2].strip():
            save(agent._replace(last=shorten(last, 200), last_at=time.time()))

    try:
        with FileLock(file.with_suffix(".lock")):
            save(agent)
            yield note
    finally:
        _forget(file)


def running_agents(repository: Repository) -> list[RunningAgent]:
    """In the order in which they began."""
    found = []
    for file in sorted(running_folder(repository).glob("*.json")):
        if not is_held(file.with_suffix(".lock")):
            _forget(file)
        elif agent := read_memo(file, RunningAgent):
            found.append(agent)
    return found


def _forget(file: Path) -> None:
    for path in (file, file.with_suffix(".lock")):
        with suppress(OSError):
            os.unlink(path)

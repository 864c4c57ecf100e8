"""What is kept of a schedule. Everything is in this record, so that each scheduler has only two paths to quote."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.rules.errors import Refusal
from gitflow_agent.system.files import read_if_present


class ScheduleEntry(NamedTuple):
    name: str
    label: str
    """What the scheduler knows it by."""
    scheduler: str
    minutes: int
    record: str
    python: str
    folder: str
    arguments: list[str]
    env: dict[str, str]
    made: list[str]
    """Folders that were made for the scheduler's files."""

    @property
    def command(self) -> list[str]:
        return [self.python, "-P", "-m", "gitflow_agent.loop.scheduled_job", self.record]

    @property
    def wake_minutes(self) -> int:
        """Cron can only divide the hour. Waking hourly also keeps a daily tick from falling in a laptop's sleep."""
        return math.gcd(self.minutes, 60)

    def file(self, kind: str) -> Path:
        return Path(self.record).with_suffix(f".{kind}")


def read_entry(record: Path) -> ScheduleEntry | None:
    content = read_if_present(record)
    try:
        return ScheduleEntry(**json.loads(content)) if content else None
    except (ValueError, TypeError):
        hint = "delete it and its entry in the scheduler, then schedule the loop again"
        raise Refusal("bad_schedule", f"{record} is damaged", hint) from None

"""A work tree's journal: what is under way there, written before it happens, so that it outlasts a crash."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gitflow_agent.rules.ids import CommitId, TaskId
from gitflow_agent.system.files import read_if_present, write_atomically


class Charge(NamedTuple):
    """What a call took of one model."""

    model: str
    cost_usd: float
    tokens: int
    assumed: bool = False
    """It stands in for a cost that no agent reported."""

    def fields(self) -> dict[str, object]:
        """As a `spend` event has it."""
        known = {"model": self.model, "cost_usd": self.cost_usd, "tokens": self.tokens}
        return {**known, "assumed": True} if self.assumed else known


class OpenCall(NamedTuple):
    """A call that has not been charged yet."""

    id: str
    task: TaskId | None
    loop: str | None
    folder: str
    assumed: float | None
    """What an unknown cost is charged as. None where nothing is billed."""
    usage: list[Charge] | None = None
    """Once it has ended."""


class OpenTick(NamedTuple):
    """A tick that has not been recorded yet. One that explores has no task."""

    id: str
    loop: str | None
    head: CommitId
    """The commit at which it began."""
    task: TaskId | None = None
    phase: str = "explore"
    step: str | None = None
    cost_usd: float = 0
    """Of the task, when the tick began."""
    counts: bool = False
    """An agent has been at work, so it is an iteration even if it is stopped."""
    verified: bool = False
    agents_are_done: bool = False
    """Its calls have ended, and none of them has landed the task."""


class Provisions(NamedTuple):
    """What a work tree was set up with."""

    purpose: str
    """A task's id, or a commit."""
    copy: tuple[str, ...]
    setup: tuple[str, ...]


class CrashJournal:
    """Set what has changed, then `save`. The names are the file's keys, and an earlier release may have written it."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.clear()

    def clear(self) -> None:
        self.tick: OpenTick | None = None
        self.call: OpenCall | None = None
        self.left_at: CommitId | None = None
        """Where we detached HEAD. If it is elsewhere, somebody has worked here."""
        self.rival_at: TaskId | None = None
        """The task at which a further attempt is being made here."""
        self.set_up_for: Provisions | None = None
        self.furnished_for: str | None = None
        """A digest of the task and of what its tree needs."""
        self.copied: list[str] = []
        """From the user's checkout."""
        self.ignored: list[str] = []
        """Ignored files that setup made."""
        self.litter: list[str] = []
        """The names of untracked files that checks make."""

    @property
    def open_tick(self) -> OpenTick:
        """For the steps within a tick."""
        assert self.tick is not None
        return self.tick

    def load(self) -> None:
        """One that cannot be read counts as empty."""
        with suppress(ValueError, TypeError, AttributeError):
            self._take(json.loads(read_if_present(self._file) or b"{}"))

    def save(self) -> None:
        values = {
            "tick": self.tick._asdict() if self.tick else None,
            "call": _call_as_json(self.call) if self.call else None,
            "left_at": self.left_at,
            "rival_at": self.rival_at,
            "set_up_for": self.set_up_for,
            "furnished_for": self.furnished_for,
            "copied": self.copied,
            "ignored": self.ignored,
            "litter": self.litter,
        }
        content = json.dumps({name: value for name, value in values.items() if value})
        write_atomically(self._file, content.encode(), mode=0o600)

    def _take(self, values: dict[str, Any]) -> None:
        tick = OpenTick(**values["tick"]) if values.get("tick") else None
        self.call = _call_from_json(values["call"]) if tick and values.get("call") else None
        self.tick = tick
        self.left_at = values.get("left_at")
        self.rival_at = values.get("rival_at")
        self.furnished_for = values.get("furnished_for")
        self.copied = values.get("copied", [])
        self.ignored = values.get("ignored", [])
        self.litter = values.get("litter", [])
        if "set_up_for" in values:
            purpose, copy, setup = values["set_up_for"]
            self.set_up_for = Provisions(purpose, tuple(copy), tuple(setup))


def _call_as_json(call: OpenCall) -> dict[str, Any]:
    values = call._asdict()
    del values["usage"]
    if call.usage is not None:
        values["usage"] = [charge.fields() for charge in call.usage]
    return values


def _call_from_json(values: dict[str, Any]) -> OpenCall:
    call = OpenCall(**values)
    if "usage" in values:
        return call._replace(usage=[Charge(**charge) for charge in values["usage"]])
    return call

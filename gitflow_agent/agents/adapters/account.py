"""What one run of a harness has said and spent so far. Its formats change, so nothing here trusts their shape."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from gitflow_agent.agents.protocol import Call, Message, Outcome, Result, Usage
from gitflow_agent.agents.replies import amount
from gitflow_agent.rules.text import shorten

_LINE_LIMIT = 16 * 1024 * 1024
_SECONDS_BETWEEN_LOOKS = 0.5
_BY_STATUS: dict[object, Outcome] = {
    **dict.fromkeys((401, 402, 403), "unauthorised"),
    **dict.fromkeys((429, 529), "rate_limited"),
}


class Fields:
    """A JSON value, read by dotted paths. What is absent, or of another type, is empty."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __getitem__(self, path: str) -> Fields:
        value = self.value
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return Fields(value)

    def text(self, path: str) -> str:
        return value.encode(errors="replace").decode() if isinstance(value := self[path].value, str) else ""

    def number(self, path: str) -> float | None:
        return amount(self[path].value)

    def moment(self) -> float | None:
        """Seconds since 1970."""
        return float(self.value) if type(self.value) in (int, float) and 0 < self.value < 2**33 else None

    def count(self, *paths: str) -> int:
        return sum(int(self.number(path) or 0) for path in paths)

    def each(self, path: str) -> list[tuple[str, Fields]]:
        """The members of an object or an array."""
        value = self[path].value
        pairs = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        return [(str(name), Fields(item)) for name, item in pairs]


class JsonLines:
    def __init__(self, take: Callable[[Fields], None]) -> None:
        self._take = take
        self._rest = b""

    def add(self, chunk: bytes) -> None:
        *lines, rest = (self._rest + chunk).split(b"\n")
        self._rest = rest if len(rest) < _LINE_LIMIT else b""
        for line in lines:
            if line.startswith(b"{"):
                try:
                    value = json.loads(line.decode(errors="replace"))
                except (ValueError, RecursionError):
                    continue
                self._take(Fields(value))


class GrowingFile:
    """JSON Lines that another process is still writing."""

    def __init__(self, path: Path, take: Callable[[Fields], None]) -> None:
        self._path = path
        self._lines = JsonLines(take)
        self._read = 0

    def catch_up(self) -> None:
        if self._path.stat().st_size > self._read:
            with self._path.open("rb") as file:
                file.seek(self._read)
                self._lines.add(file.read())
                self._read = file.tell()


class Account:
    """Fed from two sides: what the harness prints, and a journal that it keeps on disk as it goes."""

    def __init__(self, name: str, call: Call) -> None:
        self.name, self.call = name, call
        self.text = ""
        self.ended = False
        """Whether it has said that its turn is over."""
        self.sub_agents: set[str] = set()
        """Those that it has said it started."""
        self.hopeless = False
        """Whether it is retrying what cannot succeed."""
        self.failure: tuple[Outcome, str] | None = None
        self.retry_at: float | None = None
        self._spent: dict[Hashable, Usage] = {}
        self._spent_by_sub_agents: dict[tuple[str, str], Usage] = {}
        self._looked_at = 0.0
        self._over_budget = False
        self._lock = Lock()
        self._output = JsonLines(self.printed)
        self._journal: GrowingFile | None = None

    def printed(self, event: Fields) -> None:
        """Takes one line of its output."""

    def journal(self) -> Path | None:
        """Where the journal is, once that is known."""
        return None

    def journalled(self, entry: Fields) -> None:
        """Takes one line of its journal."""

    def look_at_sub_agents(self) -> None:
        """Finds what they have spent, where the harness does not count that as its own."""

    def exited(self, code: int) -> None:
        """Takes its exit code, after everything else."""

    def say(self, text: str) -> None:
        if text.strip():
            self.text = text
            self._report("text", text=shorten(text, 2000))

    def use(self, tool: str) -> None:
        self._report("tool", name=tool)

    def fail(self, status: float | None, message: str) -> None:
        self.failure = (_BY_STATUS.get(status, "failed"), shorten(message.strip(), 400) or "it gave no cause")

    def spend(self, usage: Usage, request: Hashable = None) -> None:
        """A later word on the same `request` replaces the earlier one."""
        self._spent[request or object()] = usage
        self._count()

    def spend_for(self, sub_agent: str, usage: Usage, request: str) -> None:
        if self._spent_by_sub_agents.get((sub_agent, request)) != usage:
            self._spent_by_sub_agents[sub_agent, request] = usage
            self._count()

    def _count(self) -> None:
        tokens, cost = self.tokens, sum(each.cost_usd or 0 for each in self.usage)
        limit = self.call.max_cost_usd
        self._over_budget = tokens >= self.call.max_tokens or (limit is not None and cost >= limit)
        self._report("usage", tokens=tokens, cost_usd=cost)

    def settle(self, totals: Iterable[Usage]) -> None:
        """Its own totals replace our running count."""
        self._spent = dict(enumerate(totals)) or self._spent

    @property
    def tokens(self) -> int:
        return sum(each.input_tokens + each.output_tokens for each in self.usage)

    @property
    def own_tokens(self) -> int:
        return sum(each.input_tokens + each.output_tokens for each in self._spent.values())

    @property
    def usage(self) -> tuple[Usage, ...]:
        by_model: dict[str, list[Usage]] = {}
        for each in (*self._spent.values(), *self._spent_by_sub_agents.values()):
            by_model.setdefault(each.model, []).append(each)
        return tuple(_added(parts) for parts in by_model.values())

    def hear(self, chunk: bytes) -> None:
        with self._lock:
            self._output.add(chunk)

    def should_stop(self) -> bool:
        with self._lock:
            self.catch_up()
            if time.monotonic() - self._looked_at > _SECONDS_BETWEEN_LOOKS:
                self._looked_at = time.monotonic()
                self.look_at_sub_agents()
            return self.hopeless or (self._over_budget and not self.ended)

    def catch_up(self) -> None:
        with suppress(OSError):
            if self._journal is None and (path := self.journal()):
                self._journal = GrowingFile(path, self.journalled)
            if self._journal:
                self._journal.catch_up()

    def conclude(self, process: Result, code: int) -> Result:
        self.hear(b"\n")
        self.catch_up()
        self.look_at_sub_agents()
        self.exited(code)
        outcome, detail = self._verdict(process)
        retry_at = self.retry_at if outcome == "rate_limited" else None
        if self.tokens:
            are_all_counted = self.sub_agents <= {sub_agent for sub_agent, _ in self._spent_by_sub_agents}
            usage, whole = self.usage, are_all_counted and self.ended and process.outcome in ("finished", "failed")
        elif outcome in ("rate_limited", "unauthorised"):
            usage, whole = (Usage(self.call.model or "", 0, 0, 0, 0.0),), True
        else:
            # Unless it was turned away, a turn without tokens is one whose tokens we failed to read.
            usage, whole = (), False
        return Result(outcome, usage, whole, detail, self.text, retry_at=retry_at)

    def _verdict(self, process: Result) -> tuple[Outcome, str]:
        if process.outcome == "interrupted" and self.call.stop.is_set():
            return process.outcome, process.detail
        if process.outcome == "interrupted" and self._over_budget:
            return "out_of_budget", f"{self.name} was stopped at the limit of its budget"
        if self.failure and (process.outcome != "timed_out" or self.failure[0] != "failed"):
            return self.failure[0], f"{self.name}: {self.failure[1]}"
        if process.outcome == "finished" and not self.ended:
            return "failed", f"{self.name} exited without finishing its turn"
        return process.outcome, process.detail

    def _report(self, kind: str, **payload: object) -> None:
        self.call.report(Message(kind, self.name, "loop", payload))


def _added(parts: list[Usage]) -> Usage:
    models, inputs, outputs, reads, costs = zip(*parts, strict=True)
    return Usage(models[0], sum(inputs), sum(outputs), sum(reads), None if None in costs else round(sum(costs), 10))

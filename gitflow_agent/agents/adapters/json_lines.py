"""JSON Lines from a harness. Its formats change, so nothing here trusts their shape."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gitflow_agent.agents.replies import amount

_LINE_LIMIT = 16 * 1024 * 1024


class LooseJson:
    """A JSON value, read by dotted paths. What is absent, or of another type, is empty."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __getitem__(self, path: str) -> LooseJson:
        value = self.value
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return LooseJson(value)

    def text(self, path: str) -> str:
        return value.encode(errors="replace").decode() if isinstance(value := self[path].value, str) else ""

    def number(self, path: str) -> float | None:
        return amount(self[path].value)

    def moment(self) -> float | None:
        """Seconds since 1970."""
        return float(self.value) if type(self.value) in (int, float) and 0 < self.value < 2**33 else None

    def count(self, *paths: str) -> int:
        return sum(int(self.number(path) or 0) for path in paths)

    def each(self, path: str) -> list[tuple[str, LooseJson]]:
        """The members of an object or an array."""
        value = self[path].value
        if isinstance(value, dict):
            return [(str(name), LooseJson(item)) for name, item in value.items()]
        if isinstance(value, list):
            return [(str(index), LooseJson(item)) for index, item in enumerate(value)]
        return []


class JsonLines:
    def __init__(self, take: Callable[[LooseJson], None]) -> None:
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
                self._take(LooseJson(value))


class GrowingFile:
    """JSON Lines that another process is still writing."""

    def __init__(self, path: Path, take: Callable[[LooseJson], None]) -> None:
        self._path = path
        self._lines = JsonLines(take)
        self._read = 0

    def catch_up(self) -> None:
        if self._path.stat().st_size > self._read:
            with self._path.open("rb") as file:
                file.seek(self._read)
                self._lines.add(file.read())
                self._read = file.tell()

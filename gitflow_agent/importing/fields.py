"""The named fields of one object in a JSON or YAML file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from gitflow_agent.importing.faults import broken
from gitflow_agent.importing.plans import FIELD, ImportPlan


class WrittenObject(dict[str, Any]):
    """An object as a file has it, where a name may come twice. The last value counts."""

    def __init__(self, pairs: list[tuple[str, Any]], place: str = "") -> None:
        super().__init__(pairs)
        self.names = [name for name, _ in pairs]
        self.place = place


class FieldReader:
    """One object of a file, with names in any letter case. It remembers which of its fields were read."""

    def __init__(self, values: object, place: str) -> None:
        if not isinstance(values, dict):
            raise broken(place, "this is not an object with named fields")
        self.place = place
        self._values: dict[str, Any] = {str(name).strip().casefold(): value for name, value in values.items()}
        self._read: set[str] = set()
        names = values.names if isinstance(values, WrittenObject) else values
        self._repeated: list[str] = []
        if len(names) > len(self._values):
            counts = Counter(str(name).strip().casefold() for name in names)
            self._repeated = [name for name, count in counts.items() if count > 1]

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def get(self, name: str) -> Any:
        self._read.add(name)
        return self._values.get(name)

    def text(self, name: str) -> str:
        return self._as_text(name, self.get(name))

    def many(self, name: str) -> list[Any]:
        value = self.get(name)
        if value in (None, ""):
            return []
        return value if isinstance(value, list) else [value]

    def texts(self, name: str) -> list[str]:
        return [text for value in self.many(name) if (text := self._as_text(name, value))]

    def sections(self, first: str, others: Mapping[str, str]) -> str:
        """One document from the field `first` and, under their headings, the `others`."""
        bodies = {heading: "\n".join(self.texts(name)) for name, heading in others.items()}
        parts = [self.text(first), *(f"## {heading}\n\n{body}" for heading, body in bodies.items() if body)]
        return "\n\n".join(filter(None, parts))

    def leave_out_unread(self, plan: ImportPlan, derived: Iterable[str] = ()) -> None:
        for name, value in self._values.items():
            if value and name not in self._read and name not in derived:
                plan.leave_out(f"{FIELD}`{name}`", self.place)
        for name in self._repeated:
            plan.leave_out(f"all but the last `{name}`, which is given more than once", self.place)

    def _as_text(self, name: str, value: object) -> str:
        if value is None:
            return ""
        if isinstance(value, str):
            return value.replace("\r\n", "\n").strip()
        if isinstance(value, bool | list | dict):
            raise broken(self.place, f"`{name}` must be text")
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

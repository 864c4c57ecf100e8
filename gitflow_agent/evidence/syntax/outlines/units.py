"""The pieces that a file of tests is made of, the same for every language."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

Reach = Literal["tests", "file", "all"]
Scope = tuple[str, ...]
"""The classes, modules or `describe` blocks around something."""


def widest(reaches: Iterable[Reach]) -> Reach:
    return max(reaches, key=("tests", "file", "all").index, default="tests")


class Growth(NamedTuple):
    """A test, taken apart into what may grow and what may not."""

    frame: str
    steps: list[str]
    tables: list[list[str]]
    """The rows of each table of parameters."""
    binds: list[frozenset[str]]
    """For each step, the names that it would also redefine for the steps before it."""
    reads: list[frozenset[str]]
    may_gain_steps: bool
    """Not if a failure is expected of it, or if some of its checks wait until it has ended."""
    may_gain_rows_anywhere: bool = True


class Unit(NamedTuple):
    role: Literal["test", "import", "binding", "ambient", "effect"]
    """A binding matters to what names it. What is ambient, or an effect, matters to every test in its scope."""
    scope: Scope
    tokens: str
    """Without comments and layout, and without a test's name."""
    uses: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    """By which its scope knows it."""
    exports: frozenset[str] = frozenset()
    """By which the whole file knows it."""
    if_added: Reach = "tests"
    if_changed: Reach = "tests"
    """Also if it is removed, or if what it uses changes."""
    title: str = ""
    line: int = 0
    text: str = ""
    growth: Growth | None = None
    rows: tuple[str, ...] = ()
    """Of a constant that is only a table of parameters, with a test for each row."""


class Outline:
    def __init__(self, units: list[Unit], patches: Iterable[str] = (), patch_reach: Reach = "all") -> None:
        """`patches` are the statements, at any depth, that assign to something which is not the file's own."""
        used = {name for unit in units for name in unit.uses}
        # An import that nothing names is there for what it does: a trait, a fixture, a plugin.
        self.units = [
            unit._replace(role="ambient", if_added="file", if_changed=widest(["file", unit.if_changed]))
            if unit.role == "import" and used.isdisjoint(unit.names)
            else unit
            for unit in units
        ]
        self.patches = sorted(patches)
        self.patch_reach = patch_reach
        self.tests = [unit for unit in self.units if unit.role == "test"]
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._ambient: dict[Scope, list[int]] = defaultdict(list)
        for at, unit in enumerate(self.units):
            for name in unit.names | unit.exports:
                self._by_name[name].append(at)
            if unit.role in ("ambient", "effect"):
                self._ambient[unit.scope].append(at)

    def support(self, unit: Unit, uses: Iterable[str]) -> set[int]:
        """All that bears on a unit which uses those names, directly or not."""
        # What stands around the whole file has a reach of its own, and is not counted again for each statement.
        is_surrounded = unit.role == "test" or (unit.role == "binding" and unit.if_changed == "all")
        depths = range(0 if is_surrounded else 1, len(unit.scope) + 1)
        found = {at for depth in depths for at in self._ambient.get(unit.scope[:depth], ())}
        pending = [(unit.scope, uses), *((self.units[at].scope, self.units[at].uses) for at in found)]
        while pending:
            scope, names = pending.pop()
            for name in names:
                for at in self._by_name.get(name, ()):
                    other = self.units[at]
                    is_visible = (
                        name in other.exports or _within(scope, other.scope) or _within(unit.scope, other.scope)
                    )
                    is_itself = other.role == "test" and (other.scope, other.title) == (unit.scope, unit.title)
                    if at not in found and is_visible and not is_itself:
                        found.add(at)
                        pending.append((other.scope, other.uses))
        return found

    def support_digest(self, unit: Unit, uses: Iterable[str]) -> str:
        units = [self.units[at] for at in sorted(self.support(unit, uses))]
        # The order of imports is layout, unless two bind one name.
        imports = [other for other in units if other.role == "import" and self._is_alone(other)]
        rest = [other for other in units if other not in imports]
        return digest([*sorted(other.tokens for other in imports), *(other.title + other.tokens for other in rest)])

    def shape(self, unit: Unit) -> str:
        return digest([unit.tokens, self.support_digest(unit, unit.uses)])

    def with_tables_of(self, older: Outline) -> Outline:
        """As it would be if its constant tables had not gained rows."""
        tables = {(unit.scope, unit.names): unit for unit in older.units if unit.rows}
        units = []
        for unit in self.units:
            table = tables.get((unit.scope, unit.names))
            units.append(table if table and keeps_rows(table.rows, unit.rows) else unit)
        return Outline(units, self.patches, self.patch_reach)

    def _is_alone(self, unit: Unit) -> bool:
        rivals = (self.units[at] for name in unit.names for at in self._by_name[name])
        beside = [rival for rival in rivals if rival.scope == unit.scope]
        return all(rival.tokens == unit.tokens or rival.tokens.startswith("import ") for rival in beside)


def keeps_rows(old: Iterable[str], new: Iterable[str]) -> bool:
    remaining = iter(new)
    return all(row in remaining for row in old)


def _within(inner: Scope, outer: Scope) -> bool:
    return inner[: len(outer)] == outer


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="backslashreplace")).hexdigest()

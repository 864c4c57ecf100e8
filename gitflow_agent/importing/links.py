"""Turning a plan's references into links that the rules accept, and its items into an order to create them in."""

from __future__ import annotations

import heapq
from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from gitflow_agent.importing.faults import broken
from gitflow_agent.importing.plans import ImportPlan, Item
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.fields import LIST_LIMIT
from gitflow_agent.rules.task_rules import DEPTH_LIMIT
from gitflow_agent.rules.text import shorten
from gitflow_agent.rules.workflows import CANCELLED

_START = "start"
_END = "end"
_DEADLOCK_LIMIT = 100
_SHOWN = 8


class _Dependency(NamedTuple):
    item: Item
    awaited: Item

    def weakness(self) -> tuple[bool, bool]:
        """One that only the file's order implies gives way first, and then one of a closed task."""
        return self.awaited in self.item.follows, bool(self.item.closed)


class Links:
    """`outside` finds a task of the ledger by its id, as an item that is not part of the plan."""

    def __init__(self, plan: ImportPlan, outside: Callable[[str], Item | None]) -> None:
        self._plan = plan
        self._outside = outside
        self._by_key: dict[str, list[Item]] = {}
        for item in plan.items:
            self._by_key.setdefault(item.key.casefold(), []).append(item)
        self.parent = {item: found for item in plan.items if item.parent and (found := self._find(item, item.parent))}
        self.after = {item: self._dependencies(item) for item in plan.items}
        self._refuse_cycles()
        self._fit_parents()
        for item in plan.items:
            self.after[item] = self._without_relatives(item)
        self._break_deadlocks()

    def in_order(self) -> list[Item]:
        """As in the file, except that parents and dependencies come first."""
        items = self._plan.items
        number = {item: position for position, item in enumerate(items)}
        needs = {number[item]: [*self.after[item], self.parent.get(item)] for item in items}
        sorter = TopologicalSorter({n: [number[each] for each in needs[n] if each in number] for n in needs})
        sorter.prepare()
        ready: list[int] = []
        order = []
        while sorter.is_active():
            for position in sorter.get_ready():
                heapq.heappush(ready, position)
            sorter.done(position := heapq.heappop(ready))
            order.append(items[position])
        return order

    def _dependencies(self, item: Item) -> list[Item]:
        if len(item.after) + len(item.follows) > LIST_LIMIT:
            raise broken(item.place, f"more than the limit of {LIST_LIMIT:,} dependencies", code="too_large")
        return [found for name in item.after if (found := self._find(item, name, item.after_place))]

    def _find(self, item: Item, name: Item | str, place: str = "") -> Item | None:
        if isinstance(name, Item):
            return name
        found = self._by_key.get(name.casefold(), []) if name else []
        found = [other for other in found if other.key == name] or found
        # Backlog.md gives the id of an archived task to a new one.
        found = [other for other in found if other.closed != CANCELLED] or found
        if len(found) == 1:
            return found[0]
        if not found and (task := self._outside(name)):
            return task
        # Nobody should have to mend the history of finished work in order to move in.
        if item.closed:
            self._plan.leave_out("a closed task's link to an unknown or ambiguous task", place or item.place)
            return None
        name = shorten(name, 200)
        if found:
            problem = f"`{name}` could be the task at {found[0].place} or the one at {found[1].place}"
            raise broken(place or item.place, problem, "give each task its own id")
        raise broken(place or item.place, f"there is no task `{name}`", "add it or remove the link", "unknown_task")

    def _refuse_cycles(self) -> None:
        dependencies = {item: after for item, after in self.after.items() if not item.closed}
        for graph in (dependencies, {child: [parent] for child, parent in self.parent.items()}):
            try:
                TopologicalSorter(graph).prepare()
            except CycleError as error:
                raise _cycle(error.args[1][::-1]) from None

    def _fit_parents(self) -> None:
        for item in self._plan.items:
            if (parent := self.parent.get(item)) and parent.closed and not item.closed:
                self._plan.leave_out("an open task's place under a closed parent (it stands alone)", item.place)
                del self.parent[item]
        for item in TopologicalSorter({child: [parent] for child, parent in self.parent.items()}).static_order():
            if len(above := self._ancestors(item)) >= DEPTH_LIMIT:
                self._plan.leave_out(f"nesting deeper than {DEPTH_LIMIT} (the task moves up)", item.place)
                self.parent[item] = above[1]

    def _ancestors(self, item: Item) -> list[Item]:
        above = []
        while item in self.parent:
            above.append(item := self.parent[item])
        return above

    def _without_relatives(self, item: Item) -> list[Item]:
        kept = []
        for other in dict.fromkeys([*self.after[item], *item.follows]):
            if other in self._ancestors(item) or item in self._ancestors(other):
                self._plan.leave_out("a dependency between a task and its own subtask", item.after_place or item.place)
            else:
                kept.append(other)
        return kept

    def _break_deadlocks(self) -> None:
        """Here a subtask starts after its parent and ends before it, so links that are sound elsewhere can lock."""
        for _ in range(_DEADLOCK_LIMIT):
            if not (links := self._deadlock()):
                return
            item, other = max(links, key=_Dependency.weakness)
            self.after[item].remove(other)
            self._plan.leave_out("a dependency that could never be met", item.after_place or item.place)
        raise _cycle([item, other, item])

    def _deadlock(self) -> list[_Dependency]:
        """The dependencies along one cycle."""
        sorter = TopologicalSorter[tuple[Item, str]]()
        for item, after in self.after.items():
            sorter.add((item, _START), *((other, _END) for other in after))
            sorter.add((item, _END), (item, _START))
        for child, parent in self.parent.items():
            sorter.add((child, _START), (parent, _START))
            sorter.add((parent, _END), (child, _END))
        try:
            sorter.prepare()
        except CycleError as error:
            steps = pairwise(error.args[1])
            return [
                _Dependency(item, other)
                for (other, first), (item, second) in steps
                if (first, second) == (_END, _START)
            ]
        return []


def _cycle(items: list[Item]) -> Refusal:
    names = [f"`{shorten(item.key or item.title, 60)}`" for item in items]
    path = " → ".join(names if len(names) <= _SHOWN else [*names[: _SHOWN - 2], "…", names[-1]])
    place = items[0].after_place or items[0].place
    return broken(place, f"these tasks wait for each other in a cycle: {path}", "remove one of those links", "cycle")

"""Turning a plan's references into links that the rules accept, and its items into an order to create them in."""

from __future__ import annotations

import heapq
from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter

from gitflow_agent.importing.cycles import cut_cycles
from gitflow_agent.importing.faults import broken
from gitflow_agent.importing.plans import ImportPlan, Item
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.fields import LIST_LIMIT
from gitflow_agent.rules.task_rules import DEPTH_LIMIT
from gitflow_agent.rules.text import shorten
from gitflow_agent.rules.workflows import CANCELLED

_START = "start"
_END = "end"
_DEADLOCK_LIMIT = 1000
_SHOWN = 8


_Moment = tuple[Item, str]


class Links:
    """`outside` finds a task of the ledger by its id, as an item that is not part of the plan."""

    def __init__(self, plan: ImportPlan, outside: Callable[[str], Item | None]) -> None:
        self._plan = plan
        self._outside = outside
        self._by_key: dict[str, list[Item]] = {}
        for item in plan.items:
            self._by_key.setdefault(item.key.casefold(), []).append(item)
        self.parent = {item: found for item in plan.items if item.parent and (found := self._find(item, item.parent))}
        self._position = {item: position for position, item in enumerate(plan.items)}
        self._stated = {item: self._dependencies(item) for item in plan.items}
        if plan.is_strict:
            self._refuse_cycles()
        else:
            self._cut_cycles_of_parents()
        self._fit_parents()
        self.after = {item: self._without_relatives(item) for item in plan.items}
        self._break_deadlocks()

    def in_order(self) -> list[Item]:
        """As in the file, except that parents and dependencies come first."""
        items = self._plan.items
        number = self._position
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
        if not self._plan.is_strict:
            what = "a link to an id that several tasks have" if found else "a link to an unknown task"
            self._plan.fault(f"{what} (the task comes in without it)", f"{place or item.place} (`{shorten(name, 60)}`)")
            return None
        name = shorten(name, 200)
        if found:
            problem = f"`{name}` could be the task at {found[0].place} or the one at {found[1].place}"
            raise broken(place or item.place, problem, "give each task its own id")
        raise broken(place or item.place, f"there is no task `{name}`", "add it or remove the link", "unknown_task")

    def _refuse_cycles(self) -> None:
        dependencies = {item: after for item, after in self._stated.items() if not item.closed}
        for graph in (dependencies, {child: [parent] for child, parent in self.parent.items()}):
            try:
                TopologicalSorter(graph).prepare()
            except CycleError as error:
                raise _cycle(error.args[1][::-1]) from None

    def _cut_cycles_of_parents(self) -> None:
        above = {child: [parent] for child, parent in self.parent.items()}
        for child, _ in cut_cycles(above, lambda child, parent: (self._position[parent] > self._position[child],)):
            self._plan.fault("a parent that is also the task's subtask (it stands alone)", child.place)
            del self.parent[child]

    def _fit_parents(self) -> None:
        for item in self._plan.items:
            if (parent := self.parent.get(item)) and parent.closed and not item.closed:
                self._plan.fault("an open task's place under a closed parent (it stands alone)", item.place)
                del self.parent[item]
        for item in TopologicalSorter({child: [parent] for child, parent in self.parent.items()}).static_order():
            if len(above := self._ancestors(item)) >= DEPTH_LIMIT:
                self._plan.fault(f"nesting deeper than {DEPTH_LIMIT} (the task moves up)", item.place)
                self.parent[item] = above[1]

    def _ancestors(self, item: Item) -> list[Item]:
        above = []
        while item in self.parent:
            above.append(item := self.parent[item])
        return above

    def _without_relatives(self, item: Item) -> list[Item]:
        kept = []
        for other in dict.fromkeys([*self._stated[item], *item.follows]):
            if other in self._ancestors(item) or item in self._ancestors(other):
                self._plan.fault("a dependency between a task and its own subtask", item.after_place or item.place)
            else:
                kept.append(other)
        return kept

    def _break_deadlocks(self) -> None:
        """Here a subtask starts after its parent and ends before it, so links that are sound elsewhere can lock."""
        waits: dict[_Moment, list[_Moment]] = {}
        for item, after in self.after.items():
            waits[item, _START] = [(other, _END) for other in after]
            waits[item, _END] = [(item, _START)]
        for child, parent in self.parent.items():
            waits[child, _START].append((parent, _START))
            waits.setdefault((parent, _END), []).append((child, _END))
        for count, ((item, _), (other, _)) in enumerate(cut_cycles(waits, self._weakness)):
            if count == _DEADLOCK_LIMIT:
                problem = f"more than the limit of {_DEADLOCK_LIMIT:,} dependencies that go round in a cycle"
                raise broken(item.place, problem, "remove some of them", "cycle")
            self.after[item].remove(other)
            self._drop("a dependency that could never be met", item, other.key or other.title)

    def _weakness(self, waiting: _Moment, awaited: _Moment) -> tuple[bool, ...]:
        """One that only the file's order implies gives way first, then a closed task's, then one on a later task."""
        item, moment = waiting
        other, its_moment = awaited
        if (moment, its_moment) != (_START, _END):
            return ()
        return other not in self._stated[item], bool(item.closed), self._position[other] > self._position[item]

    def _drop(self, what: str, item: Item, other: str) -> None:
        self._plan.fault(what, f"{item.after_place or item.place} (`{shorten(other, 60)}`)")


def _cycle(items: list[Item]) -> Refusal:
    names = [f"`{shorten(item.key or item.title, 60)}`" for item in items]
    path = " → ".join(names if len(names) <= _SHOWN else [*names[: _SHOWN - 2], "…", names[-1]])
    place = items[0].after_place or items[0].place
    return broken(place, f"these tasks wait for each other in a cycle: {path}", "remove one of those links", "cycle")

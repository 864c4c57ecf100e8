"""Tasks under their parents."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from click import style

from gitflow_agent.ledger import queries
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.text import one_line, some
from gitflow_agent.views.terminal import standing, table


class TreeRow(NamedTuple):
    task: dict[str, Any]
    lines: str
    matches: bool
    """False for a parent that is there only to hold its subtasks."""


def branches(ledger: Ledger, summaries: list[dict[str, Any]]) -> list[TreeRow]:
    """Depth first. A family stands where its most urgent member does."""
    state, matching = ledger.state, {task["id"]: task for task in summaries}
    below = defaultdict[str | None, dict[str, dict[str, Any]]](dict)
    for task in summaries:
        while task["id"] not in below[parent := task["parent"]]:
            below[parent][task["id"]] = task
            task = (matching.get(parent) or state.task(parent).summary()) if parent else task

    def walk(parent: str | None, indent: str) -> Iterator[TreeRow]:
        for number, task in enumerate(below[parent].values(), 1):
            own, onward = ("", "") if not parent else ("└─ ", "   ") if number == len(below[parent]) else ("├─ ", "│  ")
            yield TreeRow(task, indent + own, task["id"] in matching)
            yield from walk(task["id"], indent + onward)

    return list(walk(None, ""))


def tree_text(ledger: Ledger, found: list[TreeRow]) -> str:
    unlanded = set(queries.ids(ledger, queries.UNLANDED))
    rows = []
    for task, lines, matches in found:
        after = [other for other in task["after"] if other in unlanded and task["id"] in unlanded]
        title = one_line(task["title"]) if matches else style(one_line(task["title"]), dim=True)
        waits = style(f"  (after {some(after, 2)})", dim=True) if after else ""
        rows.append((lines + task["id"], f"P{task['priority']}", standing(task), title + waits))
    return table(rows)

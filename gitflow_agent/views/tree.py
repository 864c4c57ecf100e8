"""Tasks under their parents."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from click import style

from gitflow_agent.ledger import queries
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.text import one_line, some
from gitflow_agent.tasks.summaries import TaskSummary, summary_of
from gitflow_agent.views.terminal import standing, table

# What is drawn before a task, and before each of its descendants.
_NO_LINES = ("", "")
_MIDDLE_LINES = ("├─ ", "│  ")
_LAST_LINES = ("└─ ", "   ")


class TreeRow(NamedTuple):
    task: TaskSummary
    lines: str
    matches: bool
    """False for a parent that is there only for the sake of its subtasks."""


def tree_rows(ledger: Ledger, summaries: list[TaskSummary]) -> list[TreeRow]:
    """Depth first. A family stands where its most urgent member does."""
    state = ledger.state
    matching = {task["id"]: task for task in summaries}
    below: dict[TaskId | None, dict[TaskId, TaskSummary]] = defaultdict(dict)
    for task in summaries:
        # The task and its ancestors, up to the first that has its place already.
        while task["id"] not in below[parent := task["parent"]]:
            below[parent][task["id"]] = task
            if parent:
                task = matching.get(parent) or summary_of(state.task(parent))

    def walk(parent: TaskId | None, indent: str) -> Iterator[TreeRow]:
        for number, task in enumerate(below[parent].values(), 1):
            if parent is None:
                own, onward = _NO_LINES
            elif number == len(below[parent]):
                own, onward = _LAST_LINES
            else:
                own, onward = _MIDDLE_LINES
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

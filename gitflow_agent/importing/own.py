"""Our own JSON Lines, in both directions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from gitflow_agent.importing.plans import Entry, Item, Plan, broken
from gitflow_agent.ledger.queries import ids, records
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.documents import decode
from gitflow_agent.rules.state import State, Task
from gitflow_agent.rules.workflows import CANCELLED, LANDED


def read_own(entries: list[Entry]) -> Plan:
    plan, places = Plan("jsonl"), dict[str, str]()
    for entry in entries:
        key, closed = entry.text("key"), entry.text("closed").casefold()
        if key in places:
            raise broken(entry.place, f"the key `{key}` is used already ({places[key]})", "give each task its own key")
        if key:
            places[key] = entry.place
        if closed not in ("", LANDED, CANCELLED):
            raise broken(entry.place, f"`closed` must be {LANDED} or {CANCELLED}")
        priority = plan.priority(written := entry.text("priority"), entry.place)
        if written and priority is None:
            raise broken(entry.place, "`priority` must be a whole number from 0, or high, medium or low")
        item = Item(entry.place, key, entry.text("title"), entry.text("spec"), priority, closed or None)
        item.parent, item.after = entry.text("parent") or None, [*entry.texts("after")]
        item.scope, item.workflow, item.with_phases = entry.texts("scope"), entry.text("workflow"), entry.texts("with")
        if entry.text("phase"):
            plan.leave_out("the phase and its approvals (the task comes in as not begun)", entry.place)
        entry.leave_out_unread(plan)
        plan.add(item)
    return plan


def exported(ledger: Ledger) -> Iterator[dict[str, Any]]:
    """Every task, oldest first, as `read_own` takes it."""
    state, tasks = ledger.state, records(ledger, "task")
    for task_id in ids(ledger):
        if (task := tasks.get(task_id)) is None:
            continue
        extras = {
            "parent": task.parent,
            "scope": task.scope,
            "workflow": task.workflow,
            "with": [phase.name for phase in state.phases(task) if phase.optional],
            "closed": task.closed and task.phase,
            "phase": not task.closed and task.position > 0 and task.phase,
        }
        spec = _spec(ledger, state, task)
        yield {"key": task.id, "title": task.title, "after": task.after, "priority": task.priority, "spec": spec} | {
            name: value for name, value in extras.items() if value
        }


def _spec(ledger: Ledger, state: State, task: Task) -> str:
    name = state.phases(task)[0].artifact
    if name not in task.artifacts:
        return task.text
    # The first draft of a spec is the title as a heading, and then the text.
    document = decode(ledger.repository.objects.content(task.artifacts[name]), name)
    return document.removeprefix(f"# {task.title}\n").strip()

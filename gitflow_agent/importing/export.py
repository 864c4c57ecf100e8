"""Every task as a line of our own JSON Lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from gitflow_agent.ledger.queries import ids, records
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.documents import decode
from gitflow_agent.rules.state import State, Task


def exported(ledger: Ledger) -> Iterator[dict[str, Any]]:
    """Oldest first, as the format `jsonl` reads them."""
    state = ledger.state
    tasks = records(ledger, "task")
    for task_id in ids(ledger):
        if (task := tasks.get(task_id)) is None:
            continue
        extras = {
            "parent": task.parent,
            "scope": task.scope,
            "workflow": task.workflow,
            "with": [phase.name for phase in state.phases(task) if phase.optional],
            "closed": task.phase if task.closed else None,
            "phase": task.phase if task.position > 0 and not task.closed else None,
        }
        yield {
            "key": task.id,
            "title": task.title,
            "after": task.after,
            "priority": task.priority,
            "spec": _spec(ledger, state, task),
            **{name: value for name, value in extras.items() if value},
        }


def _spec(ledger: Ledger, state: State, task: Task) -> str:
    name = state.phases(task)[0].artifact
    if name not in task.artifacts:
        return task.text
    # The first draft of a spec is the title as a heading, and then the text.
    document = decode(ledger.repository.objects.content(task.artifacts[name]), name)
    return document.removeprefix(f"# {task.title}\n").strip()

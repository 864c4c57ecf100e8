"""Keeping the evidence that comes with handed-in work. The fold stores it unread: only its concerns decide anything."""

from __future__ import annotations

from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.proposed_commands import checks_in
from gitflow_agent.rules.state import State, Task, have_same_trees


def keep_evidence(state: State, task: Task, fields: Fields) -> None:
    text = fields.values.get("evidence")
    if isinstance(text, str) and task.change:
        state.put(f"evidence/{task.id}", {"text": text, "change": task.change})


def evidence_text(state: State, task: Task) -> str | None:
    """Only if it is of the change as that is now."""
    kept = state.record(f"evidence/{task.id}")
    return kept["text"] if kept and have_same_trees(kept["change"], task.change) else None


def lasting_checks(state: State, task: Task) -> list[str]:
    """Those that its finished change must pass. An earlier phase's own commands were about that moment."""
    checked = [phase for phase in state.phases(task)[state.work_position(task) :] if phase.checks]
    lasting = [phase for phase in checked if phase.checks is True or phase == checked[-1]]
    return list(dict.fromkeys(check for phase in lasting for check in checks_in(state, task, phase)))

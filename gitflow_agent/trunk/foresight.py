"""Telling of a conflict before anybody signs or lands. Light to import, since the target has seldom moved."""

from __future__ import annotations

from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.workflows import COMPLETE


def conflict_ahead(ledger: Ledger, task: Task) -> Refusal | None:
    """For a change that waits for its approval or its landing."""
    state = ledger.state
    if task.change is None or not (task.phase == COMPLETE or (task.submitted and not state.is_planning(task))):
        return None
    places = ["refs/heads", *([f"refs/remotes/{ledger.remote}"] if ledger.remote else [])]
    tips = (ledger.repository.resolve(f"{place}/{state.target(task)}") for place in places)
    if all(tip in (None, task.change["commit"]) for tip in tips):
        return None
    from gitflow_agent.trunk.landing import conflict_with_target

    return conflict_with_target(ledger, task)

"""Which phases are reviews, and which of those are hunts that may run side by side."""

from __future__ import annotations

from itertools import takewhile

from gitflow_agent.rules.state import State, Task
from gitflow_agent.rules.workflows import Phase


def review_phases(state: State, task: Task) -> list[Phase]:
    """Those that report on the finished change. One that may rewrite the code is more of the author's work."""
    later = state.phases(task)[state.work_position(task) + 1 :]
    return [phase for phase in later if phase.verdict or (phase.artifact and phase.edit != "scope")]


def is_in_review(state: State, task: Task) -> bool:
    return any(phase.name == task.phase for phase in review_phases(state, task))


def hunts_ahead(state: State, task: Task) -> list[Phase]:
    """Those that follow the hunt that the task is in. Nothing can change between them, so they need not wait."""
    if not is_in_review(state, task):
        return []
    return list(takewhile(_is_hunt, state.phases(task)[task.position :]))[1:]


def _is_hunt(phase: Phase) -> bool:
    return bool(phase.artifact) and phase.edit == "nothing" and not (phase.verdict or phase.approvals)

"""Whether a task has had a review. Asked first, so that other tasks pay nothing for the reading of reviews."""

from gitflow_agent.rules.review_phases import review_phases
from gitflow_agent.rules.state import State, Task


def has_been_reviewed(state: State, task: Task) -> bool:
    return any(phase.artifact in task.artifacts for phase in review_phases(state, task))

"""A person's decision on work that was handed in. `submitted` is the task as it was at that moment."""

from __future__ import annotations

import time
from contextlib import suppress

from gitflow_agent.ledger.sharing import exchange
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Overtaken, Refusal
from gitflow_agent.rules.phase_rules import change_reasons
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.workflows import CANCELLED
from gitflow_agent.tasks.artifacts import materialise
from gitflow_agent.tasks.lookup import at_work_tree_of

_POLL_SECONDS = 0.5
_POLLS_PER_SYNC = 20


def reasons_to_ask(ledger: Ledger, submitted: Task) -> list[str]:
    """Why the change itself needs a person, which is asked only in the last phase."""
    return change_reasons(ledger.state, submitted) if submitted.is_in_last_phase else []


def is_undecided(ledger: Ledger, submitted: Task) -> bool:
    task = ledger.state.task(submitted.id)
    return task.step == submitted.step and task.submitted


def wait_for_decision(ledger: Ledger, submitted: Task) -> None:
    polls = 0
    while is_undecided(ledger, submitted):
        time.sleep(_POLL_SECONDS)
        polls += 1
        if polls % _POLLS_PER_SYNC == 0:
            with suppress(Refusal):
                exchange(ledger)


def task_since(ledger: Ledger, submitted: Task) -> Task:
    """The task as it is now, with its folder brought up to date. Refuses if a sync has voided the handing in."""
    task = ledger.state.task(submitted.id)
    materialise(at_work_tree_of(ledger, task), task)
    if task.step == submitted.step and not task.submitted:
        raise Overtaken("overtaken", f"what was handed in for {task.id} is void", "run `git automaton status`")
    return task


def was_turned_down(submitted: Task, task: Task) -> bool:
    return task.step != submitted.step and (task.position <= submitted.position or task.phase == CANCELLED)

"""Evaluating the requirements. `advance` and the loop both ask here, and `tasks.advance` records the answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from gitflow_agent.checkouts.excused import OURS, excuse, own_uncommitted
from gitflow_agent.git import files
from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.text import some
from gitflow_agent.tasks.requirements import (
    checkout,
    checks,
    criteria,
    findings,
    ledger_rules,
    reviewer,
    signed_spec,
    size,
    subtasks,
    work_tree,
)
from gitflow_agent.tasks.requirements.protocol import Met, Requirement, Work

REQUIREMENTS: tuple[Requirement, ...] = (
    work_tree,
    checkout,
    subtasks,
    size,
    signed_spec,
    ledger_rules,
    criteria,
    findings,
    reviewer,
    checks,
)
"""The first that is not met is the one that the user hears of."""


class Evaluation(NamedTuple):
    """Of work that meets every requirement."""

    work: Work
    met: list[Met]

    def is_current(self) -> bool:
        """Whether it can still be recorded, after a wait in which anybody may have done anything."""
        ledger = self.work.ledger
        then = self.work.task
        now = ledger.state.task(then.id)
        is_same_task = (now.step, now.scope, now.submitted) == (then.step, then.scope, then.submitted)
        return (
            is_same_task and ledger.policy == self.work.policy and ledger.repository.resolve("HEAD") == self.work.head
        )


def evaluate(work: Work, before_running: Callable[[], object] = lambda: None) -> Evaluation:
    """Raises the `Refusal` of the first requirement that is not met."""
    met = [each.evaluate(work) for each in REQUIREMENTS if not each.RUNS_CODE and each.applies(work)]
    before_running()
    if running := [each for each in REQUIREMENTS if each.RUNS_CODE and each.applies(work)]:
        with _on_an_unchanged_tree(work), work.runner.isolation():
            met += [each.evaluate(work) for each in running]
    return Evaluation(work, met)


@contextmanager
def _on_an_unchanged_tree(work: Work) -> Iterator[None]:
    """A run counts only for the tree that it ran on, so that tree must be the committed one from start to end."""
    repository = work.ledger.repository
    try:
        yield
    finally:
        left = own_uncommitted(repository)
        untracked = files.untracked(repository) if left else set()
        excuse(repository, OURS, {path: mark for path, mark in left.items() if path in untracked})
    if (changed := sorted(left.keys() - untracked)) or repository.resolve("HEAD") != work.head:
        message = f"the tree changed while the checks ran: {some(changed) or 'there is a new commit'}"
        raise WorkFault("uncommitted", message, "commit or undo that, then run `git automaton advance`", mending="")

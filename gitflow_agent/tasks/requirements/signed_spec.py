"""The signed spec covers the change. Where it cannot, a person has to approve the change itself."""

from __future__ import annotations

from gitflow_agent.changes.concerns import concerns_of
from gitflow_agent.checkouts.excused import excused
from gitflow_agent.rules.lapses import lapse_reasons
from gitflow_agent.rules.text import one_line, some
from gitflow_agent.tasks.requirements.protocol import Met, Work

RUNS_CODE = False


def applies(work: Work) -> bool:
    return bool(work.files)


def evaluate(work: Work) -> Met:
    ledger = work.ledger
    task = work.task
    concerns = concerns_of(ledger, task, work.files)
    if not task.parent:
        concerns += lapse_reasons(ledger.state, task)
    carried = excused(ledger.repository, task.id)
    if earlier := [each.path for each in work.files if each.path in carried]:
        concerns.append(one_line(f"it holds work from before the task: {some(earlier)}"))
    return Met(concerns=tuple(concerns))

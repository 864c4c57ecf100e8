"""Nothing is left uncommitted that the record would miss."""

from __future__ import annotations

from gitflow_agent.tasks import drift
from gitflow_agent.tasks.requirements.protocol import Met, Work

RUNS_CODE = False


def applies(work: Work) -> bool:
    return work.is_checked_out


def evaluate(work: Work) -> Met:
    drift.check_work_tree(work.ledger, work.task)
    return Met()

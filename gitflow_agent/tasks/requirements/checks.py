"""The policy's checks pass."""

from __future__ import annotations

from gitflow_agent.checkouts.checks import run_checks
from gitflow_agent.tasks.requirements.protocol import Met, Work

RUNS_CODE = True


def applies(work: Work) -> bool:
    return bool(work.checks)


def evaluate(work: Work) -> Met:
    run_checks(work.checks, work.ledger.repository.root, work.policy.limits.check_minutes, work.runner.run)
    return Met(checks=tuple(work.checks))

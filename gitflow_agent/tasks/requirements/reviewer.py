"""Reviews."""

from __future__ import annotations

from gitflow_agent.tasks.requirements.protocol import Met, Work

RUNS_CODE = False


def applies(work: Work) -> bool:
    return False


def evaluate(work: Work) -> Met:
    return Met()

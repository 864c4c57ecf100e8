"""What the board and the report have in common."""

from __future__ import annotations

from collections.abc import Collection

from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.text import one_line
from gitflow_agent.rules.workflows import ENDED


def project_name(ledger: Ledger) -> str:
    common = ledger.repository.common_dir
    return one_line(common.parent.name if common.name == ".git" else common.name.removesuffix(".git"))


def phase_order(ledger: Ledger, in_use: Collection[str]) -> list[str]:
    """The phases that have tasks in them, in an order that suits every workflow as far as one can."""
    order: list[str] = []
    for phases in ledger.policy.workflows.values():
        position = 0
        for phase in phases:
            if phase.name not in order:
                order.insert(position, phase.name)
            position = order.index(phase.name) + 1
    dropped = sorted(set(in_use) - {*order, *ENDED})
    return [name for name in (*order, *dropped, *ENDED) if name in in_use]

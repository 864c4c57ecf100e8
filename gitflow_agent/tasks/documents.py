"""The document that a phase hands in."""

from __future__ import annotations

from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.state import Task
from gitflow_agent.tasks.artifacts import read_artifact


def document_to_hand_in(ledger: Ledger, task: Task) -> bytes:
    return read_artifact(ledger, task)

"""go."""

from __future__ import annotations

from gitflow_agent.evidence.runners.probe import Probe, RunnerReport

NAME = "go"


def prepare(probe: Probe) -> None:
    return None


def read(probe: Probe) -> RunnerReport | None:
    return None

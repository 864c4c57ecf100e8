"""A job: one of a run's threads, with the work tree that it has to itself."""

from __future__ import annotations

from threading import Event
from typing import NamedTuple

from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.control import Brake
from gitflow_agent.loop.run import Run
from gitflow_agent.loop.workspaces import Workspace
from gitflow_agent.rules.state import Task


class Job(NamedTuple):
    run: Run
    workspace: Workspace
    stop: Event
    """Set when the run ends, or a person stops this job's task."""

    @property
    def ledger(self) -> Ledger:
        return self.workspace.ledger

    def tell(self, task: Task, notice: str) -> None:
        """What `advance` would have told the author."""
        self.run.log.say("notice", f"{task.id}: {notice}", task.id)


class Stopped(Exception):
    """The tick cannot go on. Without a brake, it was told to stop."""

    def __init__(self, brake: Brake | None = None) -> None:
        self.brake = brake

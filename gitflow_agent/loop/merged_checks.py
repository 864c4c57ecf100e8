"""The checks on a merged tree before it lands, in one of the loop's work trees and in the sandbox."""

from __future__ import annotations

from gitflow_agent.checkouts.checks import run_checks
from gitflow_agent.git.unattended import Hookless
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop import preflight
from gitflow_agent.loop.handover import on_committed_tree
from gitflow_agent.loop.job import Job, Stopped
from gitflow_agent.loop.run import Run
from gitflow_agent.loop.task_workspaces import at_commit
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task


def check_commit(run: Run, task: Task, commit: CommitId, checks: list[str]) -> None:
    """Raises `CheckFailed`, or `Stopped` if the run ends meanwhile."""
    try:
        with at_commit(run, Ledger.open(Hookless.discover(run.repository.folder)), commit) as workspace:
            preflight.prepare(run, workspace, None, run.stop)
            run.log.say("check", "running the checks on the merged tree", task.id)
            runner = run.runner(workspace.repository, run.stop)
            with on_committed_tree(Job(run, workspace, run.stop)):
                run_checks(checks, workspace.path, run.limits.check_minutes, runner)
    except Refusal:
        if run.stop.is_set():
            raise Stopped from None
        raise

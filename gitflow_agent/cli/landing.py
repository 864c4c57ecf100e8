"""`land`."""

from __future__ import annotations

import os

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.tasks.lookup import at_work_tree_of


@command("land")
@task_argument(required=False)
def land(app: App, name: str | None) -> None:
    """Put a complete task through the trunk gate, and merge it into its target branch.

    Where the target has moved, the checks run on the merged tree first. A task that its target has lost lands again.
    """
    app.emit_task(land_and_leave(app, app.task(name)))


def land_and_leave(app: App, task: Task) -> Task:
    from gitflow_agent.trunk import landing

    if os.environ.get("AUTOMATON_ROLE"):
        raise Refusal("in_a_loop", "an agent in an unattended run does not land", "finish your turn; the run goes on")

    def test(commit: CommitId, checks: list[str]) -> None:
        from gitflow_agent.checkouts.scratch import check_in_scratch

        there = at_work_tree_of(app.ledger, task)
        check_in_scratch(there, commit, checks, lambda check: app.say(f"running {check} on the merged tree"))

    task, commit = landing.land(app.ledger, task, test)
    share = "; push it to share that" if app.ledger.remote else ""
    app.say(f"it landed on {app.ledger.state.target(task)} with {(commit or 'an import')[:12]}{share}")
    if branch := landing.leave_branch(app.ledger, task):
        app.say(f"switched to {branch}")
    return task

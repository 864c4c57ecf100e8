"""`land`."""

from __future__ import annotations

import os

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.state import Task


@command("land")
@task_argument(required=False)
def land(app: App, name: str | None) -> None:
    """Put a complete task through the trunk gate, and merge it into its target branch."""
    app.emit_task(land_and_leave(app, app.task(name)))


def land_and_leave(app: App, task: Task) -> Task:
    from gitflow_agent.tasks import landing

    if os.environ.get("AUTOMATON_ROLE"):
        raise Refusal("in_a_loop", "an agent in an unattended run does not land", "finish your turn; the run goes on")
    task = landing.land(app.ledger, task)
    share = "; push it to share that" if app.ledger.remote else ""
    app.say(f"{app.ledger.state.target(task)} has it, with {(task.landing or 'an import')[:12]}{share}")
    if branch := landing.leave_branch(app.ledger, task):
        app.say(f"switched to {branch}")
    return task

"""`show`."""

from __future__ import annotations

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.tasks.summaries import details_of
from gitflow_agent.views.terminal import task_details


@command("show")
@task_argument(required=False)
def show(app: App, name: str | None) -> None:
    """Show one task."""
    task = app.task(name)
    app.emit(details_of(task), lambda: task_details(app.ledger.state, task))

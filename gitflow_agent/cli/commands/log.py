"""`log`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.tasks.event_log import task_log, whole_log
from gitflow_agent.tasks.lookup import current_task
from gitflow_agent.views.terminal import event_rows


@command("log")
@task_argument(required=False)
@click.option("--all", "everything", is_flag=True, help="The whole ledger, also on a task's branch.")
def log(app: App, name: str | None, everything: bool) -> None:
    """List a task's events, oldest first. On a branch without a task, list the whole ledger's."""
    if everything and name is not None:
        raise click.UsageError("give a task or --all, not both")
    if everything:
        task = None
    elif name is None:
        task = current_task(app.ledger)
    else:
        task = app.task(name)
    events = task_log(app.ledger, task) if task else whole_log(app.ledger)
    app.emit(events, lambda: event_rows(events))

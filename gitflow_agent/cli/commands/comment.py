"""`comment`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.tasks import steering


@command("comment")
@task_argument()
@click.argument("text")
def comment(app: App, name: str, text: str) -> None:
    """Add a note to a task's log."""
    task = steering.comment(app.ledger, app.task(name), text)
    app.emit(task.summary(), f"noted on {task.id}")

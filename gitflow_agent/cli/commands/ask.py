"""`ask`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.ledger.sharing import try_exchange
from gitflow_agent.tasks import steering


@command("ask")
@task_argument()
@click.argument("text")
def ask(app: App, name: str, text: str) -> None:
    """Ask a person. The task is off the ready list until it is answered."""
    task = steering.ask(app.ledger, app.task(name), text)
    app.say(*try_exchange(app.ledger))
    app.emit_task(task)

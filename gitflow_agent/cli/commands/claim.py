"""`claim`."""

from __future__ import annotations

import time

import click

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.tasks import claims
from gitflow_agent.tasks.lost_races import news_of_losses


@command("claim")
@task_argument()
@click.option("--take", is_flag=True, help="Take it over from whoever has claimed it. The takeover is recorded.")
def claim(app: App, name: str, take: bool) -> None:
    """Claim a task for this work tree. With a remote, the claim counts only once the remote has taken it."""
    began = int(time.time())
    task = claims.claim(app.ledger, name, take)
    app.say(*news_of_losses(app.ledger, began))
    app.emit_task(task)

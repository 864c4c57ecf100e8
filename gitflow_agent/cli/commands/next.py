"""`next`."""

from __future__ import annotations

import time

import click

from gitflow_agent.cli.app import App, command
from gitflow_agent.tasks import claims


@command("next")
@click.option("--claim", "and_claim", is_flag=True, help="Claim it in the same step.")
def next_task(app: App, and_claim: bool) -> None:
    """Name the most urgent task that is ready."""
    if and_claim:
        from gitflow_agent.tasks.lost_races import news_of_losses

        began = int(time.time())
        task = claims.claim_next(app.ledger)
        app.say(*news_of_losses(app.ledger, began))
    else:
        task = next(claims.ready_tasks(app.ledger), None)
    if task:
        app.emit_task(task)
    else:
        app.emit(None, "no task is ready; `git automaton list` shows what the open ones wait for")

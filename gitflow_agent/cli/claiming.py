"""`next`, `claim` and `release`."""

from __future__ import annotations

import time

import click

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.ledger.sharing import lost, take_losses, try_exchange
from gitflow_agent.tasks import claims

_STARTED = int(time.time())


@command("next")
@click.option("--claim", "and_claim", is_flag=True, help="Claim it in the same step.")
def next_task(app: App, and_claim: bool) -> None:
    """Name the most urgent task that is ready."""
    task = claims.claim_next(app.ledger) if and_claim else next(claims.ready_tasks(app.ledger), None)
    if and_claim:
        _tell_losses(app)
    if task:
        app.emit_task(task)
    else:
        app.emit(None, "no task is ready; `git automaton list` shows what the open ones wait for")


@command("claim")
@task_argument()
@click.option("--take", is_flag=True, help="Take it over from its holder. The takeover is recorded.")
def claim(app: App, name: str, take: bool) -> None:
    """Hold a task for this work tree. With a remote, the claim holds only once the remote has taken it."""
    task = claims.claim(app.ledger, name, take)
    _tell_losses(app)
    app.emit_task(task)


@command("release")
@task_argument(required=False)
def release(app: App, name: str | None) -> None:
    """Give up the claim on a task. Its branch and drafts stay."""
    task = claims.release(app.ledger, app.task(name))
    app.say(*try_exchange(app.ledger))
    app.emit_task(task)


def _tell_losses(app: App) -> None:
    """Losing a claim on the way to another task is no news."""
    app.say(*(lost(entry) for entry in take_losses(app.ledger) if entry.kind != "claim" or entry.time < _STARTED))

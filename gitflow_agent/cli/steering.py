"""`reopen`, `cancel`, `comment` and `ask`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.cli.signing import PersonsKey, signing_options
from gitflow_agent.ledger.sharing import try_exchange
from gitflow_agent.tasks import steering


@command("reopen")
@task_argument(required=False)
@click.option("--to", required=True, metavar="PHASE", help="An earlier phase.")
def reopen(app: App, name: str | None, to: str) -> None:
    """Go back to an earlier phase. Approvals and verdicts from there on no longer count."""
    app.emit_task(steering.reopen(app.ledger, app.task(name), to))


@command("cancel")
@task_argument()
@click.option("--reason", metavar="TEXT", help="Why.")
@signing_options
def cancel(app: App, name: str, reason: str | None, key: str | None, yes: bool) -> None:
    """End a task and its open subtasks. Branches and drafts stay. Dropping a planned subtask needs an approver."""
    task = app.task(name)
    signer = PersonsKey(app, key).signer if key or (task.planned and not task.closed) else None
    app.emit_task(steering.cancel(app.ledger, task, reason, signer))


@command("comment")
@task_argument()
@click.argument("text")
def comment(app: App, name: str, text: str) -> None:
    """Add a note to a task's log."""
    task = steering.comment(app.ledger, app.task(name), text)
    app.emit(task.summary(), f"noted on {task.id}")


@command("ask")
@task_argument()
@click.argument("text")
def ask(app: App, name: str, text: str) -> None:
    """Ask a person. The task is off the ready list until it is answered."""
    task = steering.ask(app.ledger, app.task(name), text)
    app.say(*try_exchange(app.ledger))
    app.emit_task(task)

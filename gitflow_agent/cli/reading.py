"""`status`, `show`, `log` and `can-edit`."""

from __future__ import annotations

import os

import click

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.ledger import queries
from gitflow_agent.ledger.log import all_events, events_of
from gitflow_agent.views import terminal

_SPOKEN = ("comment", "ask", "answer", "reject")


@command("status")
def status(app: App) -> None:
    """Where am I, what may I change, what waits for a person, and what comes next."""
    from gitflow_agent.tasks.status import status

    found = status(app.ledger)
    found["loops"], loops = [], ""
    if queries.records(app.ledger, "loop"):
        from gitflow_agent.loop.figures import under_way
        from gitflow_agent.views.loops import progress_text

        found["loops"] = under_way(app.ledger)
        loops = progress_text(found["loops"])
    app.emit(found, lambda: terminal.status_text(found, loops))


@command("show")
@task_argument(required=False)
def show(app: App, name: str | None) -> None:
    """Show one task."""
    task = app.task(name)
    details = (
        "text",
        "phases",
        "approvals",
        "change",
        "checks",
        "concerns",
        "verdict",
        "questions",
        "feedback",
        "landing",
    )
    value = task.summary() | {field: getattr(task, field) for field in (*details, "parked", "tokens")}
    app.emit(value, lambda: terminal.task_details(app.ledger.state, task))


@command("log")
@task_argument(required=False)
@click.option("--all", "everything", is_flag=True, help="The whole ledger, also on a task's branch.")
def log(app: App, name: str | None, everything: bool) -> None:
    """List a task's events, oldest first. On a branch without a task, list the whole ledger's."""
    from gitflow_agent.rules.events import parse_message
    from gitflow_agent.tasks.lookup import current_task

    if everything and name is not None:
        raise click.UsageError("give a task or --all, not both")
    ledger = app.ledger
    task = app.task(name) if name is not None else None if everything else current_task(ledger)
    entries = events_of(ledger, task.id) if task else all_events(ledger)
    events = [entry.public() for entry in entries]
    for event in events:
        if task and event["kind"] in _SPOKEN and not event["void"]:
            fields = parse_message(app.repository.objects.content(event["id"]).partition(b"\n\n")[2])[2]
            text = str(fields.get("reason" if event["kind"] == "reject" else "text"))
            event["text"] = text if app.as_json or not event["summary"].endswith(text) else None
    app.emit(events, lambda: terminal.event_rows(events))


@command("can-edit")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path())
def can_edit(app: App, paths: tuple[str, ...]) -> None:
    """Say whether paths may change now. Exits with 0 or 1."""
    from gitflow_agent.guard.commits import by_hand, refusal_of
    from gitflow_agent.guard.derive import renew_permit
    from gitflow_agent.guard.paths import judge_write

    permit, location = renew_permit(app.ledger), app.repository.location
    if by_hand(permit):
        permit.scopes, permit.protected = [], []
    if denials := [denial for path in paths if (denial := judge_write(location, permit, path, os.getcwd()))]:
        raise refusal_of(denials)
    app.emit({"allowed": True, "paths": paths}, "yes")

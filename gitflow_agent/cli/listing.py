"""`list`."""

from __future__ import annotations

import json

import click

from gitflow_agent.cli.app import App, command
from gitflow_agent.ledger import queries
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import EXIT_USAGE, Refusal, did_you_mean
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.workflows import ENDED

_ANY = "any"


@command("list")
@click.option("--all", "everything", is_flag=True, help="Landed and cancelled tasks too.")
@click.option("--ready", is_flag=True, help="Only those that nobody holds and nothing blocks.")
@click.option("--phase", "phases", metavar="PHASE", multiple=True, help="Only those in this phase, or one of these.")
@click.option(
    "--waiting",
    type=click.Choice(["approval", "answer", "resume", _ANY]),
    is_flag=False,
    flag_value=_ANY,
    help="Only those that wait for a person, or for this from one.",
)
@click.option("--text", metavar="WORDS", help="Only those with all of these words in their id, title or description.")
@click.option("--tree", is_flag=True, help="Put subtasks under their parents, and show what each task waits for.")
def list_tasks(
    app: App, everything: bool, ready: bool, phases: tuple[str, ...], waiting: str | None, text: str | None, tree: bool
) -> None:
    """List tasks, most urgent first."""
    ledger = app.ledger
    where = queries.EVERY if everything or phases else queries.OPEN
    if phases:
        where &= queries.in_phases([_known_phase(ledger, phase.casefold()) for phase in phases])
    if waiting:
        where &= queries.WAITING if waiting == _ANY else queries.waiting_for(waiting)
    if ready:
        where &= queries.among(_ready(ledger))
    if text:
        where &= queries.containing(ledger, text)
    array = f"[{','.join(queries.summaries(ledger, where))}]"
    if tree:
        from gitflow_agent.views.tree import branches, tree_text

        found = branches(ledger, json.loads(array))
        app.emit([each.task for each in found if each.matches], lambda: tree_text(ledger, found) or "no tasks")
    elif app.as_json:
        click.echo(array)
    else:
        from gitflow_agent.views.terminal import task_rows

        click.echo(task_rows(json.loads(array)) or "no tasks")


def _known_phase(ledger: Ledger, phase: str) -> str:
    known = list(
        dict.fromkeys([each.name for phases in ledger.policy.workflows.values() for each in phases] + [*ENDED])
    )
    # A task keeps its phases when the policy drops them.
    if phase not in known and not (phase.isascii() and queries.count(ledger, queries.in_phases([phase]))):
        raise Refusal("unknown_phase", f"there is no phase `{phase}`", did_you_mean(phase, known), EXIT_USAGE)
    return phase


def _ready(ledger: Ledger) -> list[TaskId]:
    from gitflow_agent.tasks.claims import ready_tasks

    return [task.id for task in ready_tasks(ledger)]

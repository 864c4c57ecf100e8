"""`advance`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.ledger.sharing import try_exchange
from gitflow_agent.rules.errors import EXIT_REFUSED, EXIT_WAITING, Drift
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.workflows import COMPLETE


@command("advance")
@task_argument(required=False)
@click.option("--wait", is_flag=True, help="Where approval is needed, wait until a person has decided.")
@click.option("--land", is_flag=True, help="Land the task if this completes it.")
def advance(app: App, name: str | None, wait: bool, land: bool) -> int:
    """Record the phase's work, run what the phase demands, and move on.

    A coding agent also gets the next phase's instructions. Exits with 3 where a person must approve or answer.
    """
    app.read_config_ahead()
    from gitflow_agent.install.equipment import equip_with_hooks
    from gitflow_agent.tasks.advance import advance_with_hunts

    app.say(*equip_with_hooks(app.repository))
    task = app.task(name)
    try:
        task = advance_with_hunts(app.ledger, task, app.site, app.say)
    except Drift:
        # An agent that was told of an approval in another clone has begun on the next phase.
        if not _is_decided_elsewhere(app, task):
            raise
        task, code = _outcome(app, task)
    else:
        task, code = _put_to_a_person(app, task, wait) if task.waiting else (task, 0)
    if land and task.phase == COMPLETE:
        from gitflow_agent.trunk.attended_landing import land_and_leave

        task = land_and_leave(app.ledger, task, app.say)
    app.emit_task_and_brief(task)
    return code


def _put_to_a_person(app: App, submitted: Task, wait: bool) -> tuple[Task, int]:
    """The task afterwards, and the exit code."""
    from gitflow_agent.changes.judged import unpushed_notice
    from gitflow_agent.tasks import decisions
    from gitflow_agent.trunk.foresight import conflict_ahead

    ledger = app.ledger
    app.say(*(f"the change needs a person: {reason}" for reason in decisions.reasons_to_ask(ledger, submitted)))
    if conflict := conflict_ahead(ledger, submitted):
        app.say(f"before anybody signs: {conflict.message}; {conflict.hint}")
    app.say(*try_exchange(ledger), *unpushed_notice(ledger, submitted))
    if (wait or app.as_json) and decisions.is_undecided(ledger, submitted):
        app.say(f"waiting for a person to run: git automaton approve {submitted.id}")
    if wait:
        decisions.wait_for_decision(ledger, submitted)
    return _outcome(app, submitted)


def _is_decided_elsewhere(app: App, task: Task) -> bool:
    from gitflow_agent.tasks import decisions

    if task.submitted:
        app.say(*try_exchange(app.ledger, push=False))
    return task.submitted and not decisions.is_undecided(app.ledger, task)


def _outcome(app: App, submitted: Task) -> tuple[Task, int]:
    from gitflow_agent.tasks import decisions

    task = decisions.task_since(app.ledger, submitted)
    if decisions.was_turned_down(submitted, task):
        reason = f": {task.feedback[-1]['text']}" if task.feedback else ""
        app.say(f"{task.id} was not approved{reason}")
        return task, EXIT_REFUSED
    return task, EXIT_WAITING if task.waiting else 0

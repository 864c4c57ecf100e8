"""`new` and `edit`."""

from __future__ import annotations

from typing import Any

import click

from gitflow_agent.cli.app import App, Callback, command, complete_task, task_argument
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.tasks.create import create_task, edit_task


def _task_options(function: Callback) -> Callback:
    options = (
        click.option("--with", "with_phases", metavar="PHASE", multiple=True, help="Add an optional phase."),
        click.option(
            "--after", metavar="TASK", multiple=True, shell_complete=complete_task, help="Wait until it has landed."
        ),
        click.option("--scope", metavar="GLOB", multiple=True, help="What the task may change, as in .gitignore."),
        click.option("--priority", metavar="N", type=click.IntRange(min=0), help="Lower comes first; 2 is usual."),
        click.option("--text", help="A description, which becomes the first draft of the spec."),
    )
    for option in reversed(options):
        function = option(function)
    return function


@command("new")
@click.argument("title")
@click.option("--workflow", metavar="NAME", help="full, standard, quick, or one of your own.")
@_task_options
@click.option("--start", is_flag=True, help="Start it at once.")
@click.option("--quick", is_flag=True, help="Short for --workflow quick --start.")
def new(app: App, title: str, workflow: str | None, start: bool, quick: bool, **fields: Any) -> None:
    """Make a task."""
    if quick and workflow not in (None, "quick"):
        raise click.UsageError("--quick and --workflow contradict each other")
    if start or quick:
        from gitflow_agent.tasks.leaving import check_may_leave

        check_may_leave(app.ledger)
    task = create_task(app.ledger, title, "quick" if quick else workflow, **fields)
    if start or quick:
        from gitflow_agent.cli.working import equip_with_harnesses, equip_with_hooks
        from gitflow_agent.tasks.start import start_task

        try:
            task, _, notices = start_task(app.ledger, task, is_checked=True)
        except Refusal as refusal:
            hint = f"{refusal.hint}; then run `git automaton start {task.id}`"
            raise Refusal(refusal.code, f"{task.id} was made, but not started: {refusal.message}", hint) from None
        notices += equip_with_hooks(app.repository)
        app.say(*notices, *equip_with_harnesses(app.repository))
    app.emit_task(task)


@command("edit")
@task_argument(required=False)
@click.option("--title", help="A new title. The id stays.")
@_task_options
@click.option("--without", "without_phases", metavar="PHASE", multiple=True, help="Drop an optional phase.")
@click.option("--not-after", metavar="TASK", multiple=True, shell_complete=complete_task, help="Drop a dependency.")
def edit(app: App, name: str | None, **fields: Any) -> None:
    """Change a task's title, priority, dependencies, scope or phases.

    `--scope` replaces the whole scope. Scope and phases are signed with the spec, so after that they need a `reopen`.
    """
    app.emit_task(edit_task(app.ledger, app.task(name), **fields))

"""`edit`."""

from __future__ import annotations

from typing import Unpack

import click

from gitflow_agent.cli.app import App, command, complete_task, task_argument
from gitflow_agent.cli.options import task_options
from gitflow_agent.tasks.create import TaskOptions, edit_task


@command("edit")
@task_argument(required=False)
@click.option("--title", help="A new title. The id stays.")
@task_options
@click.option("--without", "without_phases", metavar="PHASE", multiple=True, help="Drop an optional phase.")
@click.option("--not-after", metavar="TASK", multiple=True, shell_complete=complete_task, help="Drop a dependency.")
def edit(
    app: App,
    name: str | None,
    title: str | None,
    without_phases: tuple[str, ...],
    not_after: tuple[str, ...],
    **options: Unpack[TaskOptions],
) -> None:
    """Change a task's title, priority, dependencies, scope or phases.

    `--scope` replaces the whole scope. Scope and phases are signed with the spec, so after that they need a `reopen`.
    """
    task = app.task(name)
    app.emit_task(edit_task(app.ledger, task, title, without_phases=without_phases, not_after=not_after, **options))

"""`new`."""

from __future__ import annotations

from typing import Unpack

import click

from gitflow_agent.cli.app import App, command
from gitflow_agent.cli.options import task_options
from gitflow_agent.tasks.create import TaskOptions, create_and_start, create_task


@command("new")
@click.argument("title")
@click.option("--workflow", metavar="NAME", help="full, standard, quick, or one of your own.")
@task_options
@click.option("--start", is_flag=True, help="Start it at once.")
@click.option("--quick", is_flag=True, help="Short for --workflow quick --start.")
def new(app: App, title: str, workflow: str | None, start: bool, quick: bool, **options: Unpack[TaskOptions]) -> None:
    """Make a task."""
    if quick and workflow not in (None, "quick"):
        raise click.UsageError("--quick and --workflow contradict each other")
    if not start and not quick:
        app.emit_task(create_task(app.ledger, title, workflow, **options))
        return
    from gitflow_agent.install.equipment import equip

    task, _, notices = create_and_start(app.ledger, title, "quick" if quick else workflow, options)
    app.say(*notices, *equip(app.repository))
    app.emit_task(task)

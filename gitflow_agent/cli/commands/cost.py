"""`cost`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from gitflow_agent.cli.app import App, command, task_argument

if TYPE_CHECKING:
    from datetime import datetime

    from gitflow_agent.views.costs import Grouping


@command("cost")
@task_argument(required=False)
@click.option("--by", type=click.Choice(["task", "model", "day", "loop"]), help="Print only this table, and all of it.")
@click.option("--since", metavar="YYYY-MM-DD", type=click.DateTime(["%Y-%m-%d"]), help="From this day on, in UTC.")
def cost(app: App, name: str | None, by: Grouping | None, since: datetime | None) -> None:
    """Show what agents have spent, by task, model, day and loop. With TASK, on it and its subtasks."""
    from gitflow_agent.views.costs import cost_text, costs_of

    task = None if name is None else app.task(name)
    costs = costs_of(app.ledger, task, since.date().isoformat() if since else "")
    app.emit(costs, lambda: cost_text(costs, by))

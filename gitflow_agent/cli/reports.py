"""`report`, `graph` and `cost`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gitflow_agent.cli.app import App, command, task_argument

if TYPE_CHECKING:
    from datetime import datetime


@command("report")
@click.option(
    "--html",
    "path",
    metavar="FILE",
    required=True,
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Where to write the page; - is standard output.",
)
def report(app: App, path: Path) -> None:
    """Write one page that needs no network: the board, the graph, who signed what, spend and scores."""
    from gitflow_agent.system.files import write_atomically
    from gitflow_agent.views.report import report_data, report_page

    data = report_data(app.ledger)
    page = report_page(data)
    if str(path) == "-":
        app.emit({"html": page}, page)
        return
    # Replacing a device or a pipe would not write to it.
    if path.exists() and not path.is_file():
        path.write_bytes(page.encode())
    else:
        write_atomically(path.resolve(), page.encode())
    app.say(f"wrote {path}")
    app.emit({"path": str(path), "tasks": len(data["tasks"]), "events": data["events"]}, "")


@command("graph")
@task_argument(required=False)
@click.option("--all", "everything", is_flag=True, help="Landed and cancelled tasks too, as always with TASK.")
def graph(app: App, name: str | None, everything: bool) -> None:
    """Print the open tasks' dependencies and subtasks as Mermaid. With TASK, all that leads to it or follows it."""
    from gitflow_agent.views import graph as graphs

    found = graphs.task_graph(app.ledger, None if name is None else app.task(name).id, everything)
    text = graphs.mermaid(found)
    if not app.as_json and (len(found["edges"]) > graphs.MERMAID_EDGES or len(text) > graphs.MERMAID_CHARACTERS):
        app.say("this is more than Mermaid draws by default: name a task, or run `git automaton report --html FILE`")
    app.emit(found, text)


@command("cost")
@task_argument(required=False)
@click.option("--by", type=click.Choice(["task", "model", "day", "loop"]), help="Print only this table, and all of it.")
@click.option("--since", metavar="YYYY-MM-DD", type=click.DateTime(["%Y-%m-%d"]), help="From this day on, in UTC.")
def cost(app: App, name: str | None, by: str | None, since: datetime | None) -> None:
    """Show what agents have spent, by task, model, day and loop. With TASK, on it and its subtasks."""
    from gitflow_agent.loop.figures import spending
    from gitflow_agent.views.costs import cost_text, cost_value

    rows = spending(app.ledger, since.date().isoformat() if since else "")
    if name is not None:
        state, family = app.ledger.state, [app.task(name).id]
        for member in family:
            family += state.task(member).children
        wanted = set(family)
        rows = [row for row in rows if row.task in wanted]
    value = cost_value(rows)
    app.emit(value, lambda: cost_text(value, by))

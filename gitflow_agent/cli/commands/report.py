"""`report`."""

from __future__ import annotations

from pathlib import Path

import click

from gitflow_agent.cli.app import App, command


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
    from gitflow_agent.views.report import report_data, report_page, write_page

    data = report_data(app.ledger)
    page = report_page(data)
    if str(path) == "-":
        app.emit({"html": page}, page)
        return
    write_page(path, page)
    app.say(f"wrote {path}")
    app.emit({"path": str(path), "tasks": len(data["tasks"]), "events": data["events"]}, "")

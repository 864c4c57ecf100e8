"""`can-edit`."""

from __future__ import annotations

import os

import click

from gitflow_agent.cli.app import App, command


@command("can-edit")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path())
def can_edit(app: App, paths: tuple[str, ...]) -> None:
    """Say whether paths may change now. Exits with 0 or 1."""
    from gitflow_agent.guard.can_edit import check_can_edit

    check_can_edit(app.ledger, paths, os.getcwd())
    app.emit({"allowed": True, "paths": paths}, "yes")

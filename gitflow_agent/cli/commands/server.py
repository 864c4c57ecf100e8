"""`server`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command
from gitflow_agent.cli.options import root_option

server = click.Group("server", help="Enforce the rules in a bare repository that others push to.")


@command("install", server)
@root_option(required=True)
def install(app: App, root: str) -> None:
    """Install the pre-receive hook, which guards the ledger and runs the trunk gate."""
    from gitflow_agent.install.server import guard_server

    app.say(*guard_server(app.repository, root, app.progress))
    app.emit({"root": root}, "pushes are now judged against that root")

"""`uninstall`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command, yes_option
from gitflow_agent.rules.text import visible


@command("uninstall")
@click.option("--purge", is_flag=True, help="Delete this clone's ledger too. A remote keeps its copy.")
@yes_option
def uninstall(app: App, purge: bool, yes: bool) -> None:
    """Undo all that was installed. The ledger stays unless purged."""
    from gitflow_agent.forges import jobs
    from gitflow_agent.install import setup
    from gitflow_agent.install.git_hooks import install
    from gitflow_agent.install.harnesses import connect
    from gitflow_agent.loop import workspaces
    from gitflow_agent.schedule import schedules

    repository = app.repository
    if purge:
        app.confirm("Delete this clone's ledger, with every event that no remote has?", yes)
    done = [line for part in (schedules, workspaces, connect, jobs, install) for line in part.uninstall(repository)]
    done += setup.unsettle(repository, purge)
    app.emit({"done": done}, visible("\n".join(done)) or "nothing was installed")

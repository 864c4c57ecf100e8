"""`doctor` and `uninstall`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command, yes_option
from gitflow_agent.rules.text import one_line, visible

_COLOURS = {"ok": "green", "note": "yellow", "failed": "red"}


@command("doctor")
def doctor(app: App) -> int:
    """Prove that each layer really runs. Exits with 1 if an installed one does not."""
    from gitflow_agent.agents.models import sizing
    from gitflow_agent.forges import jobs as ci
    from gitflow_agent.install import basics
    from gitflow_agent.install.git_hooks import install as git_hooks
    from gitflow_agent.install.harnesses import connect as harnesses
    from gitflow_agent.schedule import schedules

    found = [
        each for part in (basics, git_hooks, harnesses, ci, schedules, sizing) for each in part.examine(app.ledger)
    ]
    lines = [
        f"{click.style(each.state.ljust(6), fg=_COLOURS[each.state])}  {each.layer}: {one_line(each.message)}"
        + (f"\n        {one_line(each.remedy)}" if each.remedy else "")
        for each in found
    ]
    app.emit([each._asdict() for each in found], "\n".join(lines))
    return 1 if any(each.state == "failed" for each in found) else 0


@command("uninstall")
@click.option("--purge", is_flag=True, help="Delete this clone's ledger too. A remote keeps its copy.")
@yes_option
def uninstall(app: App, purge: bool, yes: bool) -> None:
    """Undo all that was installed. The ledger stays unless purged."""
    from gitflow_agent.forges import jobs as ci
    from gitflow_agent.install import setup
    from gitflow_agent.install.git_hooks import install as git_hooks
    from gitflow_agent.install.harnesses import connect as harnesses
    from gitflow_agent.loop import workspaces
    from gitflow_agent.schedule import schedules

    repository = app.repository
    if purge:
        app.confirm("Delete this clone's ledger, with every event that no remote has?", yes)
    done = [line for part in (schedules, workspaces, harnesses, ci, git_hooks) for line in part.uninstall(repository)]
    done += setup.unsettle(repository, purge)
    app.emit({"done": done}, visible("\n".join(done)) or "nothing was installed")

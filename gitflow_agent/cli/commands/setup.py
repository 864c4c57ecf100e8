"""`setup`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gitflow_agent.cli.app import App, command
from gitflow_agent.cli.run_options import agent_options, limit_options, source_option
from gitflow_agent.cli.run_terminal import TerminalOperator
from gitflow_agent.cli.signing import new_key, open_key, signing_options
from gitflow_agent.loop.caps import Caps
from gitflow_agent.system.environment import at_terminal
from gitflow_agent.views.terminal import facts, next_line

if TYPE_CHECKING:
    from gitflow_agent.ledger.signers import Signer
    from gitflow_agent.loop.self_improvement import Scheduling
    from gitflow_agent.settings import Choices


@command("setup")
@source_option
@click.option("--scope", multiple=True, metavar="GLOB", help="What it may change. Default: templates, tests and docs.")
@click.option("--check", "checks", multiple=True, metavar="CMD", help="A command that must pass. Default: detected.")
@click.option("--schedule/--no-schedule", default=None, help="Whether it ticks by itself. Default: ask, or else no.")
@agent_options
@limit_options
@signing_options
def setup(
    app: App,
    source: str | None,
    scope: tuple[str, ...],
    checks: tuple[str, ...],
    schedule: bool | None,
    choices: Choices,
    caps: Caps,
    key: str | None,
    yes: bool,
) -> None:
    """Make ~/.automaton, with the tool's source and a loop that improves it.

    The loop works through the audit's findings there. It never lands anything, and it is scheduled only if you say so,
    because it spends money: --yes does not.
    """
    from gitflow_agent.loop import self_improvement
    from gitflow_agent.loop.standing_loops import LoopFlags
    from gitflow_agent.schedule.self_update import bring_source

    app.require_consent(yes)
    app.repository, source = bring_source(source)
    admin = None if app.repository.location.tip else _start_ledger(app, key, list(checks))
    operator = TerminalOperator(app, key, yes, admin)
    loop = self_improvement.settle_loop(app.ledger, list(checks), LoopFlags(choices, caps, scope), operator)
    is_scheduled = self_improvement.settle_schedule(app.ledger, loop, _scheduling(schedule, yes), _confirm, operator)
    shown = {"source": source, "folder": str(app.repository.root), "loop": loop["name"]}
    verb = "show" if is_scheduled else "tick"
    step = f"run `{self_improvement.command_in(app.repository)} loop {verb} {loop['name']}`"
    text = facts([*shown.items(), ("scheduled", "yes" if is_scheduled else "no")])
    app.emit({**shown, "scheduled": is_scheduled}, f"{text}\n{next_line(step)}")


def _start_ledger(app: App, key: str | None, checks: list[str]) -> Signer:
    """Returns its admin's key, so that the passphrase is asked for only once."""
    from gitflow_agent.ledger.keys import default_key_path
    from gitflow_agent.loop.self_improvement import start_ledger

    path = Path(key).expanduser() if key else default_key_path()
    admin = open_key(app, path) if key or path.exists() else new_key(path)
    app.ledger = start_ledger(app.repository, admin, path, checks, TerminalOperator(app))
    return admin


def _scheduling(flag: bool | None, yes: bool) -> Scheduling:
    if flag is None:
        return "ask" if at_terminal() and not yes else "as it is"
    return "on" if flag else "off"


def _confirm(question: str) -> bool:
    return click.confirm(question, err=True)

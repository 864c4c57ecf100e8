"""`loop`: standing loops."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import click

from gitflow_agent.cli.app import App, command
from gitflow_agent.cli.run_options import agent_options, duration, limit_options
from gitflow_agent.cli.run_terminal import TerminalOperator, conclude, drive, interruptible
from gitflow_agent.cli.signing import PersonsKey, fetch, publish, signing_options
from gitflow_agent.ledger.sharing import try_exchange
from gitflow_agent.loop import control, figures
from gitflow_agent.loop.caps import Caps
from gitflow_agent.rules.loop_rules import Loop, require_loop
from gitflow_agent.views.loops import loop_rows, loop_text, summary_text
from gitflow_agent.views.terminal import next_line

if TYPE_CHECKING:
    from gitflow_agent.loop.standing_loops import Ticker
    from gitflow_agent.loop.summary import Summary
    from gitflow_agent.settings import Choices

loop = click.Group("loop", help="Standing loops, which tick by hand, as a daemon, on a schedule or in CI.")
_name = click.argument("name", metavar="NAME")
_interval = click.option("--interval", callback=duration, metavar="DURATION", help="The time between ticks.")
_scope = click.option("--scope", multiple=True, metavar="GLOB", help="What its tasks may change.")
_PAUSE_SECONDS = 30


@command("create", loop)
@_name
@click.option("--template", required=True, metavar="T", help="backlog, audit, fix-checks, or one of your own.")
@click.option("--workflow", metavar="W", help="For the tasks that it makes.")
@_scope
@_interval
@agent_options
@limit_options
@signing_options
def create(
    app: App,
    name: str,
    template: str,
    workflow: str | None,
    scope: tuple[str, ...],
    interval: float | None,
    choices: Choices,
    caps: Caps,
    key: str | None,
    yes: bool,
) -> None:
    """Make a loop from a template. One that makes its own tasks, or raises a limit, takes an approver's signature.

    Iterations, cost and tokens count over all of its ticks, until a person resumes it. --time-limit is for each tick.
    """
    from gitflow_agent.loop.standing_loops import LoopFlags, create_loop

    fetch(app)
    flags = LoopFlags(choices, caps, scope, interval)
    made = create_loop(app.ledger, name, template, workflow, flags, TerminalOperator(app, key, yes))
    _show(app, made, f"run `git automaton loop tick {name}`, or `git automaton loop schedule {name}`")


@command("sign", loop)
@_name
@_scope
@_interval
@limit_options
@signing_options
def sign(
    app: App, name: str, scope: tuple[str, ...], interval: float | None, caps: Caps, key: str | None, yes: bool
) -> None:
    """Sign a loop's mandate anew, to change its scope or limits, or to let this clone make its tasks."""
    from gitflow_agent.loop.standing_loops import LoopFlags, sign_anew

    fetch(app)
    found = require_loop(app.ledger.state, name)
    _show(app, sign_anew(app.ledger, found, LoopFlags({}, caps, scope, interval), TerminalOperator(app, key, yes)))


@command("tick", loop)
@_name
@agent_options
@click.option("--time-limit", callback=duration, metavar="DURATION", help="For this tick.")
@click.option("--again", is_flag=True, help="With the agent and the options about it that the last tick had.")
def tick(app: App, name: str, choices: Choices, time_limit: float | None, again: bool) -> int:
    """Make one attempt at one phase of one task. If another tick of the loop is running, do nothing."""
    from gitflow_agent.loop import going_on

    if again:
        choices = going_on.again(
            app.repository, going_on.of_ticks(require_loop(app.ledger.state, name)["name"]), choices
        )
    return conclude(app, _ticker(app, name, choices).tick(time_limit))


@command("daemon", loop)
@_name
@_interval
@agent_options
@click.option("--time-limit", callback=duration, metavar="DURATION", help="For the whole daemon.")
def daemon(app: App, name: str, interval: float | None, time_limit: float | None, choices: Choices) -> int:
    """Tick at the loop's interval, in the foreground, until the loop stops or you interrupt it."""
    from gitflow_agent.loop.daemon import tick_until_stopped

    def report(summary: Summary) -> None:
        click.echo(summary_text(summary), err=True)

    return conclude(app, tick_until_stopped(_ticker(app, name, choices), interval, time_limit, report, interruptible))


@command("pause", loop)
@_name
def pause(app: App, name: str) -> None:
    """Stop a loop until an approver resumes it. A tick that is running ends, and its work is saved."""
    paused = control.pause_loop(app.ledger, name)
    app.say(*try_exchange(app.ledger))
    with control.ticking(app.repository, name, _PAUSE_SECONDS) as has_ended:
        if not has_ended:
            app.say("its last tick is still saving its work")
    _show(app, require_loop(app.ledger.state, paused["name"]), f"a person runs `git automaton loop resume {name}`")


@command("resume", loop)
@_name
@signing_options
def resume(app: App, name: str, key: str | None, yes: bool) -> None:
    """Let a paused or halted loop go on. A halted one gets a fresh allowance."""
    from gitflow_agent.loop.going_on import command_for_loop

    fetch(app)
    found = require_loop(app.ledger.state, name)
    signer = PersonsKey(app, key).signer
    with control.ticking(app.repository, name, _PAUSE_SECONDS if found["halt"] else 0):
        resumed = control.resume_loop(app.ledger, found, signer)
    publish(app)
    _show(app, resumed, f"run `{command_for_loop(app.ledger, resumed)}`")


@command("show", loop)
@_name
def show(app: App, name: str) -> None:
    """A loop's state, limits, spend, last tick, plan and journal."""
    _show(app, require_loop(app.ledger.state, name))


@command("list", loop)
def list_loops(app: App) -> None:
    """Every loop, with its state and spend."""
    found = figures.loops(app.ledger)
    app.emit(found, loop_rows(found) or "there are no loops; run `git automaton loop create NAME --template backlog`")


@command("schedule", loop)
@_name
@_interval
@click.option(
    "--scheduler",
    type=click.Choice(["cron", "systemd", "launchd", "schtasks"]),
    help="Default: what this system has.",
)
@agent_options
def schedule(app: App, name: str, interval: float | None, scheduler: str | None, choices: Choices) -> None:
    """Have the system run the loop's ticks. They get no key from this shell's variables.

    Options about the agent are remembered in this clone, in place of those given to `create`.
    """
    from gitflow_agent.loop.standing_loops import schedule_loop

    found = require_loop(app.ledger.state, name)
    schedule_loop(app.ledger, found, choices, TerminalOperator(app), interval, scheduler)
    _show(app, found)


@command("unschedule", loop)
@_name
def unschedule(app: App, name: str) -> None:
    """Undo `schedule`."""
    from gitflow_agent.schedule import schedules

    removed = schedules.unschedule(app.repository, require_loop(app.ledger.state, name)["name"])
    app.say(*removed)
    text = f"{name} is not scheduled any more" if removed else f"{name} is not scheduled"
    app.emit({"name": name, "removed": removed}, text)


def _ticker(app: App, name: str, choices: Choices) -> Ticker:
    from gitflow_agent.loop.standing_loops import Ticker

    return Ticker(app.ledger, name, choices, TerminalOperator(app), partial(drive, app))


def _show(app: App, found: Loop, step: str = "") -> None:
    from gitflow_agent.schedule import schedules

    planned = schedules.scheduled(app.repository, found["name"])
    shown = figures.summary(app.ledger.state, found) | {
        "schedule": planned and f"every {planned.seconds / 60:g} minutes, by {planned.scheduler}; log: {planned.log}",
        "last_failure": schedules.last_failure(app.repository, found["name"]),
    }
    app.emit(shown, lambda: loop_text(shown) + (f"\n{next_line(step)}" if step else ""))

"""`loop`: standing loops."""

from __future__ import annotations

import time
from threading import Event
from typing import Any

import click

from gitflow_agent.cli import running
from gitflow_agent.cli.app import App, command
from gitflow_agent.cli.signing import PersonsKey, fetch, publish, signing_options
from gitflow_agent.cli.standing import change_loop, create_loop, schedule_loop, tick_once, with_flags
from gitflow_agent.ledger.sharing import try_exchange
from gitflow_agent.loop import control, figures
from gitflow_agent.rules.loop_rules import RUNNING, Loop, require_loop, standing_of
from gitflow_agent.views.loops import loop_rows, loop_text, summary_text
from gitflow_agent.views.terminal import next_line

loop = click.Group("loop", help="Standing loops, which tick by hand, as a daemon, on a schedule or in CI.")
_name = click.argument("name", metavar="NAME")
_interval = click.option("--interval", callback=running.duration, metavar="DURATION", help="The time between ticks.")
_scope = click.option("--scope", multiple=True, metavar="GLOB", help="What its tasks may change.")
_PAUSE_SECONDS = 30


@command("create", loop)
@_name
@click.option("--template", required=True, metavar="T", help="backlog, audit, fix-checks, or one of your own.")
@click.option("--workflow", metavar="W", help="For the tasks that it makes.")
@_scope
@_interval
@running.agent_options
@running.limit_options
@signing_options
def create(app: App, name: str, **options: Any) -> None:
    """Make a loop from a template. One that makes its own tasks, or raises a limit, takes an approver's signature.

    Iterations, cost and tokens count over all of its ticks, until a person resumes it. --time-limit is for each tick.
    """
    fetch(app)
    _show(app, create_loop(app, name, options), f"run `git automaton loop tick {name}`, or `loop schedule {name}`")


@command("sign", loop)
@_name
@_scope
@_interval
@running.limit_options
@signing_options
def sign(app: App, name: str, **options: Any) -> None:
    """Sign a loop's mandate anew, to change its scope or limits, or to let this clone make its tasks."""
    from gitflow_agent.loop.terms import terms_of
    from gitflow_agent.schedule.schedules import scheduled

    fetch(app)
    terms = with_flags(terms_of(require_loop(app.ledger.state, name)), options)
    signed = running.sign_mandate(app, terms, options["key"], options["yes"])
    change_loop(app, signed, options, {})
    if options["interval"] and scheduled(app.repository, name):
        app.say(f"its schedule keeps the old interval until you run `git automaton loop schedule {name}`")
    _show(app, signed)


@command("tick", loop)
@_name
@running.agent_options
@click.option("--time-limit", callback=running.duration, metavar="DURATION", help="For this tick.")
def tick(app: App, name: str, **options: Any) -> int:
    """Make one attempt at one phase of one task. If another tick of the loop is running, do nothing."""
    return running.conclude(app, tick_once(app, name, options))


@command("daemon", loop)
@_name
@_interval
@running.agent_options
@click.option("--time-limit", callback=running.duration, metavar="DURATION", help="For the whole daemon.")
def daemon(app: App, name: str, interval: float | None, time_limit: float | None, **options: Any) -> int:
    """Tick at the loop's interval, in the foreground, until the loop stops or you interrupt it."""
    deadline, stop = time.monotonic() + (time_limit or float("inf")), Event()
    totals = {"iterations": 0, "cost_usd": 0.0, "tokens": 0}
    while True:
        left = time_limit and max(0.001, deadline - time.monotonic())
        summary = tick_once(app, name, options, left)
        totals = {part: round(total + getattr(summary, part), 8) for part, total in totals.items()}
        found = require_loop(app.ledger.state, name)
        if summary.outcome == "interrupted" or standing_of(app.ledger.state, found) != RUNNING:
            break
        click.echo(summary_text(summary), err=True)
        wake = min(deadline, time.monotonic() + (interval or found["interval"] or 60))
        with running.interruptible(stop.set):
            while time.monotonic() < wake and require_loop(app.ledger.state, name)["state"] == RUNNING:
                if stop.wait(min(0.5, wake - time.monotonic())):
                    break
        if stop.is_set() or time.monotonic() >= deadline:
            outcome = "interrupted" if stop.is_set() else "time_limit"
            summary = summary._replace(outcome=outcome, reason=outcome, message="the daemon has stopped")
            break
    return running.conclude(app, summary._replace(**totals))  # type: ignore[arg-type]


@command("pause", loop)
@_name
def pause(app: App, name: str) -> None:
    """Stop a loop until an approver resumes it. A tick that is running ends, and its work is saved."""
    from gitflow_agent.loop.engine import ticking

    paused = control.pause_loop(app.ledger, name)
    app.say(*try_exchange(app.ledger))
    with ticking(app.repository, name, _PAUSE_SECONDS) as has_ended:
        app.say(*([] if has_ended else ["its last tick is still saving its work"]))
    _show(app, require_loop(app.ledger.state, paused["name"]), f"a person runs `git automaton loop resume {name}`")


@command("resume", loop)
@_name
@signing_options
def resume(app: App, name: str, key: str | None, yes: bool) -> None:
    """Let a paused or halted loop go on. A halted one gets a fresh allowance."""
    from gitflow_agent.loop.engine import ticking

    fetch(app)
    found, signer = require_loop(app.ledger.state, name), PersonsKey(app, key).signer
    with ticking(app.repository, name, _PAUSE_SECONDS if found["halt"] else 0):
        resumed = control.resume_loop(app.ledger, found, signer)
    publish(app)
    goal = resumed["source"] == "goal" and next(iter(resumed["tasks"]), None)
    _show(app, resumed, f"run `git automaton {f'run {goal}' if goal else f'loop tick {name}'}`")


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
@running.agent_options
def schedule(app: App, name: str, interval: float | None, scheduler: str | None, **options: Any) -> None:
    """Have the system run the loop's ticks. They get no key from this shell's variables.

    Options about the agent are remembered in this clone, in place of those given to `create`.
    """
    found = require_loop(app.ledger.state, name)
    schedule_loop(app, found, running.choices_in(options), interval, scheduler)
    _show(app, found)


@command("unschedule", loop)
@_name
def unschedule(app: App, name: str) -> None:
    """Undo `schedule`."""
    from gitflow_agent.schedule import schedules

    removed = schedules.unschedule(app.repository, require_loop(app.ledger.state, name)["name"])
    app.say(*removed)
    app.emit({"name": name, "removed": removed}, f"{name} is not scheduled" + " any more" * bool(removed))


def _show(app: App, found: Loop, step: str = "") -> None:
    from gitflow_agent.schedule import schedules

    planned = schedules.scheduled(app.repository, found["name"])
    shown = figures.summary(app.ledger.state, found) | {
        "schedule": planned and f"every {planned.seconds / 60:g} minutes, by {planned.scheduler}; log: {planned.log}",
        "last_failure": schedules.last_failure(app.repository, found["name"]),
    }
    app.emit(shown, lambda: loop_text(shown) + (f"\n{next_line(step)}" if step else ""))

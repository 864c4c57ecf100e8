"""The options that `run`, `loop`, `setup` and `update` share. A group of them reaches a command as one value."""

from __future__ import annotations

import math
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from gitflow_agent.cli.app import App, Callback
from gitflow_agent.cli.options import with_all
from gitflow_agent.harnesses import RUNNABLE
from gitflow_agent.loop.caps import Caps
from gitflow_agent.rules.fields import NUMBER_LIMIT
from gitflow_agent.system.durations import parse_duration

if TYPE_CHECKING:
    from gitflow_agent.settings import Choices

_SETTINGS = {
    "agent": "agent.name",
    "agent_command": "agent.command",
    "model": "model",
    "billing": "agent.billing",
    "setup": "worktree.setup",
    "copy": "worktree.copy",
    "notify": "notify",
    "push": "push",
}
_NOT_GIVEN = (None, False, ())
_COUNT = click.IntRange(1, NUMBER_LIMIT)


def _dollars(context: click.Context, parameter: click.Parameter, amount: float | None) -> float | None:
    if amount is not None and not (math.isfinite(amount) and 0 < amount <= NUMBER_LIMIT):
        raise click.BadParameter("it must be an amount of more than 0")
    return amount


def duration(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    return None if text is None else parse_duration(text)


source_option = click.option("--source", metavar="GIT_URL", help="The tool's git repository. It is remembered.")
_AGENT_OPTIONS = (
    click.option("--agent", metavar="NAME", help=f"{', '.join(RUNNABLE)} or builtin."),
    click.option("--agent-command", metavar="CMD", help="A shell command as the agent. It gets the prompt on stdin."),
    click.option("--model", metavar="NAME", help="The model. Default: the agent's own."),
    click.option(
        "--billing",
        type=click.Choice(["api", "subscription", "local"]),
        help="Money brakes only with api, the default.",
    ),
    click.option("--copy", multiple=True, metavar="PATH", help="An ignored file or folder to copy into work trees."),
    click.option("--setup", multiple=True, metavar="CMD", help="A command to run in a work tree before each task."),
    click.option("--notify", metavar="CMD", help="A command to run when a person is needed, and when a run ends."),
    click.option("--push", is_flag=True, help="Push each task's branch, so that other machines can go on with it."),
    click.option("--no-sandbox", is_flag=True, help="Run the checks, and so the agent's code, with no sandbox."),
)
_LIMIT_OPTIONS = (
    click.option("--max-iterations", type=_COUNT, metavar="N", help="Stop after this many ticks."),
    click.option(
        "--max-cost", type=float, callback=_dollars, metavar="USD", help="Stop once the work has cost this much."
    ),
    click.option("--max-tokens", type=_COUNT, metavar="N", help="Stop once the work has taken this many tokens."),
    click.option("--agent-timeout", callback=duration, metavar="DURATION", help="For one call, such as 90s or 2h."),
    click.option("--time-limit", callback=duration, metavar="DURATION", help="For the whole run."),
)


def agent_options(function: Callback) -> Callback:
    """The command gets `choices`: the settings that these flags override."""

    @wraps(function)
    def with_choices(app: App, **arguments: Any) -> int | None:
        if arguments["agent"] and arguments["agent_command"]:
            raise click.UsageError("--agent and --agent-command contradict each other")
        choices: Choices = {}
        for flag, setting in _SETTINGS.items():
            value = arguments.pop(flag)
            if value not in _NOT_GIVEN:
                choices[setting] = list(value) if isinstance(value, tuple) else value
        if arguments.pop("no_sandbox"):
            choices["sandbox.enabled"] = False
        return function(app, choices=choices, **arguments)

    return with_all(_AGENT_OPTIONS, with_choices)


def limit_options(function: Callback) -> Callback:
    """The command gets `caps`."""

    @wraps(function)
    def with_caps(app: App, **arguments: Any) -> int | None:
        caps = Caps(
            iterations=arguments.pop("max_iterations"),
            cost_usd=arguments.pop("max_cost"),
            tokens=arguments.pop("max_tokens"),
            agent_seconds=arguments.pop("agent_timeout"),
            seconds=arguments.pop("time_limit"),
        )
        return function(app, caps=caps, **arguments)

    return with_all(_LIMIT_OPTIONS, with_caps)

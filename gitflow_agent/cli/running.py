"""What `run`, `loop` and `setup` share: their options, signing a mandate, and running the engine."""

from __future__ import annotations

import math
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from gitflow_agent.cli.app import App, Callback
from gitflow_agent.cli.signing import PersonsKey, publish
from gitflow_agent.rules.errors import EXIT_USAGE, Refusal
from gitflow_agent.rules.fields import NUMBER_LIMIT
from gitflow_agent.system.durations import parse_duration

if TYPE_CHECKING:
    from gitflow_agent.ledger.signers import Signer
    from gitflow_agent.loop.run import Caps, Run
    from gitflow_agent.loop.summary import Summary
    from gitflow_agent.rules.loop_rules import Loop

Options = dict[str, Any]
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


def _all_of(*options: Callable[[Callback], Callback]) -> Callable[[Callback], Callback]:
    def decorate(function: Callback) -> Callback:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


agent_options = _all_of(
    click.option("--agent", metavar="NAME", help="claude, codex, gemini, opencode, copilot, aider or builtin."),
    click.option("--agent-command", metavar="CMD", help="A shell command as the agent. It gets the prompt on stdin."),
    click.option("--model", metavar="NAME", help="The model. Default: the agent's own."),
    click.option(
        "--billing",
        type=click.Choice(["api", "subscription", "local"]),
        help="Money brakes only with api, the default.",
    ),
    click.option("--copy", multiple=True, metavar="PATH", help="An ignored file or folder to copy into work trees."),
    click.option("--setup", multiple=True, metavar="CMD", help="A command to run in a work tree before each task."),
    click.option("--notify", metavar="CMD", help="A command to run when a person is needed."),
    click.option("--push", is_flag=True, help="Push each task's branch, so that other machines can go on with it."),
    click.option("--no-sandbox", is_flag=True, help="Run the checks, and so the agent's code, with no sandbox."),
)
limit_options = _all_of(
    click.option("--max-iterations", type=_COUNT, metavar="N", help="Stop after this many ticks."),
    click.option(
        "--max-cost", type=float, callback=_dollars, metavar="USD", help="Stop once the work has cost this much."
    ),
    click.option("--max-tokens", type=_COUNT, metavar="N", help="Stop once the work has taken this many tokens."),
    click.option("--agent-timeout", callback=duration, metavar="DURATION", help="For one call, such as 90s or 2h."),
    click.option("--time-limit", callback=duration, metavar="DURATION", help="For the whole run."),
)


def choices_in(options: Options) -> dict[str, Any]:
    """The settings that flags override."""
    if options["agent"] and options["agent_command"]:
        raise click.UsageError("--agent and --agent-command contradict each other")
    given = {setting: options[flag] for flag, setting in _SETTINGS.items() if options[flag] not in _NOT_GIVEN}
    chosen = {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}
    return chosen | ({"sandbox.enabled": False} if options["no_sandbox"] else {})


def caps_in(options: Options) -> Caps:
    from gitflow_agent.loop.run import Caps

    return Caps(
        *(options[name] for name in ("max_iterations", "max_cost", "max_tokens", "agent_timeout", "time_limit"))
    )


def new_run(app: App, *layers: dict[str, Any], **plan: Any) -> Run:
    """Refuses a wrong agent, setting or prompt, before anything is signed or spent. The last layer is the flags'."""
    from gitflow_agent.loop.crew import assemble, not_heeded, settings_with
    from gitflow_agent.loop.run import Run

    settings, flags = settings_with(app.repository.root, *layers), layers[-1]
    if flags.get("push") and app.ledger.remote is None:
        raise Refusal("no_remote", "--push needs a remote, and none is chosen", "run `git automaton sync`", EXIT_USAGE)
    app.say(*not_heeded(settings, flags))
    return Run(app.repository, settings, assemble(settings, app.repository.root), app.ledger.policy.limits, **plan)


def note_idle_cost(app: App, options: Options, *layers: dict[str, Any]) -> None:
    from gitflow_agent.loop.crew import settings_with

    if options["max_cost"] and (billing := settings_with(app.repository.root, *layers).agent.billing) != "api":
        app.say(f"billing is `{billing}`, so --max-cost stops nothing; --max-tokens and --max-iterations do")


def sign_mandate(app: App, terms: dict[str, Any], key: str | None, yes: bool, signer: Signer | None = None) -> Loop:
    """`signer` is a key that this command has opened already."""
    from gitflow_agent.loop.terms import draft_mandate, establish
    from gitflow_agent.views.loops import mandate_text

    fields = draft_mandate(app.ledger, terms)
    try:
        app.require_consent(yes)
    except Refusal as refusal:
        need = "raising a limit" if terms["source"] in ("run", "backlog") else "a loop that makes its own tasks"
        raise Refusal(
            refusal.code, f"{need} takes an approver's signature, and there is no terminal", refusal.hint
        ) from None
    person = PersonsKey(app, key)
    app.present(mandate_text(fields, app.ledger.policy.limits))
    app.confirm("Sign this?", yes)
    loop = establish(app.ledger, fields, signer or person.signer)
    publish(app)
    return loop


def drive(app: App, run: Run) -> Summary:
    from gitflow_agent.loop import engine
    from gitflow_agent.rules.loop_rules import find_loop, limits_of
    from gitflow_agent.views.live import showing

    run.limits = limits_of(app.ledger.policy, find_loop(app.ledger.state, run.loop))
    with interruptible(lambda: run.end("interrupted")), showing(run):
        return engine.drive(run, app.ledger)


def conclude(app: App, summary: Summary) -> int:
    from gitflow_agent.views.loops import summary_text

    app.emit(summary._asdict(), lambda: summary_text(summary))
    return summary.exit_code


@contextmanager
def interruptible(interrupt: Callable[[], None]) -> Iterator[None]:
    """Under `nohup`, a hang-up stays ignored."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [each for each in numbers if each == signal.SIGINT or signal.getsignal(each) != signal.SIG_IGN]
    usual = {number: signal.signal(number, lambda *_: interrupt()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)

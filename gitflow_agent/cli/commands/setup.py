"""`setup` and `update`: the tool looking after itself."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gitflow_agent.cli import running
from gitflow_agent.cli.app import App, command
from gitflow_agent.cli.signing import note_unused_key, open_key, signing_options
from gitflow_agent.rules.errors import EXIT_USAGE, Refusal
from gitflow_agent.rules.loop_rules import find_loop
from gitflow_agent.system.environment import at_terminal
from gitflow_agent.views.terminal import facts, next_line

if TYPE_CHECKING:
    from gitflow_agent.ledger.signers import Signer

_source = click.option("--source", metavar="GIT_URL", help="The tool's git repository. It is remembered.")


@command("setup")
@_source
@click.option("--scope", multiple=True, metavar="GLOB", help="What it may change. Default: templates, tests and docs.")
@click.option("--check", "checks", multiple=True, metavar="CMD", help="A command that must pass. Default: detected.")
@click.option("--schedule/--no-schedule", default=None, help="Whether it ticks by itself. Default: ask, or else no.")
@running.agent_options
@running.limit_options
@signing_options
def setup(app: App, source: str | None, checks: tuple[str, ...], schedule: bool | None, **options: Any) -> None:
    """Make ~/.automaton, with the tool's source and a loop that improves it.

    The loop works through the audit's findings there. It never lands anything, and it is scheduled only if you say so,
    because it spends money: --yes does not.
    """
    from gitflow_agent.cli.standing import change_loop, create_loop, schedule_loop, with_flags
    from gitflow_agent.loop import terms
    from gitflow_agent.schedule import schedules, self_update

    choices = running.choices_in(options)
    app.require_consent(options["yes"])
    app.repository, source = self_update.bring_source(source)
    signer = None if app.repository.location.tip else _start_ledger(app, options["key"], list(checks))
    loop, there = (
        find_loop(app.ledger.state, self_update.LOOP),
        f"git -C {shlex.quote(str(app.repository.root))} automaton",
    )
    if checks and list(checks) != app.ledger.policy.checks:
        message = "the ledger exists already, and its policy has other checks"
        raise Refusal("usage", message, f"leave out --check, or run `{there} policy edit`", EXIT_USAGE)
    options["interval"] = None
    if loop is None:
        loop = create_loop(app, self_update.LOOP, options | {"template": self_update.LOOP}, signer)
    else:
        wanted = with_flags(terms.terms_of(loop), options)
        if wanted == terms.terms_of(loop):
            note_unused_key(app, options["key"])
        else:
            loop = running.sign_mandate(app, wanted, options["key"], options["yes"])
        change_loop(app, loop, options, choices)
    if (
        schedule is None
        and at_terminal()
        and not options["yes"]
        and not schedules.scheduled(app.repository, self_update.LOOP)
    ):
        schedule = click.confirm(f"Run it every {loop['interval'] / 60:g} minutes? It spends money.", err=True)
    if schedule:
        schedule_loop(app, loop, {})
    elif schedule is False:
        app.say(*schedules.unschedule(app.repository, self_update.LOOP))
    is_scheduled = schedules.scheduled(app.repository, self_update.LOOP) is not None
    shown = {"source": source, "folder": str(app.repository.root), "loop": self_update.LOOP}
    step = f"run `{there} loop {'show' if is_scheduled else 'tick'} {self_update.LOOP}`"
    text = facts([*shown.items(), ("scheduled", "yes" if is_scheduled else "no")])
    app.emit({**shown, "scheduled": is_scheduled}, f"{text}\n{next_line(step)}")


def _start_ledger(app: App, key: str | None, checks: list[str]) -> Signer:
    """A ledger of the user's own, which is never published: the source's has other approvers."""
    from gitflow_agent.cli.signing import new_key
    from gitflow_agent.install import setup as installing
    from gitflow_agent.install.git_hooks import install as git_hooks
    from gitflow_agent.install.stacks.detect import detect_checks
    from gitflow_agent.ledger.keys import default_key_path

    repository, path = app.repository, Path(key).expanduser() if key else default_key_path()
    admin = open_key(app, path) if key or path.exists() else new_key(path)
    plan = installing.plan_ledger(repository, None)
    policy = installing.first_policy(plan, admin.key, None, checks or detect_checks(repository.root), "standard")
    app.ledger = installing.create_ledger(repository, plan, policy, admin, path)
    app.say(*git_hooks.install(repository))
    return admin

"""Making, ticking and scheduling a standing loop, for `loop` and `setup`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from gitflow_agent.cli import running
from gitflow_agent.cli.app import App
from gitflow_agent.cli.running import Options
from gitflow_agent.cli.signing import fetch, note_unused_key
from gitflow_agent.ledger.sharing import try_exchange
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.loop_rules import FINISHED, MAKING_SOURCES, Loop, find_loop, require_loop, standing_of

if TYPE_CHECKING:
    from gitflow_agent.ledger.signers import Signer
    from gitflow_agent.loop.summary import Summary


def create_loop(app: App, name: str, options: Options, signer: Signer | None = None) -> Loop:
    from gitflow_agent.loop import terms
    from gitflow_agent.loop.crew import layered

    ledger, policy = app.ledger, app.ledger.policy
    template = terms.load_template(options["template"], app.repository.project, policy)
    if options.get("workflow") and template.terms["source"] not in MAKING_SOURCES:
        raise click.UsageError(f"--workflow is for the tasks that a loop makes, and {options['template']} makes none")
    flags = running.choices_in(options)
    choices = layered(template.settings, flags)
    if find_loop(ledger.state, name if name.isascii() else None):
        raise Refusal(
            "duplicate_loop", f"the loop {name} exists already", f"to change it, run `git automaton loop sign {name}`"
        )
    try:
        running.new_run(app, template.settings, flags)
    except Refusal as refusal:
        # The agent may be chosen later, on the machine that ticks.
        if refusal.code != "usage" or choices.get("agent.name") or choices.get("roles.implement.agent"):
            raise
    running.note_idle_cost(app, options, choices)
    workflow = options.get("workflow") or template.terms["workflow"] or policy.default_workflow
    wanted = with_flags(template.terms | {"loop": name, "workflow": workflow}, options)
    if terms.needs_signature(policy, wanted):
        made = running.sign_mandate(app, wanted, options["key"], options["yes"], signer)
    else:
        note_unused_key(app, options["key"])
        made = terms.establish(ledger, wanted, None)
        app.say(*try_exchange(ledger))
    terms.keep_choices(app.repository, name, choices | {"time_limit": options["time_limit"]})
    return made


def change_loop(app: App, found: Loop, options: Options, choices: dict[str, Any]) -> None:
    """Keeps what the flags say of this clone, which no mandate holds."""
    from gitflow_agent.loop import terms

    kept, seconds = _kept(app, found)
    running.note_idle_cost(app, options, kept, choices)
    if choices or options["time_limit"]:
        terms.keep_choices(
            app.repository, found["name"], kept, choices, {"time_limit": options["time_limit"] or seconds}
        )


def schedule_loop(
    app: App, found: Loop, choices: dict[str, Any], interval: float | None = None, scheduler: str | None = None
) -> None:
    from gitflow_agent.loop import terms
    from gitflow_agent.schedule import schedules

    kept, seconds = _kept(app, found)
    running.new_run(app, kept, choices)
    terms.keep_choices(app.repository, found["name"], kept, choices, {"time_limit": seconds})
    made = schedules.schedule(app.repository, found["name"], interval or found["interval"] or 3600, scheduler)
    app.say(*made.notices)


def tick_once(app: App, name: str, options: Options, seconds_left: float | None = None) -> Summary:
    """`seconds_left` are a daemon's."""
    from gitflow_agent.agents.prompts import load_prompt
    from gitflow_agent.loop.run import Caps
    from gitflow_agent.loop.summary import Summary

    if not find_loop(app.ledger.state, name if name.isascii() else None):
        fetch(app)
    found = require_loop(app.ledger.state, name)
    if found["source"] == "run":
        raise Refusal("not_standing", f"{name} only held the limits of one run", "run `git automaton loop list`")
    if standing_of(app.ledger.state, found) == FINISHED:
        return Summary("complete", "nothing_left", f"the loop {name} is complete", loop=name)
    kept, seconds = _kept(app, found)
    caps = Caps(seconds=min(filter(None, [options.get("time_limit") or seconds, seconds_left]), default=None))
    root = next(iter(found["tasks"]), None) if found["source"] == "goal" else None
    run = running.new_run(app, kept, running.choices_in(options), caps=caps, loop=name, root=root, once=True)
    if found["source"] == "explore":
        run.known["explore prompt"] = load_prompt("explore", app.repository.project)
    return running.drive(app, run)


def _kept(app: App, found: Loop) -> tuple[dict[str, Any], float | None]:
    """The choices made in this clone and the time for a tick; in another clone, what the template says."""
    from gitflow_agent.loop import terms

    kept = terms.kept_choices(app.repository, found["name"])
    if kept is None and found["template"] in terms.template_names(app.repository.project):
        kept = terms.load_template(found["template"], app.repository.project, app.ledger.policy).settings
    kept = dict(kept or {})
    return kept, kept.pop("time_limit", None)


def with_flags(terms: dict[str, Any], options: Options) -> dict[str, Any]:
    minutes = options["agent_timeout"] and options["agent_timeout"] / 60
    limits = {"iterations": options["max_iterations"], "agent_minutes": minutes}
    given = {
        "scope": list(options["scope"]),
        "interval": options["interval"] and max(1, round(options["interval"])),
        "max_cost_usd": options["max_cost"],
        "max_tokens": options["max_tokens"],
        "limits": terms["limits"] | {name: value for name, value in limits.items() if value},
    }
    return terms | {name: value for name, value in given.items() if value}

"""`run` and `resume`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from gitflow_agent.cli import running
from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.cli.running import Options
from gitflow_agent.cli.signing import fetch, note_unused_key, signing_options
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.loop_rules import FINISHED, Loop, find_loop, has_mandate, limits_of, standing_of
from gitflow_agent.tasks.lookup import current_task

if TYPE_CHECKING:
    from gitflow_agent.loop.run import Caps, Run

_GOAL_JOBS = 3


@command("run")
@task_argument(required=False)
@click.option("--continuous", is_flag=True, help="Work the ready tasks, until none is ready.")
@click.option("--goal", metavar="TEXT", help="Plan this as subtasks, and work them, under a mandate.")
@click.option("--explore", metavar="DIRECTION", help="With --continuous: propose a task whenever none is ready.")
@click.option("--jobs", type=click.IntRange(1, 64), metavar="N", help="Tasks at once. Default: 1, and 3 for a goal.")
@click.option("--land", is_flag=True, help="Land each complete task on the trunk.")
@click.option("--workflow", metavar="W", help="For the tasks of --goal or --explore. Default: the policy's.")
@click.option("--scope", multiple=True, metavar="GLOB", help="What the tasks of --goal or --explore may change.")
@running.agent_options
@running.limit_options
@signing_options
def run(app: App, name: str | None, **options: Any) -> int:
    """Let an agent work unattended, in a work tree of its own, under brakes.

    Drives one task, the ready tasks or a goal, until the work is complete, waits for a person (exit 3), or a brake
    (exit 4) or the time limit (exit 5) stops it. Ctrl+C or Escape stops it and saves the work. A flag may lower a limit
    of the policy; raising one takes an approver's signature.
    """
    from gitflow_agent.loop import terms

    _check_usage(name, options)
    source = "goal" if options["goal"] else "explore" if options["explore"] else None
    choices = running.choices_in(options)
    fetch(app)
    state = app.ledger.state
    if name is None and not (source or options["continuous"] or current_task(app.ledger)):
        raise Refusal("no_task", "this branch has no task", 'name a task, or give --continuous or --goal "TEXT"')
    task = app.task(name) if not (source or options["continuous"]) else None
    own_name = terms.name_for(source, options[source].strip()) if source else task.mandate if task else None
    loop = find_loop(state, own_name)
    loop = loop if loop and standing_of(state, loop) != FINISHED else None
    kept = terms.kept_choices(app.repository, own_name) or {}
    made = running.new_run(app, kept, choices, caps=running.caps_in(options), land=options["land"])
    running.note_idle_cost(app, options, kept, choices)
    made.root = task.id if task else None
    if source == "explore":
        from gitflow_agent.agents.prompts import load_prompt

        made.known["explore prompt"] = load_prompt("explore", app.repository.project)
    loop = _with_authority(app, made, loop, source, own_name, options)
    made.loop = loop and loop["name"]
    if loop and source:
        terms.keep_choices(app.repository, loop["name"], kept, _lasting(choices))
    if loop:
        made.caps = _below_mandate(made.caps, loop)
    if loop and source == "goal":
        made.root = _goal_task(app, loop)
    made.jobs = options["jobs"] or (_GOAL_JOBS if loop and loop["source"] == "goal" else 1)
    return running.conclude(app, running.drive(app, made))


def _check_usage(name: str | None, options: Options) -> None:
    if sum([name is not None, options["continuous"], options["goal"] is not None]) > 1:
        raise click.UsageError("give a task, --continuous or --goal, and only one of them")
    if options["explore"] is not None and not options["continuous"]:
        raise click.UsageError("--explore goes with --continuous")
    if (options["workflow"] or options["scope"]) and not (options["goal"] or options["explore"]):
        raise click.UsageError("--workflow and --scope go with --goal or --explore")


def _with_authority(
    app: App, made: Run, loop: Loop | None, source: str | None, name: str | None, options: Options
) -> Loop | None:
    """The loop to run under. Asks for a signature where it needs a mandate, or a flag raises a limit."""
    from gitflow_agent.loop import terms
    from gitflow_agent.loop.run import new_id

    ledger, caps, policy = app.ledger, made.caps, app.ledger.policy
    root = ledger.state.task(made.root) if made.root else None
    is_one_task = root is not None and not root.children and not (loop and loop["source"] == "goal")
    higher = terms.raises(
        limits_of(policy, loop), caps._replace(cost_usd=caps.cost_usd if made.billed else None), is_one_task
    )
    wanted: dict[str, Any]
    if loop:
        wanted = terms.terms_of(loop) | {"limits": loop["limits"] | higher}
        if options["workflow"] not in (None, loop["workflow"]) or list(options["scope"]) not in ([], loop["scope"]):
            raise click.UsageError(f"{loop['name']} is under way with another workflow or scope; cancel its task first")
        given = {"max_cost_usd": caps.cost_usd or 0, "max_tokens": caps.tokens or 0}
        wanted |= {name: value for name, value in given.items() if 0 < wanted[name] < value}
        may_propose = has_mandate(policy, loop) and ledger.worker.key in loop["workers"]
        if wanted == terms.terms_of(loop) and (may_propose or not source):
            note_unused_key(app, options["key"])
            return loop
    elif source or higher:
        wanted = {
            "loop": name if source else f"run-{new_id()}",
            "source": source or "run",
            "goal": options[source].strip() if source else made.root or "",
            "scope": list(options["scope"]),
            "workflow": options["workflow"] or policy.default_workflow,
            "limits": higher,
            "max_cost_usd": (caps.cost_usd or policy.limits.daily_cost_usd) if source else 0,
            "max_tokens": (caps.tokens or 0) if source else 0,
        }
    else:
        note_unused_key(app, options["key"])
        return None
    return running.sign_mandate(app, wanted, options["key"], options["yes"])


def _below_mandate(caps: Caps, loop: Loop) -> Caps:
    """A cap that was signed is the mandate's to count, since a resume renews it."""
    return caps._replace(
        cost_usd=None if caps.cost_usd == loop["max_cost_usd"] else caps.cost_usd,
        tokens=None if caps.tokens == loop["max_tokens"] else caps.tokens,
    )


def _goal_task(app: App, loop: Loop) -> TaskId:
    from gitflow_agent.loop.proposals import propose

    if loop["tasks"]:
        return loop["tasks"][0]
    return propose(app.ledger, loop, loop["goal"].partition("\n")[0], loop["goal"]).id


def _lasting(choices: dict[str, Any]) -> dict[str, Any]:
    """A goal goes on with the agent that began it. Going without the sandbox has to be said each time."""
    return {name: value for name, value in choices.items() if name != "sandbox.enabled"}

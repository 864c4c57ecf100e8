"""Going on with the agent that a run had. Its flags stay in this clone, so a command that we print never holds them."""

from __future__ import annotations

from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.choices import KeptChoices, keep_choices, kept_choices
from gitflow_agent.loop.control import goal_task
from gitflow_agent.loop.roles import layered, settings_with
from gitflow_agent.loop.waits import is_taken_up_by_hand
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.loop_rules import Loop, find_loop
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.tick_rules import effort_on
from gitflow_agent.rules.workflows import ENDED
from gitflow_agent.settings import Choices

CONTINUOUS = "last/continuous"
_SANDBOX = "sandbox.enabled"
_AGENT = ("agent.name", "agent.command")


def of_task(task: str) -> str:
    """The name under which the choices of its last run are kept."""
    return f"last/task-{task}"


def nearest(ledger: Ledger, task: Task) -> str:
    """The same, of the first in its family that has had a run: from the top down to it, and then its subtasks."""
    family = [*(each.id for each in reversed(ledger.state.lineage(task))), *task.children]
    return next((name for name in map(of_task, family) if kept_choices(ledger.repository, name)), of_task(task.id))


def of_ticks(loop: str) -> str:
    return f"last/loop-{loop}"


def remember(repository: Repository, name: str, choices: Choices) -> None:
    keep_choices(repository, name, KeptChoices(choices))


def remembered(repository: Repository, name: str, flags: Choices) -> Choices | None:
    """None where the flags choose an agent: one agent's model and billing mean nothing to another."""
    kept = None if any(map(flags.get, _AGENT)) else kept_choices(repository, name)
    return lasting(kept.choices) if kept else None


def lasting(choices: Choices) -> Choices:
    """Going without the sandbox has to be said each time."""
    return {key: value for key, value in choices.items() if key != _SANDBOX}


def again(repository: Repository, name: str, flags: Choices) -> Choices:
    """For `--again`."""
    if kept_choices(repository, name) is None:
        raise Refusal("no_earlier_run", "this clone has had no such run", "leave `--again` out, and name the agent")
    return layered(remembered(repository, name, flags) or {}, flags)


def described(choices: Choices) -> str:
    """Without the agent's command, which may hold a key."""
    agent = choices.get("agent.name") or (choices.get("agent.command") and "the same agent command")
    billing = choices.get("agent.billing") and f"{choices['agent.billing']} billing"
    return ", ".join(filter(None, [agent, choices.get("model"), billing]))


def command_for_task(ledger: Ledger, task: Task) -> str:
    state = ledger.state
    loop = find_loop(state, task.mandate)
    if loop and loop["halt"]:
        return f"git automaton loop resume {loop['name']}"
    repository = ledger.repository
    kept = kept_choices(repository, nearest(ledger, task)) or (loop and kept_choices(repository, loop["name"]))
    choices = kept.choices if kept else {}
    return f"git automaton run {state.lineage(task)[-1].id}{_without_sandbox(choices)}{_agent_to_name(ledger, choices)}"


def command_for_loop(ledger: Ledger, loop: Loop) -> str:
    if goal := goal_task(loop):
        return command_for_task(ledger, ledger.state.task(goal))
    name = loop["name"]
    own = (kept_choices(ledger.repository, name) or KeptChoices({})).choices
    last = kept_choices(ledger.repository, of_ticks(name))
    if last is None or last.choices == own:
        return f"git automaton loop tick {name}{_agent_to_name(ledger, own)}"
    return f"git automaton loop tick {name} --again{_without_sandbox(last.choices)}"


def step_after_a_reply(ledger: Ledger, task: Task) -> str | None:
    """None unless a run worked on the task, and could go on with it now."""
    state = ledger.state
    if task.phase in ENDED or task.waiting or is_taken_up_by_hand(task):
        return None
    effort = effort_on(state, task)
    if not (effort["iterations"] or effort["reason"]) and not kept_choices(ledger.repository, nearest(ledger, task)):
        return None
    return f"run `{command_for_task(ledger, task)}`"


def _without_sandbox(choices: Choices) -> str:
    return " --no-sandbox" if choices.get(_SANDBOX) is False else ""


def _agent_to_name(ledger: Ledger, choices: Choices) -> str:
    """In a clone that has neither run it nor configured an agent."""
    try:
        agent = settings_with(ledger.repository.root, choices).agent
    except Refusal:
        return ""
    return "" if agent.name or agent.command else " --agent NAME"

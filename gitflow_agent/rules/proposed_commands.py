"""A task's checks and set-up: the policy's, or, where that has no checks, those that its goal's plan proposes."""

from __future__ import annotations

from typing import NamedTuple, TypedDict

from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.fields import LINE_LIMIT, Fields
from gitflow_agent.rules.policy import Policy
from gitflow_agent.rules.state import State, Task
from gitflow_agent.rules.workflows import Phase

MOST_COMMANDS = 10
"""Of each kind. A person has to read them all."""


class ProposedCommands(TypedDict):
    setup: list[str]
    checks: list[str]


class TaskCommands(NamedTuple):
    checks: list[str]
    setup: list[str] | None
    """None has it detected."""
    are_unsigned: bool = False
    """An agent wrote them. They run only in the sandbox, and the checks have no network."""


def commands_of(state: State, task: Task | None) -> TaskCommands:
    policy = state.policy
    proposed = proposal_for(state, task) if task else None
    if task is None or proposed is None:
        return TaskCommands(policy.checks, policy.setup)
    return TaskCommands(proposed["checks"], setup_with(policy, proposed), not _are_signed(state, task))


def setup_with(policy: Policy, proposed: ProposedCommands) -> list[str] | None:
    """A plan can add to the policy's, and take nothing away."""
    return list(dict.fromkeys([*(policy.setup or ()), *proposed["setup"]])) or policy.setup


def checks_in(state: State, task: Task, phase: Phase) -> list[str]:
    return commands_of(state, task).checks if phase.checks is True else phase.checks or []


def every_check(state: State, task: Task | None) -> list[str]:
    """Of all its phases, or else the policy's."""
    checks = [check for phase in state.phases(task) for check in checks_in(state, task, phase)] if task else []
    return list(dict.fromkeys(checks or state.policy.checks))


def proposal_for(state: State, task: Task) -> ProposedCommands | None:
    """The one in force. Checks that the policy has, or gains, take its place."""
    record = None if state.policy.checks else state.record(_key(state, task))
    return ProposedCommands(setup=record["setup"], checks=record["checks"]) if record else None


def must_propose(state: State, task: Task) -> bool:
    """Whether it is a goal whose mandate leaves the checks to its plan."""
    if task.mandate is None or task.parent or state.policy.checks:
        return False
    return bool(state.record(f"loop/{task.mandate}").get("plans_checks"))


def keep_proposal(state: State, task: Task, fields: Fields) -> None:
    """With a plan that is handed in. From any other task the field is passed over."""
    if not state.phase(task).subtasks or not must_propose(state, task):
        return
    table = fields.table("proposed")
    if not table.lines("checks"):
        raise WorkFault("bad_plan", f"{task.artifact_name} proposes no check", "add a line `Check: COMMAND`")
    commands = {name: table.lines(name) for name in ("setup", "checks")}
    for name, lines in commands.items():
        if len(lines) > MOST_COMMANDS or not all(line.isprintable() and len(line) <= LINE_LIMIT for line in lines):
            raise table.wrong(name, f"must be at most {MOST_COMMANDS} short lines of printable text")
    state.put(_key(state, task), {**commands, "is_founding": table.flag("is_founding"), "signed_with": ""})


def is_founding(state: State, task: Task) -> bool:
    """Whether its goal began with no manifest and no test. The first subtask makes those, and the others wait."""
    record = state.record(_key(state, task))
    return bool(record and record["is_founding"])


def mark_as_signed(state: State, goal: Task, signing_key: str) -> None:
    key = _key(state, goal)
    state.put(key, {**state.record(key), "signed_with": signing_key})


def _are_signed(state: State, task: Task) -> bool:
    """Like any approval, that lapses if its key leaves the policy before the goal has landed."""
    goal = state.lineage(task)[-1]
    signing_key = state.record(_key(state, goal))["signed_with"]
    if not signing_key:
        return False
    if goal.landing and any(given["key"] == signing_key for given in goal.approvals):
        return signing_key not in goal.distrusted
    return state.policy.person(signing_key) is not None


def _key(state: State, task: Task) -> str:
    return f"commands/{state.lineage(task)[-1].id}"

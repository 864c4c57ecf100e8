"""What loops have done and spent. Only reads, and none of the text is escaped yet."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from gitflow_agent.ledger import queries
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.loop_rules import FINISHED, Loop, limits_of, standing_of
from gitflow_agent.rules.spend_rules import day_of, day_record
from gitflow_agent.rules.state import State, Task
from gitflow_agent.rules.tick_rules import Tick, since


class Spending(NamedTuple):
    """`task`, `loop` and `model` may be empty. `day` is an ISO date, in UTC."""

    task: str
    loop: str
    model: str
    day: str
    cost_usd: float
    tokens: int
    assumed_usd: float
    """The part of `cost_usd` that stands in for costs which no agent reported."""


def spending(ledger: Ledger, since_day: str = "") -> list[Spending]:
    """One row for each task, loop, model and day, oldest day first."""
    return [Spending(**row) for row in queries.latest_records(ledger, "cost", since_day)]


def spent_today(ledger: Ledger) -> float:
    return float(day_record(ledger.state, day_of(time.time()))["cost_usd"])


def ticks(ledger: Ledger, task: str | None = None, loop: str | None = None, limit: int = -1) -> list[Tick]:
    """The latest `limit` of them, oldest first."""
    wanted = {name: value for name, value in (("task", task), ("loop", loop)) if value is not None}
    return [Tick(**row) for row in queries.latest_records(ledger, "tick", "", limit, **wanted)]


def loops(ledger: Ledger) -> list[dict[str, Any]]:
    """Standing loops, goals and explorations, by name."""
    state = ledger.state
    return [summary(state, loop) for loop in queries.records(ledger, "loop").values() if loop["source"] != "run"]


def under_way(ledger: Ledger) -> list[dict[str, Any]]:
    """The loops that are not complete, each with the `last_failure` of its scheduled ticks."""
    from gitflow_agent.schedule.schedules import last_failure

    found = (each for each in loops(ledger) if each["state"] != FINISHED)
    return [each | {"last_failure": last_failure(ledger.repository, each["name"])} for each in found]


def summary(state: State, loop: Loop) -> dict[str, Any]:
    """The loop as `--json` shows it. `used` counts towards the limits; the figures beside it are for all time."""
    standing = standing_of(state, loop)
    halt = loop["halt"] if standing != FINISHED else None
    terms: dict[str, Any] = dict(loop)
    return {
        "name": loop["name"],
        "state": standing,
        "reason": halt and halt["reason"],
        "message": halt and halt["text"],
        **{name: terms[name] for name in ("source", "template", "goal", "scope", "workflow", "interval", "signed_by")},
        **loop["used"],
        "used": since(loop["used"], loop["resumed_at"]),
        "limits": limits_of(state.policy, loop)._asdict(),
        "max_cost_usd": loop["max_cost_usd"] or None,
        "max_tokens": loop["max_tokens"] or None,
        "tasks": loop["tasks"],
        "plan": plan_of(state, state.task(loop["tasks"][0])) if loop["source"] == "goal" and loop["tasks"] else [],
        "last_tick": loop["last_tick"],
        "journal": loop["journal"],
    }


def plan_of(state: State, parent: Task) -> list[dict[str, Any]]:
    """Its subtasks, each with its `number` and the numbers that it `needs`."""
    numbers = {child: number for number, child in enumerate(parent.children, 1)}
    return [
        {**child.summary(), "number": numbers[child.id], "needs": [numbers[n] for n in child.after if n in numbers]}
        for child in map(state.task, parent.children)
    ]

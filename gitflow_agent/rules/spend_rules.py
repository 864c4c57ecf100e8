"""Spend. Money is reserved before an agent starts and charged when it ends; what has been charged never goes down."""

import re
from datetime import date, timedelta
from hashlib import sha256
from typing import TypedDict

from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.events import Event
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.loop_rules import find_loop, limits_of, save_loop
from gitflow_agent.rules.state import State

PRECISION = 8
"""Decimal places of a dollar, so that sums of small costs do not drift."""
_MODELS_A_CALL = 50
_DAYS = 2_900_000


class DailyLimit(Refusal):
    """The money for today is used or reserved."""


class DayRecord(TypedDict):
    cost_usd: float
    held: dict[str, float]
    """The money that is reserved for each call that has not ended. The name is part of the ledger's format."""


def day_of(seconds: float) -> str:
    """In UTC, so that every clone agrees."""
    return (date(1970, 1, 1) + timedelta(days=min(max(seconds // 86400, 0), _DAYS))).isoformat()


def day_record(state: State, day: str) -> DayRecord:
    record: DayRecord | None = state.record(f"day/{day}")
    return record or DayRecord(cost_usd=0.0, held={})


def reserve(state: State, event: Event) -> None:
    """The daily limit is judged here, so that loops which run at once cannot each take the same money."""
    fields = event.fields
    day = day_of(event.time)
    call = own_id(fields, "call")
    amount = fields.number("cost_usd")
    today = day_record(state, day)
    if state.record(f"call/{call}"):
        raise Refusal("duplicate_call", "this call is known already", "run the command again")
    limit = limits_of(state.policy, find_loop(state, fields.line("loop", ""))).daily_cost_usd
    if amount and round(today["cost_usd"] + sum(today["held"].values()) + amount - limit, PRECISION) > 0:
        raise DailyLimit(
            "daily_limit", f"today's limit of ${limit:.2f} is used or set aside", "wait for tomorrow (UTC)"
        )
    state.put(f"call/{call}", {"key": event.signer, "day": day, "open": True})
    if amount:
        state.put(f"day/{day}", {**today, "held": {**today["held"], call: amount}})


def spend(state: State, event: Event) -> None:
    """Counts even if its reservation, its task or its loop lost a race: the money is gone all the same."""
    fields = event.fields
    call = own_id(fields, "call")
    usage = fields.tables("usage")
    reserved = state.record(f"call/{call}") or {"key": event.signer, "day": day_of(event.time), "open": True}
    if not reserved["open"]:
        raise Refusal("duplicate_call", "this call has been charged already", "nothing needs doing")
    if reserved["key"] != event.signer:
        raise Refusal("not_authorised", "only the clone that made a call says what it cost", "run it there")
    if len(usage) > _MODELS_A_CALL:
        raise fields.wrong("usage", f"may name at most {_MODELS_A_CALL} models")
    state.put(f"call/{call}", {"open": False})
    day = day_record(state, reserved["day"])
    day["held"].pop(call, None)
    state.put(f"day/{reserved['day']}", day)
    for entry in usage:
        _charge(state, fields, entry, reserved["day"])


def own_id(fields: Fields, name: str) -> str:
    """Chosen by the client before it acts, so that repeating the event after a crash counts nothing twice."""
    if not re.fullmatch(r"[0-9a-f]{20}", fields.line(name)):
        raise fields.wrong(name, "must be 20 hexadecimal digits")
    return fields.line(name)


def _charge(state: State, fields: Fields, entry: Fields, day: str) -> None:
    cost = entry.number("cost_usd")
    tokens = entry.integer("tokens")
    names = {"task": fields.line("task", ""), "loop": fields.line("loop", ""), "model": entry.line("model", "")}
    key = f"cost/{day}/{sha256(ascii(list(names.values())).encode()).hexdigest()[:24]}"
    row = state.record(key) or {**names, "day": day, "cost_usd": 0.0, "tokens": 0, "assumed_usd": 0.0}
    assumed = _add(row["assumed_usd"], cost if entry.flag("assumed") else 0)
    state.put(
        key, row | {"cost_usd": _add(row["cost_usd"], cost), "tokens": row["tokens"] + tokens, "assumed_usd": assumed}
    )
    total = day_record(state, day)
    state.put(f"day/{day}", total | {"cost_usd": _add(total["cost_usd"], cost)})
    if task := state.find_task(names["task"]):
        task.cost_usd = _add(task.cost_usd, cost)
        task.tokens += tokens
        state.save(task)
    if loop := find_loop(state, names["loop"]):
        loop["used"]["cost_usd"] = _add(loop["used"]["cost_usd"], cost)
        loop["used"]["tokens"] += tokens
        save_loop(state, loop)


def _add(first: float, second: float) -> float:
    return round(first + second, PRECISION)

"""A call's charge. It is made exactly once, also where the call was cut short or its cost is unknown."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from gitflow_agent.agents.protocol import Result, Usage
from gitflow_agent.agents.replies import amount, read_reply
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.control import for_ledger
from gitflow_agent.loop.journal import Charge, CrashJournal, OpenCall
from gitflow_agent.rules.fields import NUMBER_LIMIT
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.spend_rules import PRECISION
from gitflow_agent.system.files import read_if_present

SO_FAR = "usage.json"
"""In a call's folder: what the agent has reported while it ran."""
REFUSED = ("rate_limited", "unauthorised", "rejected", "declined")
_MODELS_NAMED = 40
"""A `spend` event has room for 50 entries."""


def charges(result: Result, assumed_usd: float | None) -> list[Charge]:
    """`assumed_usd` is charged for an unknown cost; None means that nothing is billed."""
    found = [_reported(usage, is_billed=assumed_usd is not None) for usage in result.usage]
    if len(found) > _MODELS_NAMED:
        found[_MODELS_NAMED:] = [_as_one(found[_MODELS_NAMED:])]
    never_began = not result.usage and result.outcome in (*REFUSED, "out_of_budget")
    if assumed_usd is None or never_began:
        return found
    unpriced = [usage for usage in result.usage if usage.cost_usd is None]
    missing = assumed_usd if unpriced or not result.usage else 0
    if not result.usage_is_whole:
        missing = max(missing, assumed_usd - total_cost(found))
    if missing > 0:
        model = for_ledger((unpriced or result.usage)[0].model) if result.usage else ""
        found.append(Charge(model, round(missing, PRECISION), 0, assumed=True))
    return found


def total_cost(usage: list[Charge]) -> float:
    return sum(charge.cost_usd for charge in usage)


def record_spend(ledger: Ledger, call: str, task: TaskId | None, loop: str | None, usage: list[Charge]) -> None:
    ledger.append("spend", {"call": call, "task": task, "loop": loop, "usage": [charge.fields() for charge in usage]})


def settle(ledger: Ledger, journal: CrashJournal, call: OpenCall, usage: list[Charge]) -> None:
    journal.call = call._replace(usage=usage)
    journal.save()
    record_spend(ledger, call.id, call.task, call.loop, usage)
    journal.call = None
    journal.save()


def settle_unfinished(ledger: Ledger, journal: CrashJournal) -> float | None:
    """What was charged now, if a crash or an error had left a call reserved and not charged."""
    call = journal.call
    if call is None:
        return None
    reservation = ledger.state.record(f"call/{call.id}")
    if not reservation or not reservation["open"]:
        journal.call = None
        journal.save()
        return None
    usage = call.usage
    if usage is None:
        usage = _known_usage(call)
        if Path(call.folder).exists():
            journal.tick = journal.open_tick._replace(agents_are_done=False, counts=True)
    settle(ledger, journal, call, usage)
    return total_cost(usage)


def _reported(usage: Usage, is_billed: bool) -> Charge:
    cost = min(usage.cost_usd or 0, NUMBER_LIMIT) if is_billed else 0
    return Charge(for_ledger(usage.model), cost, min(usage.input_tokens + usage.output_tokens, NUMBER_LIMIT))


def _as_one(usage: list[Charge]) -> Charge:
    tokens = sum(charge.tokens for charge in usage)
    return Charge("other models", min(total_cost(usage), NUMBER_LIMIT), min(tokens, NUMBER_LIMIT))


def _known_usage(call: OpenCall) -> list[Charge]:
    """The folder is made just before the agent starts, so without it nothing was spent."""
    folder = Path(call.folder)
    if not folder.exists():
        return []
    reply = read_reply(folder / "result.json")
    cost = reply.cost_usd
    tokens: float = (reply.input_tokens or 0) + (reply.output_tokens or 0)
    with suppress(ValueError, AttributeError):
        so_far = json.loads(read_if_present(folder / SO_FAR) or b"")
        cost = amount(so_far.get("cost_usd"))
        tokens = amount(so_far.get("tokens")) or 0
    usage = Usage("", int(tokens), 0, 0, cost)
    return charges(Result("interrupted", (usage,), usage_is_whole=False), call.assumed)

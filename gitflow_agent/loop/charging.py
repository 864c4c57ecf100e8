"""Charging a call exactly once, also where it was cut short or its cost is unknown."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitflow_agent.agents.protocol import Result, Usage
from gitflow_agent.agents.replies import amount, read_reply
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.control import for_ledger
from gitflow_agent.loop.workspaces import Workspace
from gitflow_agent.rules.fields import NUMBER_LIMIT
from gitflow_agent.rules.spend_rules import PRECISION
from gitflow_agent.system.files import read_if_present

SO_FAR = "usage.json"
"""In a call's folder: what the agent has reported while it ran."""
REFUSED = ("rate_limited", "unauthorised")
_MODELS_NAMED = 40
"""A `spend` event has room for 50 entries."""


def charges(result: Result, assumed_usd: float | None) -> list[dict[str, Any]]:
    """For a `spend` event. `assumed_usd` is charged for an unknown cost; None means that nothing is billed."""
    usage = result.usage
    entries: list[dict[str, Any]] = [
        {
            "model": for_ledger(each.model),
            "cost_usd": 0 if assumed_usd is None else min(each.cost_usd or 0, NUMBER_LIMIT),
            "tokens": min(each.input_tokens + each.output_tokens, NUMBER_LIMIT),
        }
        for each in usage
    ]
    if len(entries) > _MODELS_NAMED:
        entries[_MODELS_NAMED:] = [_as_one(entries[_MODELS_NAMED:])]
    if assumed_usd is None or (not usage and result.outcome in (*REFUSED, "out_of_budget")):
        return entries
    unpriced = [each for each in usage if each.cost_usd is None]
    missing = assumed_usd if unpriced or not usage else 0
    if not result.usage_is_whole:
        missing = max(missing, assumed_usd - sum(entry["cost_usd"] for entry in entries))
    model = for_ledger((unpriced or usage)[0].model) if usage else ""
    return entries + [{"model": model, "cost_usd": round(missing, PRECISION), "tokens": 0, "assumed": True}] * (
        missing > 0
    )


def _as_one(entries: list[dict[str, Any]]) -> dict[str, Any]:
    totals = {name: min(sum(entry[name] for entry in entries), NUMBER_LIMIT) for name in ("cost_usd", "tokens")}
    return {"model": "other models", **totals}


def settle(ledger: Ledger, workspace: Workspace, usage: list[dict[str, Any]]) -> None:
    """Charges the call in the workspace's notes."""
    call = workspace.notes["call"]
    workspace.note(call={**call, "usage": usage})
    ledger.append("spend", {"call": call["id"], "task": call["task"], "loop": call["loop"], "usage": usage})
    workspace.note(call=None)


def settle_unfinished(ledger: Ledger, workspace: Workspace) -> float | None:
    """What was charged now, if a crash or an error had left a call reserved and not charged."""
    call = workspace.notes.get("call")
    if call is None:
        return None
    if not (ledger.state.record(f"call/{call['id']}") or {"open": False})["open"]:
        workspace.note(call=None)
        return None
    if "usage" not in call and Path(call["folder"]).exists():
        workspace.notes["tick"]["counts"] = True
    usage = call["usage"] if "usage" in call else _known_usage(call)
    settle(ledger, workspace, usage)
    return float(sum(each["cost_usd"] for each in usage))


def _known_usage(call: dict[str, Any]) -> list[dict[str, Any]]:
    """The folder is made just before the agent starts, so without it nothing was spent."""
    folder = Path(call["folder"])
    if not folder.exists():
        return []
    reply = read_reply(folder / "result.json")
    cost, tokens = reply.cost_usd, (reply.input_tokens or 0) + (reply.output_tokens or 0)
    with suppress(ValueError, AttributeError):
        so_far = json.loads(read_if_present(folder / SO_FAR) or b"")
        cost, tokens = amount(so_far.get("cost_usd")), amount(so_far.get("tokens")) or 0
    usage = Usage("", int(tokens), 0, 0, cost)
    return charges(Result("interrupted", (usage,), usage_is_whole=False), call["assumed"])

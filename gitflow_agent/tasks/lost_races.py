"""Own events that another clone's came before, and which of those the user has to hear of."""

from __future__ import annotations

from collections.abc import Callable

from gitflow_agent.ledger.sharing import exchange, lost, take_losses
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Overtaken, Refusal


def news_of_losses(ledger: Ledger, claiming_since: int) -> list[str]:
    """Losing a claim on the way to another task is no news."""
    return [lost(entry) for entry in take_losses(ledger) if entry.kind != "claim" or entry.time < claiming_since]


def publish_signed(ledger: Ledger, tell: Callable[[str], None]) -> None:
    """Shares what a person has just signed. Offline that is only noted, but a lost race is a failure."""
    signed = ledger.tip
    try:
        exchange(ledger)
    except Refusal as refusal:
        tell(f"recorded here, but not published: {refusal.message}")
        return
    for entry in take_losses(ledger):
        if entry.id == signed:
            raise Overtaken("overtaken", lost(entry), "run `git automaton status` to see what came first")
        tell(lost(entry))

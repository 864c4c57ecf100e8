"""The events of a ledger as they were judged, oldest first."""

from __future__ import annotations

from gitflow_agent.ledger.index import Entry
from gitflow_agent.ledger.store import Ledger


def all_events(ledger: Ledger) -> list[Entry]:
    return ledger.index.entries()


def event_rows(ledger: Ledger) -> list[tuple[str | None, str, int, str, str | None, str, str | None]]:
    """The task, id, time, kind, signer, summary and void of every event. As records they would slow a large report."""
    return ledger.index.query("SELECT task, id, time, kind, signer, summary, void FROM events ORDER BY seq")


def events_of(ledger: Ledger, task: str) -> list[Entry]:
    return ledger.index.entries("task = ?", (task,))


def void_events(ledger: Ledger, since: float = -1) -> list[Entry]:
    """A commit that is no event has no time that can be believed, so it is always among them."""
    return ledger.index.entries("void IS NOT NULL AND (time > ? OR key IS NULL)", (since,))


def is_own_event(ledger: Ledger, event: str) -> bool:
    """Whether this clone's worker key signed it."""
    return bool(ledger.index.entries("id = ? AND key = ?", (event, ledger.worker.key)))


def signing_keys(ledger: Ledger) -> dict[str, str]:
    """Each key that has signed an event which counts, with its signer's name."""
    return dict(ledger.index.query("SELECT key, signer FROM events WHERE void IS NULL GROUP BY key"))

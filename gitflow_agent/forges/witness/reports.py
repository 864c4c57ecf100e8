"""Writing to the ledger how a pull request stands, where that is news."""

from __future__ import annotations

from typing import NamedTuple

from gitflow_agent.changes.arrivals import seek_landing
from gitflow_agent.changes.measure import clues_to
from gitflow_agent.forges.api import ForgeReview, Pull
from gitflow_agent.forges.witness.task_approvals import review_fields
from gitflow_agent.forges.witness.work import fetch_earlier
from gitflow_agent.ledger.screening import Screen
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.ids import CommitId, TaskId
from gitflow_agent.rules.policy import Exemption, witnessed_key
from gitflow_agent.rules.pulls import OPEN, PullRecord, Shown, pull_record
from gitflow_agent.rules.state import Change
from gitflow_agent.rules.text import one_line, shorten


class PullSighting(NamedTuple):
    """Of an open pull request."""

    pull: Pull
    change: Change | None
    task: TaskId | None
    makers: list[str]
    reviews: list[ForgeReview]
    """Those that count for the change."""
    exemption: Exemption | None
    checks: str
    shown: Shown | None
    spent: dict[str, str]


def report_open(ledger: Ledger, seen: PullSighting) -> None:
    pull = seen.pull
    last = pull_record(ledger.state, pull.url)
    if not _is_news(ledger, seen, last):
        return
    repository = ledger.repository
    # Masked before it is cut, since half a token would not be recognised.
    title = shorten(one_line(Screen(repository).masked(pull.title)), 200).strip() or "untitled"
    fields = {
        "title": title,
        "change": seen.change,
        "clues": seen.change and clues_to(repository, seen.change, pull.head),
        "task": seen.task,
        "makers": seen.makers,
        "reviews": [review_fields(review) for review in seen.reviews],
        "bot": seen.exemption and seen.exemption.actor,
        "exemption": seen.exemption and seen.exemption.name,
        "checks": seen.checks or None,
        "shown": seen.shown,
        "spent": seen.spent or None,
    }
    ledger.append("witness", {**_naming(pull, last, OPEN), **fields})


def report_ended(ledger: Ledger, pull: Pull, last: PullRecord, state: str) -> None:
    ledger.append("witness", _naming(pull, last, state))


def has_landed(ledger: Ledger, last: PullRecord, tip: CommitId | None) -> bool:
    """Whether the target has the approved change, however it got there."""
    if not last["record"] or last["change"] is None or tip is None:
        return False
    fetch_earlier(ledger, last["change"], last["head"])
    return seek_landing(ledger, last["change"], tip) is not None


def _naming(pull: Pull, last: PullRecord | None, state: str) -> dict[str, object]:
    return {
        "pull": pull.url,
        "number": pull.number,
        "previous": last and last["event"],
        "state": state,
        "head": pull.head,
        "target": pull.target,
    }


def _is_news(ledger: Ledger, seen: PullSighting, last: PullRecord | None) -> bool:
    """Pushes to a pull request that nobody has approved are none, so the ledger grows with reviews alone."""
    if not set(seen.spent).issubset(last["spent"] if last else []):
        return True
    holds_something = bool(seen.reviews or seen.exemption or seen.shown)
    if last is None or last["state"] != OPEN:
        return holds_something
    if not holds_something and not (last["reviews"] or last["bot"] or last["shown"]):
        return False
    witness = ledger.worker.key
    reviews = [(review.id, witnessed_key(witness, review.login.lower())) for review in seen.reviews]
    lends = bool(seen.reviews or seen.exemption) and ledger.policy.is_guarded(seen.pull.target)
    return (
        reviews != [(review["id"], review["key"]) for review in last["reviews"]]
        or (seen.pull.head, seen.pull.target, seen.change) != (last["head"], last["target"], last["change"])
        or (seen.task, seen.checks, seen.shown) != (last["task"], last["checks"], last["shown"])
        or lends != bool(last["record"])
        or _is_another_exemption(ledger, seen.exemption, last)
    )


def _is_another_exemption(ledger: Ledger, exemption: Exemption | None, last: PullRecord) -> bool:
    if exemption is None or exemption.actor != last["bot"]:
        return bool(exemption or last["bot"])
    record = ledger.state.approved_change(last["record"]) if last["record"] else None
    recorded = record.get("exemption") if record else None
    return recorded is not None and (recorded["paths"], recorded["witness"]) != (exemption.paths, ledger.worker.key)

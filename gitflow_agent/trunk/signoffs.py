"""Who approved what, when and with which key, or in which pull request as a witness saw it."""

from __future__ import annotations

from gitflow_agent.ledger.approval_events import approval_event, witnessing_event
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.lapses import distrusted_keys, own_approvals, record_signers
from gitflow_agent.rules.policy import witnessed_login
from gitflow_agent.rules.state import Approval, ApprovedChange, State, Task, WitnessedReview
from gitflow_agent.trunk.attributions import Signature, Witnessed


def signature_of(given: Approval) -> Signature:
    signed = "change" if given["change"] else given["phase"]
    witnessed = _witnessed(given.get("review"))
    return Signature(given["person"], signed, given["time"], _signer(given["key"]), given["event"], witnessed)


def task_signatures(ledger: Ledger, task: Task) -> tuple[list[Signature], list[Signature]]:
    """With its subtasks': those that count, and those of an earlier change or of a key that had been removed."""
    state = ledger.state
    distrusted = distrusted_keys(state, task)
    outdated = [given for given in task.approvals if given["change"] and given not in task.change_approvals]
    approvals = sorted(
        (given for group in own_approvals(state, task) for given in group), key=lambda each: each["time"]
    )
    lapsed = [given for given in approvals if given["key"] in distrusted or given in outdated]
    return [signature_of(given) for given in approvals if given not in lapsed], list(map(signature_of, lapsed))


def record_signatures(ledger: Ledger, record: ApprovedChange) -> tuple[list[Signature], list[Signature]]:
    """Of a change outside any task: those that count, and those of a key that had been removed."""
    counting = record_signers(ledger.policy, record)
    signatures = [_on_record(ledger, record, person) for person in record["people"]]
    lapsed = [each for each in signatures if each.person not in counting]
    return [each for each in signatures if each not in lapsed], lapsed


def finished_task(state: State, key: str) -> Task | None:
    """The one that the approved change has finished, or is about to. A pull request can name any task."""
    record: ApprovedChange = state.record(key)
    task = state.task(record["finishes"]) if "finishes" in record else None
    return task if task and (task.finished_by == key or not (task.closed or record["landing"])) else None


def _on_record(ledger: Ledger, record: ApprovedChange, person: str) -> Signature:
    key = record["keys"][person]
    review = next((each for each in record.get("reviews", []) if each["key"] == key), None)
    entry = witnessing_event(ledger, review) if review else approval_event(ledger, record, key)
    time = entry.time if entry and entry.time else None
    return Signature(person, "change", time, _signer(key), entry.id if entry else None, _witnessed(review))


def _witnessed(review: WitnessedReview | None) -> Witnessed | None:
    return Witnessed(review["pull"], witnessed_login(review["key"]), review["id"]) if review else None


def _signer(key: str) -> str:
    return " ".join(key.split()[:2])

"""Reviews as approvals of what a task waits for: a document in a draft's comment, or its change."""

from __future__ import annotations

import json
from hashlib import sha256

from gitflow_agent.forges.api import ForgeComment, ForgeReview, Pull, PullHistory
from gitflow_agent.forges.witness.counting import latest_reviews
from gitflow_agent.forges.witness.work import PullWork, fetch_earlier, has_its_effect, is_its_change
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.growth_rules import widening_subject
from gitflow_agent.rules.phase_rules import approval_subject, approvers
from gitflow_agent.rules.pulls import MERGED, PullRecord, Shown, pull_record
from gitflow_agent.rules.state import Approval, State, Task, WitnessedReview


def awaited_document(state: State, task: Task | None) -> dict[str, object] | None:
    """All that an approval would sign, where the task waits for one that is not of its change."""
    if task is None or task.waiting != "approval":
        return None
    if task.widening:
        return widening_subject(task)
    subject = approval_subject(state, task)
    return subject if state.is_planning(task) and "proposed" not in subject else None


def shown_in(comment: ForgeComment, subject: dict[str, object], before: Shown | None) -> Shown:
    """`before` is how it was shown until the comment was written again."""
    digest = _digest(json.dumps(subject, sort_keys=True))
    since = before["since"] if before and before["subject"] == digest else comment.updated
    return Shown(subject=digest, since=since, comment=_digest(comment.body), updated=comment.updated)


def still_shown(
    last: PullRecord | None, comment: ForgeComment | None, subject: dict[str, object] | None
) -> Shown | None:
    """Whoever may push can also edit the comment, so it counts only while it is as the witness left it."""
    shown = last["shown"] if last else None
    return shown if shown and comment and subject and shown_in(comment, subject, shown) == shown else None


def approve_document(ledger: Ledger, pull: Pull, task: Task, reviews: list[ForgeReview]) -> None:
    subject = awaited_document(ledger.state, task)
    for review in reviews:
        task = ledger.state.task(task.id)
        if subject and awaited_document(ledger.state, task) == subject:
            _approve(ledger, pull, task, subject, review)


def approve_change(ledger: Ledger, pull: Pull, work: PullWork, task: Task, reviews: list[ForgeReview]) -> None:
    """Completes a task that waits only for this. Any other is finished when the pull request is merged."""
    change = task.change
    if change is None or not reviews or not _waits_with_its_change(ledger.state, task):
        return
    fetch_earlier(ledger, change, task.clues.get("head"))
    if is_its_change(ledger, work, change) or has_its_effect(ledger, work, change):
        for review in reviews:
            task = ledger.state.task(task.id)
            if _waits_with_its_change(ledger.state, task):
                _approve(ledger, pull, task, approval_subject(ledger.state, task), review)


def take_back_approvals(ledger: Ledger, url: str, history: PullHistory | None) -> None:
    """Those whose review no longer stands. With no `history` it is being closed, which ends all those of a change."""
    record = pull_record(ledger.state, url)
    if record is None or record["state"] == MERGED:
        return
    for task_id in record["approved"]:
        # Taking back one may void those of later phases.
        while found := _first_lost(ledger.state.task(task_id), record, history):
            given, reason = found
            ledger.append("witness-dismissal", {"task": task_id, "approval": given["event"], "reason": reason})


def approvals_given_by(state: State, url: str) -> set[str]:
    """A word for each that its reviews or its bot give to a change or a task now."""
    pull = pull_record(state, url)
    if pull is None:
        return set()
    givers = [*(review["key"] for review in pull["reviews"]), pull["bot"]] if pull["record"] else []
    of_tasks = (given for task in pull["approved"] for given in state.task(task).approvals if "review" in given)
    return {f"{pull['record']} {giver}" for giver in givers if giver} | {given["event"] for given in of_tasks}


def _first_lost(task: Task, record: PullRecord, history: PullHistory | None) -> tuple[Approval, str] | None:
    for given in [*task.approvals, *(task.widening["approvals"] if task.widening else [])]:
        review = given.get("review")
        if review is None or review["pull"] != record["url"]:
            continue
        is_withdrawn = history is not None and _is_withdrawn(review, history)
        counts_for_the_change = history is not None and _has_reviewer(record, review)
        if is_withdrawn or (given["change"] and not counts_for_the_change):
            return given, f"the review by {given['person']} in {record['url']} no longer stands"
    return None


def _has_reviewer(record: PullRecord, review: WitnessedReview) -> bool:
    return any(each["key"] == review["key"] for each in record["reviews"])


def _is_withdrawn(given: WitnessedReview, history: PullHistory) -> bool:
    """A document's approval outlasts the pushes that follow it, and what its reviewer says of that code."""
    review = next((each for each in history.reviews if each.id == given["id"]), None)
    if review is None:
        return True
    latest = next(each for each in latest_reviews(history) if each.login.lower() == review.login.lower())
    if latest.verdict == "changes requested" and latest.head == review.head:
        return True
    return review.verdict == "dismissed"


def _waits_with_its_change(state: State, task: Task) -> bool:
    return task.is_finished and task.waiting == "approval" and not task.widening and not _has_commands(state, task)


def _has_commands(state: State, task: Task) -> bool:
    return "proposed" in approval_subject(state, task)


def _approve(ledger: Ledger, pull: Pull, task: Task, subject: dict[str, object], review: ForgeReview) -> None:
    state = ledger.state
    signed = {each["person"] for each in task.widening["approvals"]} if task.widening else approvers(state, task)
    if state.policy.person_with_login(review.login) not in signed:
        ledger.append("witness-approval", {**subject, "pull": pull.url, "review": review_fields(review)})


def review_fields(review: ForgeReview) -> dict[str, str]:
    return {"id": review.id, "login": review.login.lower()}


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()

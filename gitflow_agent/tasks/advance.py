"""`advance`: hand in the phase's work, run what the phase demands, and move on if the rules allow."""

from __future__ import annotations

from typing import Any

from gitflow_agent.changes.concerns import check_new_size, concerns_of
from gitflow_agent.changes.judged import is_stale
from gitflow_agent.changes.measure import branch_head, clues_to
from gitflow_agent.checkouts.checks import CheckRunner, run_checks, run_plainly
from gitflow_agent.checkouts.excused import OURS, excuse, excused, own_uncommitted
from gitflow_agent.git import files
from gitflow_agent.git.diffs import changed_files
from gitflow_agent.git.objects import object_id
from gitflow_agent.ledger.pins import pin
from gitflow_agent.ledger.screening import Screen
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.ledger.view import task_folder
from gitflow_agent.rules.claim_rules import claimed
from gitflow_agent.rules.documents import decode, parse_verdict
from gitflow_agent.rules.errors import Refusal, WorkFault
from gitflow_agent.rules.fields import LINE_LIMIT, Fields
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.lapses import lapse_reasons
from gitflow_agent.rules.phase_rules import approvals_needed, check_may_hand_in, record_work
from gitflow_agent.rules.state import Change, Task
from gitflow_agent.rules.text import one_line, shorten, some
from gitflow_agent.tasks import claims, drift
from gitflow_agent.tasks.artifacts import materialise
from gitflow_agent.tasks.documents import document_to_hand_in
from gitflow_agent.tasks.lookup import at_work_tree_of, is_checked_out


def advance(ledger: Ledger, task: Task, runner: CheckRunner = run_plainly) -> Task:
    """The task afterwards: in its next phase, sent back by a failing verdict, or waiting for approval."""
    ledger = at_work_tree_of(ledger, task)
    state, repository = ledger.state, ledger.repository
    phase = state.phase(task)
    check_may_hand_in(state, task)
    is_here = is_checked_out(ledger, task)
    head = repository.commit("HEAD") if is_here else branch_head(ledger, task)
    document = document_to_hand_in(ledger, task) if phase.artifact else None
    blob = object_id("blob", document) if document else None
    if is_here:
        drift.check_work_tree(ledger, task)
    if task.submitted and blob == task.artifacts.get(phase.artifact) and _still_submitted(ledger, task, head):
        return task
    fails = phase.verdict and parse_verdict(decode(document or b"", phase.artifact), phase.artifact) == "fail"
    checks = [] if fails else state.policy.checks_of(phase)
    if (checks and not is_here) or (head is None and task.position >= state.work_position(task)):
        raise Refusal("not_started", f"{task.id} is not checked out", f"run `git automaton start {task.id}`")
    change = drift.committed_change(ledger, task, head) if head else task.change
    if head and task.position == state.work_position(task):
        drift.check_subtasks_are_here(ledger, task, head, change)
    work: dict[str, Any] = {"change": change, "checks": checks, "concerns": _concerns(ledger, task, change)}
    # A trial on a scratch copy refuses bad work before the checks run, and tells whether people must sign.
    trial = state.task(task.id)
    record_work(state, trial, Fields({**work, "blob": blob}), document)
    task = _hold(ledger, task, is_here)
    _run_checks(ledger, checks, head, runner)
    if change and head:
        pin(repository, f"task/{task.id}", change)
        work["clues"] = clues_to(repository, change, head)
    names = {"task": task.id, "phase": phase.name, "step": task.step, "claim": task.claim_id or None}
    ledger.append(
        "submit" if approvals_needed(state, trial) else "advance",
        names | {name: value for name, value in work.items() if value},
        document=(f"{task_folder(task.id)}/{phase.artifact}", document) if document else None,
    )
    task = ledger.state.task(task.id)
    materialise(ledger, task)
    return task


def _still_submitted(ledger: Ledger, task: Task, head: CommitId | None) -> bool:
    if head and task.position < ledger.state.work_position(task):
        drift.committed_change(ledger, task, head)
        return True
    return not is_stale(ledger, task)


def _concerns(ledger: Ledger, task: Task, change: Change | None) -> list[str]:
    if change is None or task.position < ledger.state.work_position(task):
        return []
    changes = changed_files(ledger.repository, change["base"], change["result"])
    check_new_size(ledger, task, changes)
    carried = excused(ledger.repository, task.id)
    earlier = [each.path for each in changes if each.path in carried]
    found = concerns_of(ledger, task, changes)
    found += [] if task.parent else lapse_reasons(ledger.state, task)
    found += [one_line(f"it holds work from before the task: {some(earlier)}")] if earlier else []
    # Masked before it is cut, since half a token would not be recognised.
    return [shorten(Screen(ledger.repository).masked(concern), LINE_LIMIT) for concern in found]


def _hold(ledger: Ledger, task: Task, is_here: bool) -> Task:
    """Whoever has the branch checked out holds the task without asking, unless another clone does."""
    is_foreign = task.claim is not None and task.claim["key"] != ledger.worker.key
    if is_foreign and not claims.has_lapsed(ledger, task):
        raise claimed(task)
    if is_here or is_foreign:
        return claims.hold_locally(ledger, task, take=True, branch=ledger.repository.branch if is_here else None)
    return task


def _run_checks(ledger: Ledger, checks: list[str], head: CommitId | None, runner: CheckRunner) -> None:
    """They count only for the tree that they ran on, so that tree must be the committed one from start to end."""
    if not checks:
        return
    repository = ledger.repository
    try:
        run_checks(checks, repository.root, ledger.policy.limits.check_minutes, runner)
    finally:
        left = own_uncommitted(repository)
        untracked = files.untracked(repository) if left else set()
        excuse(repository, OURS, {path: mark for path, mark in left.items() if path in untracked})
    if (changed := sorted(left.keys() - untracked)) or repository.resolve("HEAD") != head:
        message = f"the tree changed while the checks ran: {some(changed) or 'there is a new commit'}"
        raise WorkFault("uncommitted", message, "commit or undo that, then run `git automaton advance`", mending="")

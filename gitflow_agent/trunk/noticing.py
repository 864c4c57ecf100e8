"""Noticing and recording what has landed, however it was merged."""

from __future__ import annotations

import json
import os
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.changes.arrivals import AddedLines, seek_landing
from gitflow_agent.changes.judged import has_judged_change
from gitflow_agent.changes.matching import NEWEST
from gitflow_agent.changes.measure import change_between
from gitflow_agent.changes.named import builds_on
from gitflow_agent.changes.signed import SignedChange
from gitflow_agent.git import history
from gitflow_agent.git.diffs import changed_paths
from gitflow_agent.git.merges import merge_commits
from gitflow_agent.ledger import finished
from gitflow_agent.ledger.notes import add_note
from gitflow_agent.ledger.pins import has_trees, pin
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.approval_words import approval_words, record_words
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import ApprovedChange, Task
from gitflow_agent.rules.targets import target_of_record
from gitflow_agent.rules.workflows import COMPLETE
from gitflow_agent.system.files import write_atomically
from gitflow_agent.system.memos import read_memo
from gitflow_agent.trunk.search import TrunkSearch


class Sought(NamedTuple):
    """What the last search covered, so that the next one reads only what is new."""

    tip: CommitId | None = None
    policy: str = ""
    events: tuple[str, ...] = ()


def notice_landings(ledger: Ledger, tip: CommitId, branch: str = "") -> list[str]:
    """Records each complete task and approved change that `branch`, or the trunk, has at `tip`. Returns the titles."""
    branch = branch or ledger.policy.trunk
    last = _read_sought(ledger, branch)
    waiting = finished.waiting(ledger, branch)
    policy = ledger.state.policy_event
    known = set(last.events) if last.policy == policy else set()
    fresh = [row for row in waiting if row.event not in known]
    if last.tip == tip and not fresh:
        return []
    search = TrunkSearch(ledger, _start(ledger, last, fresh, tip), tip, branch)
    likely = [row.key for row in (*fresh, *waiting[-NEWEST:])]
    signed_changes = search.matcher.of(dict.fromkeys([*search.suspects, *likely]))
    arrivals = [(signed, _arrival(ledger, search, signed, tip)) for signed in signed_changes if not signed.landing]
    landed = [(signed, commit) for signed, commit in arrivals if commit]
    # Before anything is recorded, which drops the trees that were made in memory.
    for signed, _ in landed:
        if has_trees(ledger.repository, signed.change):
            pin(ledger.repository, signed.key, signed.change)
    noticed = [title for signed, commit in landed for title in _record_arrival(ledger, signed, commit)]
    sought = Sought(tip, policy, tuple(row.event for row in waiting))
    write_atomically(_sought_file(ledger, branch), json.dumps(sought._asdict()).encode())
    return noticed


def arrival_of(ledger: Ledger, task: Task, tip: CommitId) -> CommitId | None:
    """The commit with which the history of `tip` has a complete task."""
    if task.change is None or task.change["commit"] == tip:
        return None
    if has_judged_change(ledger, task):
        commit = seek_landing(ledger, task.change, tip)
    else:
        commit = TrunkSearch(ledger, task.change["commit"], tip, ledger.state.final_target(task)).exact.get(
            f"task/{task.id}"
        )
    return commit or arrival_with_branch(ledger, task, tip)


def arrival_with_branch(ledger: Ledger, task: Task, tip: CommitId) -> CommitId | None:
    """The same for a task whose branch has changed since it was judged, and has been merged all the same."""
    repository = ledger.repository
    for head in history.branch_tips(repository, task.branch) if task.branch else ():
        base = history.merge_base(repository, head, tip)
        if base == head:
            if commit := _merge_of_branch(ledger, task, head, tip):
                return commit
        elif base and head != task.clues.get("head"):
            whole = change_between(repository, base, repository.tree(head))
            if whole and builds_on(ledger, task, whole, head) and (commit := seek_landing(ledger, whole, tip)):
                return commit
    return None


def _merge_of_branch(ledger: Ledger, task: Task, head: CommitId, tip: CommitId) -> CommitId | None:
    """None if `head` is an earlier state of the branch than the judged one, or if the merge left out a file of it."""
    if task.change is None:
        return None
    repository = ledger.repository
    merge = history.merged_with(repository, head, tip)
    before = (
        history.merge_base(repository, task.change["commit"], head) if merge == head else repository.commit(f"{merge}^")
    )
    fork = history.merge_base(repository, before, head) if before else None
    whole = change_between(repository, fork, repository.tree(head)) if fork else None
    if before is None or whole is None or not builds_on(ledger, task, whole, head):
        return None
    plain = merge_commits(repository, before, head)
    if plain is None:
        return None
    tree = repository.tree(before)
    expected = {*changed_paths(repository, tree, plain.tree), *plain.conflicts}
    return merge if expected.issubset(changed_paths(repository, tree, repository.tree(merge))) else None


def record_landing(ledger: Ledger, task: Task, commit: CommitId) -> Task:
    """A task that lands for the second time has its event already, and gets only the note."""
    if task.phase == COMPLETE:
        ledger.append("land", {"task": task.id, "step": task.step, "commit": commit})
    note: dict[str, object] = {
        "Task": f"{task.id} {task.approved_title}",
        "Approved": ", ".join(map(approval_words, task.approvals)),
        "Checks": "; ".join(task.checks),
        "Verdict": task.verdict,
        "Cost": task.cost_usd and f"${task.cost_usd:.2f}",
    }
    if commit != task.landing:
        add_note(ledger.repository, commit, note)
    return ledger.state.task(task.id)


def _start(ledger: Ledger, last: Sought, fresh: list[finished.ChangeRow], tip: CommitId) -> CommitId:
    """Where the last search ended, or further back for a change that is new since then."""
    repository = ledger.repository
    since = ledger.state.since
    origins = {row.origin for row in fresh}
    present = [commit for commit in {*origins, last.tip} if commit and repository.objects.find(commit)]
    if last.tip not in present and len(present) < len(origins):
        return since
    return history.common_ancestor(repository, [tip, *present]) or since


def _arrival(ledger: Ledger, search: TrunkSearch, signed: SignedChange, tip: CommitId) -> CommitId | None:
    """Apart from the exact ones, a change may have come along with others, or in a branch that had moved on."""
    if signed.key in search.exact:
        return search.exact[signed.key]
    repository = ledger.repository
    task = signed.task
    is_suspect = signed.key in search.suspects
    if not (is_suspect or search.has_other_commits):
        return None
    is_at_hand = search.matcher.is_at_hand(signed) or (is_suspect and task and has_judged_change(ledger, task))
    free = search.matcher.free
    may_be_there = is_at_hand and (
        is_suspect or AddedLines(repository, signed.change, free).may_be_in(repository.tree(tip))
    )
    commit = seek_landing(ledger, signed.change, tip) if may_be_there else None
    return commit or (arrival_with_branch(ledger, task, tip) if task and (is_suspect or is_at_hand) else None)


def _record_arrival(ledger: Ledger, signed: SignedChange, commit: CommitId) -> list[str]:
    """The titles of what has landed with it."""
    names = [signed.task.id] if signed.task else signed.clues.get("tasks", [])
    tasks = [ledger.state.find_task(name) for name in names]
    covered = [task for task in tasks if task and task.phase == COMPLETE and _covers(ledger, signed, task)]
    titles: list[str] = [record_landing(ledger, task, commit).id for task in covered]
    if signed.task:
        return titles
    ledger.append("land-change", {"key": signed.key.partition("/")[2], "approval": signed.event, "commit": commit})
    add_note(ledger.repository, commit, _note_on_change(ledger, signed.key))
    return [signed.title, *titles]


def _note_on_change(ledger: Ledger, key: str) -> dict[str, object]:
    state = ledger.state
    record: ApprovedChange = state.record(key)
    task = state.task(record["finishes"]) if "finishes" in record else None
    if task is None or task.finished_by != key:
        return {"Approved": record_words(record)}
    approvals = [approval_words(given) for given in task.approvals if not given["change"]]
    return {"Task": f"{task.id} {task.approved_title}", "Approved": ", ".join([*approvals, record_words(record)])}


def _covers(ledger: Ledger, signed: SignedChange, task: Task) -> bool:
    """A change that was approved in a task's place does not stand for what the task has done since."""
    repository = ledger.repository
    head = signed.clues.get("head")
    if ledger.state.final_target(task) != target_of_record(ledger.state, signed.key):
        return False
    if signed.task or repository.is_ancestor(CommitId(task.step), signed.event):
        return True
    if head is None or repository.find_tree(head) is None:
        return head is not None and head == task.clues.get("head")
    return builds_on(ledger, task, signed.change, head)


def _read_sought(ledger: Ledger, branch: str) -> Sought:
    return read_memo(_sought_file(ledger, branch), Sought) or Sought()


def _sought_file(ledger: Ledger, branch: str) -> Path:
    suffix = "" if branch == ledger.policy.trunk else f"-{sha256(os.fsencode(branch)).hexdigest()[:16]}"
    return ledger.repository.private_dir / f"sought{suffix}.json"

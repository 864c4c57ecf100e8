"""Whom `second_person` and `code_owners` still ask for, with the owners read from the trees."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitflow_agent.git.history import newest_tip
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.backing import Backing, Shortfall, backing_of_record, backing_of_task, is_asked
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.lapses import (
    awaited_renewals,
    change_signers,
    is_exempt,
    is_in_force,
    lapse_reasons,
    record_signers,
)
from gitflow_agent.rules.state import ApprovedChange, Change, Ownership, Task, change_key
from gitflow_agent.rules.workflows import COMPLETE

if TYPE_CHECKING:
    from gitflow_agent.changes.owners import Owned
    from gitflow_agent.git.diffs import FileChange
    from gitflow_agent.rules.policy import Policy


def shortfalls_of(ledger: Ledger, backing: Backing | None, trunk: CommitId, files: list[FileChange]) -> list[Shortfall]:
    """For those files to change on top of the commit `trunk`."""
    if backing is None:
        return []
    owned = owned_among(ledger, backing.policy, trunk, files)
    return owned.faults + backing.shortfalls(owned.files)


def owned_among(ledger: Ledger, policy: Policy, trunk: CommitId, files: list[FileChange]) -> Owned:
    from gitflow_agent.changes.free_paths import FreePaths
    from gitflow_agent.changes.owners import owned_in

    guarded = [each.path for each in FreePaths(ledger, policy).others(files)]
    return owned_in(ledger.repository, policy, trunk, guarded)


def awaited_for_task(ledger: Ledger, task: Task) -> list[Shortfall]:
    """What a complete task has come to lack, by a change of keys, rules or owners. People sign its change by itself."""
    state = ledger.state
    if task.phase != COMPLETE or task.change is None or task.parent:
        return []
    lapses = [Shortfall(reason, []) for reason in awaited_renewals(state, task)]
    if not is_asked(state.policy):
        return lapses
    record = state.approved_change(change_key(task.change, task.onto))
    backing = backing_of_task(state, task)
    assert backing
    is_lapsed = bool(lapse_reasons(state, task)) and len(change_signers(state, task)) < state.policy.change_approvals
    tip = newest_tip(ledger.repository, state.final_target(task)) if state.policy.code_owners else None
    if tip:
        from gitflow_agent.changes.judged import has_judged_change

        # It makes the trees anew from a branch that has been fetched.
        has_judged_change(ledger, task)
    own = _on_top_of(ledger, backing._replace(of_spec=()) if is_lapsed else backing, task.change, tip, task.owned)
    if (own or is_lapsed) and record and record["people"] and not record["landing"]:
        return awaited_for_record(ledger, record)
    return own or lapses


def awaited_people_of(ledger: Ledger, task: Task) -> list[Shortfall]:
    """The same, and also for a task whose change waits for approval in its last phase."""
    if task.submitted and not task.widening and is_asked(ledger.policy):
        from gitflow_agent.rules.phase_rules import awaited_people

        return awaited_people(ledger.state, task)
    return awaited_for_task(ledger, task)


def is_ready_to_land(ledger: Ledger, task: Task) -> bool:
    return task.phase == COMPLETE and not awaited_for_task(ledger, task)


def awaited_for_record(ledger: Ledger, record: ApprovedChange) -> list[Shortfall]:
    """All that keeps it from counting, the number of people too."""
    state = ledger.state
    policy = state.policy
    if is_exempt(policy, record):
        return []
    change = record["change"]
    tip = newest_tip(ledger.repository, record.get("onto") or policy.trunk) if policy.code_owners else None
    start = tip and (_start_if_landed(ledger, change, tip) or tip)
    found = _on_top_of(ledger, backing_of_record(state, record), change, start)
    if not is_in_force(policy, record):
        signers = record_signers(policy, record)
        reason = f"it needs {policy.change_approvals} people, and has {', '.join(signers) or 'none'}"
        found.append(Shortfall(reason, sorted(policy.people.keys() - set(signers))))
    return found


def _on_top_of(
    ledger: Ledger, backing: Backing | None, change: Change, tip: CommitId | None, recorded: Sequence[Ownership] = ()
) -> list[Shortfall]:
    """A clone that lacks the change's files goes by the owners that its worker has `recorded`."""
    if backing is None:
        return []
    from gitflow_agent.git.diffs import changed_files
    from gitflow_agent.ledger.pins import has_trees

    if tip is None or not has_trees(ledger.repository, change):
        return backing.shortfalls(recorded)
    return shortfalls_of(ledger, backing, tip, changed_files(ledger.repository, change["base"], change["result"]))


def _start_if_landed(ledger: Ledger, change: Change, tip: CommitId) -> CommitId | None:
    """Commits that are on the local branch already are judged by what was there before them."""
    from gitflow_agent.changes.arrivals import seek_landing
    from gitflow_agent.ledger.pins import has_trees

    repository = ledger.repository
    is_behind = change["commit"] != tip and repository.find_tree(change["commit"]) and has_trees(repository, change)
    return change["commit"] if is_behind and seek_landing(ledger, change, tip) else None

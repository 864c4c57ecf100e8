"""Landing a complete task on its target."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import takewhile
from typing import NamedTuple

from gitflow_agent.changes.ancestry import check_own_commits
from gitflow_agent.changes.arrivals import landing_in
from gitflow_agent.changes.checks import checks_of_tasks
from gitflow_agent.changes.free_paths import FreePaths
from gitflow_agent.changes.judged import has_judged_change, require_judged_change
from gitflow_agent.changes.measure import (
    branch_base,
    branch_head,
    change_between,
    is_same_change,
    judged_tree,
    replay_change,
    target_tips,
)
from gitflow_agent.changes.named import tasks_named_by
from gitflow_agent.changes.resolutions import holds_change
from gitflow_agent.changes.revisions import stale_remedy
from gitflow_agent.changes.signed import approve_instead
from gitflow_agent.checkouts.checks import CheckFailed
from gitflow_agent.git import history, worktrees
from gitflow_agent.git.merges import Merge, fast_forward, merge_commits
from gitflow_agent.git.operations import check_not_under_way
from gitflow_agent.git.repository import GitFailed, Repository
from gitflow_agent.ledger.sharing import exchange, try_fetch_branch
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import EnvironmentFault, Overtaken, Refusal, Unreadable
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Change, Task, phrase
from gitflow_agent.rules.workflows import COMPLETE, LANDED
from gitflow_agent.tasks.approval_request import ApprovalRequest
from gitflow_agent.tasks.next_steps import next_for
from gitflow_agent.trunk.conflicts import conflict, mending
from gitflow_agent.trunk.gate import Gate
from gitflow_agent.trunk.methods import Manner, Step, make_commits
from gitflow_agent.trunk.noticing import arrival_of, record_landing

Tester = Callable[[CommitId, list[str]], None]
"""Runs checks on a commit, and raises `CheckFailed`."""

_ATTEMPTS = 20


class Landed(NamedTuple):
    task: Task
    commit: CommitId | None
    """Where its target has it now. None for a task that was imported as finished."""


def land(
    ledger: Ledger, task: Task, test: Tester, manner: Manner, lock: AbstractContextManager[object] | None = None
) -> Landed:
    """Safe to run again: a change that its target has is only recorded, and one that it has lost lands anew.

    `lock` is held while the target moves.
    """
    task = _latest(ledger, task)
    state = ledger.state
    repository = ledger.repository
    if task.phase == LANDED and (task.change is None or (task.parent and state.task(task.parent).closed)):
        return Landed(task, task.landing)
    if task.phase not in (COMPLETE, LANDED):
        message = f"{task.id} is {phrase(task)}, and only a complete task lands"
        raise Refusal("not_complete", message, next_for(ledger, task))
    target = state.target(task) or ""
    for _ in range(_ATTEMPTS):
        tips = target_tips(ledger, task)
        commit = _arrival(ledger, task, tips)
        if commit is None:
            if task.phase == COMPLETE and (blocker := state.landing_blocker(task)):
                raise blocker
            check_not_under_way(repository, target)
            commit = _prepare(ledger, task, tips[0], manner)
            _test_merged_tree(ledger, task, tips[0], commit, test)
            with lock or nullcontext():
                _check_not_overtaken(task, ledger.state.task(task.id))
                if not _move_branch(repository, target, tips[0], commit):
                    continue
        return Landed(record_landing(ledger, task, commit), commit)
    raise EnvironmentFault("busy", f"{target} kept moving", f"run `git automaton land {task.id}` again")


def land_together(ledger: Ledger, tasks: list[Task], test: Tester, manner: Manner) -> list[Landed]:
    """Puts tasks with one target on top of each other, and runs the checks once, on the last tree.

    Whatever stands in the way, those that are not returned are left for `land`, which says why.
    """
    if len(tasks) < 2:
        return []
    fetch_ledger(ledger)
    state = ledger.state
    target = state.target(tasks[0]) or ""
    made: list[tuple[Task, CommitId]] = []
    try:
        tips = target_tips(ledger, tasks[0])
        check_not_under_way(ledger.repository, target)
        top = tips[0]
        for task in (state.task(each.id) for each in tasks):
            with suppress(Refusal):
                if task.phase == COMPLETE and not state.landing_blocker(task) and not _arrival(ledger, task, tips):
                    top = _prepare(ledger, task, top, manner)
                    made.append((task, top))
        if len(made) < 2:
            return []
        trees = map(ledger.repository.tree, (tips[0], top))
        if checks := checks_of_tasks(ledger, (task for task, _ in made), *trees):
            test(top, checks)
        fetch_ledger(ledger)
        is_overtaken = any(ledger.state.task(task.id).step != task.step for task, _ in made)
        if is_overtaken or not _move_branch(ledger.repository, target, tips[0], top):
            return []
    except Unreadable:
        raise
    except Refusal:
        return []
    return [Landed(record_landing(ledger, task, commit), commit) for task, commit in made]


def conflict_before_signing(ledger: Ledger, request: ApprovalRequest, task: Task) -> Refusal | None:
    """Resolving it makes another change, which the person would have to sign again."""
    is_of_change = request.fields.get("change") and request.kind != "approve-revision"
    return conflict_with_target(ledger, task) if is_of_change else None


def conflict_with_target(ledger: Ledger, task: Task) -> Refusal | None:
    """Whether its recorded change conflicts with its target now, outside free paths. None if this clone cannot tell."""
    repository = ledger.repository
    target = ledger.state.target(task)
    tips = history.branch_tips(repository, target) if target else []
    if not tips or task.closed or ledger.state.landing_blocker(task) or not has_judged_change(ledger, task):
        return None
    tip = history.newest_of(repository, tips)
    merged = replay_change(repository, task.change, repository.tree(tip))
    if not merged.conflicts or FreePaths(ledger).has_all_conflicts(merged):
        return None
    head = branch_head(ledger, task)
    # The change was made on a newer target than this clone has.
    if task.change and repository.is_ancestor(tip, task.change["commit"]):
        return None
    # A branch that has the target has been mended already, and its change is about to be recorded anew.
    if (head and repository.is_ancestor(tip, head)) or arrival_of(ledger, task, tip):
        return None
    return conflict(ledger, task, merged)


def leave_branch(ledger: Ledger, task: Task) -> str | None:
    """After a landing, goes from the task's branch to its target, where git can do that without losing anything."""
    target = ledger.state.target(task)
    if target and ledger.repository.location.is_jj:
        from gitflow_agent.tasks import jj_work

        return target if jj_work.leave(ledger, task, target) else None
    if target is None or ledger.repository.branch != task.branch:
        return None
    try:
        worktrees.switch(ledger.repository, target)
    except GitFailed:
        return None
    return target


def fetch_ledger(ledger: Ledger) -> None:
    """A rejection that a person has published must not be overtaken. Offline, the gate decides at the push."""
    with suppress(Refusal):
        exchange(ledger, push=False)


def _latest(ledger: Ledger, task: Task) -> Task:
    fetch_ledger(ledger)
    return ledger.state.task(task.id)


def _arrival(ledger: Ledger, task: Task, tips: list[CommitId]) -> CommitId | None:
    """The commit with which the target has the task already, by whatever route."""
    if task.phase == COMPLETE:
        return next(filter(None, (arrival_of(ledger, task, tip) for tip in tips)), None)
    if found := next(filter(None, (landing_in(ledger, task, tip) for tip in tips)), None):
        return found
    fetched = try_fetch_branch(ledger, ledger.state.target(task) or "")
    return landing_in(ledger, task, fetched) if fetched else None


def _prepare(ledger: Ledger, task: Task, old: CommitId, manner: Manner) -> CommitId:
    """The commit that the target is to move to from `old`, once the gate has passed it."""
    start = _start_of_cut_landing(ledger, task, old)
    if start and task.landing:
        commit = task.landing
    else:
        step = _step(ledger, task, old)
        commit = _undone_landing(ledger, task, step) or make_commits(ledger, task, step, manner)
    if not task.parent:
        Gate(ledger, branch=task.onto).judge(start or old, commit).require()
    return commit


def _start_of_cut_landing(ledger: Ledger, task: Task, old: CommitId) -> CommitId | None:
    """Where a landing by rebase began, if a reset to `old` has taken off only its last commits."""
    repository = ledger.repository
    if task.landing is None or task.change is None or not repository.is_ancestor(old, task.landing):
        return None
    line = history.first_parent_line(repository, task.landing, [task.change["commit"], ledger.state.since])
    own = list(takewhile(lambda each: task.id in tasks_named_by(repository, each.id), reversed(line[1:])))
    return own[-1].parents[0] if any(each.id == old for each in own) else None


def _step(ledger: Ledger, task: Task, old: CommitId) -> Step:
    repository = ledger.repository
    target = ledger.state.target(task)
    require_judged_change(ledger, task)
    own_head = branch_head(ledger, task)
    head = own_head or _head_that_landed(ledger, task)
    base = branch_base(ledger, task, head) if head else None
    if base == head:
        head = None
    change = _change_to_land(ledger, task, base, head)
    merged = replay_change(repository, change, repository.tree(old))
    if merged.conflicts:
        raise _behind(task, target) if head and _is_ahead(ledger, task, head, old) else conflict(ledger, task, merged)
    if merged.tree == repository.tree(old):
        raise Refusal("no_change", f"{target} has all of {task.id} already", f"run `git automaton cancel {task.id}`")
    # With the branch as a parent, git would take any other commits on it for merged, though our tree leaves them out.
    # A task that is built on others gives only its own commits.
    if head and base != old and not task.stack and merge_commits(repository, old, head) != Merge(merged.tree, []):
        raise _behind(task, target)
    if head and own_head:
        check_own_commits(ledger, task, head)
    return Step(old, merged.tree, base, head)


def _is_ahead(ledger: Ledger, task: Task, head: CommitId, old: CommitId) -> bool:
    """Whether the branch has commits from a remote's copy of its target that `old` lacks."""
    repository = ledger.repository
    shared = (history.merge_base(repository, head, tip) for tip in target_tips(ledger, task))
    return any(commit and not repository.is_ancestor(commit, old) for commit in shared)


def _behind(task: Task, target: str | None) -> Refusal:
    message = f"{task.branch} has commits of {target} that {target} lacks here"
    return Overtaken("behind", message, f"pull {target} first")


def _head_that_landed(ledger: Ledger, task: Task) -> CommitId | None:
    """In place of a branch that was tidied away, for a landing that has been lost since."""
    repository = ledger.repository
    if task.landing is None:
        return None
    candidates = (repository.resolve(f"{task.landing}^2"), task.landing, task.clues.get("head"))
    for head in (each for each in candidates if each and repository.find_tree(each)):
        with suppress(Refusal):
            _change_to_land(ledger, task, branch_base(ledger, task, head), head)
            return head
    return None


def _undone_landing(ledger: Ledger, task: Task, step: Step) -> CommitId | None:
    """One that was only taken off the branch goes back as it was, so that the ledger's record is true again."""
    repository = ledger.repository
    if task.landing is None or repository.find_tree(task.landing) != step.tree:
        return None
    start, *line = history.first_parent_line(repository, task.landing, [step.onto])
    is_its_own = len(line) == 1 or all(task.id in tasks_named_by(repository, each.id) for each in line)
    return task.landing if start.id == step.onto and is_its_own else None


def _change_to_land(ledger: Ledger, task: Task, base: CommitId | None, head: CommitId | None) -> Change | None:
    """The judged one; or what the branch holds now, if only a free conflict was resolved or people have approved it."""
    repository = ledger.repository
    if base is None or head is None or task.change is None:
        return task.change
    before = repository.tree(base)
    after = repository.tree(head)
    if is_same_change(repository, task.change, before, after):
        return task.change
    if holds_change(ledger, task.change, before, after) or (
        not task.parent and Gate(ledger, branch=task.onto).covers(base, after)
    ):
        return change_between(repository, base, after)
    message = f"{task.branch} no longer holds the change that was judged for {task.id}"
    raise Refusal("stale", message, approve_instead(base, head) if task.closed else stale_remedy(ledger, task))


def _test_merged_tree(ledger: Ledger, task: Task, old: CommitId, commit: CommitId, test: Tester) -> None:
    """Two changes that pass by themselves can fail together. The tree that was judged needs no second run,
    unless the checks are others by now.
    """
    repository = ledger.repository
    state = ledger.state
    checks = checks_of_tasks(ledger, [task], repository.tree(old), repository.tree(commit))
    is_as_judged = task.change and judged_tree(repository, task.change) == repository.tree(commit)
    if not checks or (is_as_judged and set(checks) <= set(task.checks)):
        return
    try:
        test(commit, checks)
    except CheckFailed as failed:
        failed.message = f"{task.id} fails once it is merged with {state.target(task)}: {failed.message}"
        failed.hint = mending(ledger, task, "mend what fails")
        raise
    fetch_ledger(ledger)


def _check_not_overtaken(task: Task, latest: Task) -> None:
    if (latest.step, latest.phase) != (task.step, task.phase) and latest.phase != LANDED:
        message = f"{task.id} changed while it was about to land"
        raise Overtaken("overtaken", message, f"run `git automaton show {task.id}`")


def _move_branch(repository: Repository, branch: str, old: CommitId, new: CommitId) -> bool:
    """False if somebody else moved it first. Where it is checked out git updates the files, and overwrites no work."""
    check_not_under_way(repository, branch)
    ref = f"refs/heads/{branch}"
    folder = worktrees.checkout_of(repository, branch)
    try:
        if folder:
            # A fast-forward would also succeed from an earlier commit, and bring back what a reset has just dropped.
            if repository.resolve(ref) != old:
                return False
            fast_forward(type(repository).discover(folder), new)
        else:
            repository.move_ref(ref, new, old if repository.resolve(ref) else "")
    except GitFailed as error:
        if repository.resolve(ref) not in (old, None) or ".lock" in error.detail:
            return False
        message = f"{branch} could not be updated{f' in {folder}' if folder else ''}: {error.detail}"
        raise EnvironmentFault("target_busy", message, "commit or stash the work there, then land again") from None
    return True

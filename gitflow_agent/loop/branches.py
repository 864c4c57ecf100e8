"""A task's branch between machines. The ledger is shared by itself, but code only when somebody pushes it."""

from __future__ import annotations

from filelock import FileLock

from gitflow_agent.changes.judged import has_judged_change
from gitflow_agent.changes.measure import branch_head, target_tips
from gitflow_agent.git import worktrees
from gitflow_agent.git.operations import operation_on
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.transport import Transport
from gitflow_agent.git.worktree_links import WORKSPACE_PREFIX, default_work_tree
from gitflow_agent.ledger.screening import Screen
from gitflow_agent.ledger.sharing import try_exchange, try_fetch_branch
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.run import Run
from gitflow_agent.rules.errors import Drift, Overtaken, Refusal
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.tasks import drift

_SECONDS = 120


def publish(run: Run, ledger: Ledger, task: Task) -> bool:
    """Whether another machine could go on with the task. Pushes its branch, where the user has asked for that."""
    repository = ledger.repository
    head = branch_head(ledger, task)
    if ledger.remote is None or task.branch is None or head is None:
        return True
    elsewhere = [*target_tips(ledger, task), repository.resolve(f"refs/remotes/{ledger.remote}/{task.branch}")]
    if any(repository.is_ancestor(head, tip) for tip in elsewhere if tip):
        return True
    if not run.settings.push:
        return False
    try:
        _push(run, ledger, ledger.remote, task.branch)
    except Refusal as refusal:
        # A scanner may quote what it has found.
        cause = Screen(repository).masked(refusal.message)
        run.log.notice(f"{task.branch} is not pushed: {cause}\n{refusal.hint}", task.id)
        return False
    return True


def _push(run: Run, ledger: Ledger, remote: str, branch: str) -> None:
    # Our own hook syncs too, but what it had to tell would reach nobody.
    with run.sync_lock:
        for notice in try_exchange(ledger):
            run.log.notice(notice)
    seconds = _SECONDS if run.stop.is_set() else _SECONDS + run.limits.check_minutes * 60
    # Hooks are not written to run twice at once in one checkout.
    with FileLock(run.repository.private_dir / "loop" / "pushing"):
        Transport(_users_checkout(run), remote, seconds).push_branch(branch)


def _users_checkout(run: Run) -> Repository:
    """Git finds hooks such as husky's in the work tree that it runs in, so that must be none that agents write to."""
    folder = run.repository.root
    if folder.name.startswith(WORKSPACE_PREFIX) and default_work_tree(run.repository, folder.name).resolve() == folder:
        folder = next(iter(worktrees.checkouts(run.repository)))
    return Repository.discover(folder)


def catch_up(ledger: Ledger, task: Task, is_checked_out: bool) -> None:
    """Another machine may have worked on it since this one did. Refuses, unless the branch here has that work."""
    repository = ledger.repository
    head = branch_head(ledger, task)
    if ledger.remote is None or task.branch is None or head is None:
        return
    theirs = try_fetch_branch(ledger, task.branch)
    hint = f"have the newer work pushed, then merge it into {task.branch} here, or delete that branch here"
    if theirs and not repository.is_ancestor(theirs, head):
        if is_checked_out or operation_on(repository, task.branch) or not repository.is_ancestor(head, theirs):
            raise Overtaken("behind", f"{ledger.remote} has work on {task.branch} that the branch here lacks", hint)
        repository.move_ref(f"refs/heads/{task.branch}", theirs, head)
        head = theirs
    if task.change and task.position > ledger.state.work_position(task) and not _has_change(ledger, task, head):
        raise Overtaken("behind", f"{task.branch} here does not hold the change that was judged for {task.id}", hint)


def _has_change(ledger: Ledger, task: Task, head: CommitId) -> bool:
    try:
        return has_judged_change(ledger, task) and bool(drift.committed_change(ledger, task, head))
    except Drift:
        return False

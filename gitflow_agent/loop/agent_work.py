"""An agent's work in its work tree: clearing the way for it, judging it against the phase, and losing none of it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from gitflow_agent.changes.measure import branch_base, newest_base
from gitflow_agent.checkouts.excused import own_uncommitted
from gitflow_agent.git import files, staged_files, worktrees
from gitflow_agent.git.conflict_markers import with_conflict_markers
from gitflow_agent.git.diffs import changed_paths
from gitflow_agent.git.operations import begin_merge, is_merging, quit_rebase
from gitflow_agent.guard.commits import drift_of
from gitflow_agent.guard.derive import permit_for
from gitflow_agent.guard.permit import Denial
from gitflow_agent.loop.feedback import Feedback, keep_feedback, read_feedback
from gitflow_agent.loop.job import Job
from gitflow_agent.loop.run import Run
from gitflow_agent.loop.snapshots import set_aside, snapshot
from gitflow_agent.loop.workspaces import Workspace
from gitflow_agent.rules.errors import Drift, WorkFault
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import some
from gitflow_agent.rules.workflows import ENDED
from gitflow_agent.tasks import drift
from gitflow_agent.tasks.artifacts import edited_after_approval, materialise


def clear_the_way(job: Job, task: Task) -> None:
    """Sets aside drift that a person has since resumed past, and begins the merge that a conflict calls for."""
    workspace = job.workspace
    repository = workspace.repository
    feedback = read_feedback(repository, task.id)
    materialise(job.ledger, task)
    if denials := forbidden(workspace, task, list(own_uncommitted(repository))):
        paths = [denial.path for denial in denials]
        saved = set_aside(workspace, task.id, paths)
        job.run.log.notice(f"{some(paths)} may not change, and is set aside in {saved}")
    if feedback.must_merge and not is_merging(repository):
        begin_merge(repository, newest_base(job.ledger, task, workspace.head))
        work = "resolve the conflict markers" if files.conflicted(repository) else "make the checks pass"
        failure = f"{feedback.failure}\nThat branch is now merged in: {work}, keeping both sides' work"
        keep_feedback(repository, task.id, Feedback(failure))


@contextmanager
def watching_checkout(job: Job, task: Task) -> Iterator[None]:
    """Only a report: the person may be working there."""
    checkout = job.run.repository
    before = worktrees.uncommitted(checkout)
    try:
        yield
    finally:
        if paths := worktrees.differing(before, worktrees.uncommitted(checkout)):
            text = f"{some(paths)} changed in {checkout.root} while the agent ran; if that was not you, undo it"
            job.run.log.notice(text, task.id)


def judge_work(run: Run, workspace: Workspace, task: Task, began_at: CommitId | None) -> list[str]:
    """The paths to commit. Refuses with `drift`, after a snapshot. `began_at` is where forbidden commits go back to."""
    ledger = workspace.ledger
    repository = workspace.repository
    _return_to_branch(run, workspace, task)
    if edited := edited_after_approval(ledger, task):
        saved = snapshot(workspace, task.id)
        run.log.notice(f"{some(edited)} had been edited, and is restored; the edit is in {saved}")
        for path in edited:
            (workspace.path / path).unlink()
        materialise(ledger, task)
    if task.phase in ENDED or ledger.state.phase(task).edit != "scope":
        workspace.sweep()
    paths = list(own_uncommitted(repository))
    head = workspace.head
    try:
        if began_at and head != began_at and task.phase not in ENDED:
            _judge_commits(workspace, task, began_at, head)
        if denials := forbidden(workspace, task, paths):
            raise drift_of(denials)
    except Drift:
        run.log.notice(f"what the agent left is in {workspace.path}, and in {snapshot(workspace, task.id)}", task.id)
        if began_at and head != began_at:
            staged_files.reset_keeping_files(repository, began_at)
        raise
    return paths


def uncommit_protected(run: Run, workspace: Workspace, task: Task, began_at: CommitId | None) -> None:
    """For work that cannot be judged now. A later tick judges only its own commits, and what is uncommitted."""
    repository = workspace.repository
    _return_to_branch(run, workspace, task)
    if began_at is None or began_at == workspace.head:
        return
    permit = permit_for(workspace.ledger.state, task)
    paths = _own_commits_paths(workspace, task, began_at, workspace.head)
    if any(_if_copied(workspace, path) or permit.is_protected(path) for path in paths):
        run.log.notice(f"the agent's commits are undone, and its work is in {snapshot(workspace, task.id)}", task.id)
        staged_files.reset_keeping_files(repository, began_at)


def forbidden(workspace: Workspace, task: Task, paths: list[str]) -> list[Denial]:
    repository = workspace.repository
    permit = permit_for(workspace.ledger.state, task)
    if is_merging(repository):
        # What git merged by itself is staged, and is not the agent's doing.
        unstaged = files.unstaged(repository) - files.conflicted(repository)
        paths = [path for path in paths if path in unstaged]
    return [denial for path in paths if (denial := _if_copied(workspace, path) or permit.judge(path))]


def check_resolved(workspace: Workspace) -> None:
    if marked := with_conflict_markers(workspace.repository):
        raise WorkFault("conflict", f"there are still conflict markers in {some(marked)}", "resolve them")


def _judge_commits(workspace: Workspace, task: Task, began_at: CommitId, head: CommitId) -> None:
    """Stricter than `advance`, which leaves a protected path to a person's approval: no agent may touch its guard."""
    ledger = workspace.ledger
    drift.committed_change(ledger, task, head)
    permit = permit_for(ledger.state, task)
    paths = _own_commits_paths(workspace, task, began_at, head)
    judged = (_if_copied(workspace, path) or (permit.is_protected(path) and permit.judge(path)) for path in paths)
    if denials := [denial for denial in judged if denial]:
        raise drift_of(denials)


def _own_commits_paths(workspace: Workspace, task: Task, began_at: CommitId, head: CommitId) -> list[str]:
    """Those that the tick's commits have changed, less what a merge has brought from the target."""
    repository = workspace.repository
    base = branch_base(workspace.ledger, task, head)
    own = set(changed_paths(repository, repository.tree(base), repository.tree(head)))
    return [path for path in changed_paths(repository, repository.tree(began_at), repository.tree(head)) if path in own]


def _return_to_branch(run: Run, workspace: Workspace, task: Task) -> None:
    """Commits made on no branch, or on another, become uncommitted work if they build on the task's."""
    repository = workspace.repository
    repository.reread()
    if repository.branch == task.branch or task.branch is None:
        return
    saved = snapshot(workspace, task.id)
    run.log.notice(f"the agent left the branch {task.branch}; what it had is in {saved}", task.id)
    tip = repository.commit(f"refs/heads/{task.branch}")
    builds_on_it = repository.is_ancestor(tip, repository.commit("HEAD"))
    quit_rebase(repository)
    worktrees.point_head_at_branch(repository, task.branch)
    if builds_on_it:
        staged_files.reset_keeping_files(repository, tip)
    else:
        staged_files.reset_discarding_files(repository, tip)
        raise Drift(f"the agent left the branch {task.branch}")


def _if_copied(workspace: Workspace, path: str) -> Denial | None:
    is_copied = any(f"{path}/".startswith(f"{copied}/") for copied in workspace.journal.copied)
    return Denial(path, "it was copied in, and is never committed", "") if is_copied else None

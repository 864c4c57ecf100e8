"""What an agent left in its work tree: judging it against the phase, and losing none of it."""

from __future__ import annotations

import re

from gitflow_agent.checkouts.excused import own_uncommitted
from gitflow_agent.git.diffs import changed_paths
from gitflow_agent.git.repository import Repository
from gitflow_agent.guard.commits import drift_of
from gitflow_agent.guard.derive import permit_for
from gitflow_agent.guard.permit import Denial
from gitflow_agent.loop.run import Run
from gitflow_agent.loop.snapshots import listed_files, snapshot
from gitflow_agent.loop.workspaces import Workspace
from gitflow_agent.rules.errors import Drift, WorkFault
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import some
from gitflow_agent.rules.workflows import ENDED
from gitflow_agent.system.files import read_if_present
from gitflow_agent.tasks import drift
from gitflow_agent.tasks.artifacts import edited_after_approval, materialise

_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)


def judge_work(run: Run, workspace: Workspace, task: Task, began_at: CommitId | None) -> list[str]:
    """The paths to commit. Refuses with `drift`, after a snapshot. `began_at` is where forbidden commits go back to."""
    ledger, repository = workspace.ledger, workspace.repository
    _return_to_branch(run, workspace, task)
    if edited := edited_after_approval(ledger, task):
        run.notice(f"{some(edited)} had been edited, and is restored; the edit is in {snapshot(workspace, task.id)}")
        for path in edited:
            (workspace.path / path).unlink()
        materialise(ledger, task)
    if task.phase in ENDED or ledger.state.phase(task).edit != "scope":
        workspace.sweep()
    paths, head = list(own_uncommitted(repository)), workspace.head
    try:
        if began_at and head != began_at and task.phase not in ENDED:
            _judge_commits(workspace, task, began_at, head)
        if denials := forbidden(workspace, task, paths):
            raise drift_of(denials)
    except Drift:
        run.notice(f"what the agent left is in {workspace.path}, and in {snapshot(workspace, task.id)}", task.id)
        if began_at and head != began_at:
            repository.run("reset", "--quiet", began_at, "--", shielded=True)
        raise
    return paths


def forbidden(workspace: Workspace, task: Task, paths: list[str]) -> list[Denial]:
    repository, permit = workspace.repository, permit_for(workspace.ledger.state, task)
    if is_merging(repository):
        # What git merged by itself is staged, and is not the agent's doing.
        unstaged = listed_files(repository, "--modified", "--deleted", "--others") - conflicted(repository)
        paths = [path for path in paths if path in unstaged]
    return [denial for path in paths if (denial := _if_copied(workspace, path) or permit.judge(path))]


def is_merging(repository: Repository) -> bool:
    return (repository.git_dir / "MERGE_HEAD").exists()


def conflicted(repository: Repository) -> set[str]:
    return {entry.partition("\t")[2] for entry in listed_files(repository, "--unmerged")}


def check_resolved(workspace: Workspace) -> None:
    paths = conflicted(workspace.repository) if is_merging(workspace.repository) else ()
    if marked := sorted(path for path in paths if _MARKER.search(read_if_present(workspace.path / path) or b"")):
        raise WorkFault("conflict", f"there are still conflict markers in {some(marked)}", "resolve them")


def _judge_commits(workspace: Workspace, task: Task, began_at: CommitId, head: CommitId) -> None:
    """Stricter than `advance`, which leaves a protected path to a person's approval: no agent may touch its guard."""
    ledger, repository = workspace.ledger, workspace.repository
    change, permit = drift.committed_change(ledger, task, head), permit_for(ledger.state, task)
    own = set(changed_paths(repository, change["base"], change["result"])) if change else set()
    paths = [
        path for path in changed_paths(repository, repository.tree(began_at), repository.tree(head)) if path in own
    ]
    judged = (_if_copied(workspace, path) or (permit.is_protected(path) and permit.judge(path)) for path in paths)
    if denials := [denial for denial in judged if denial]:
        raise drift_of(denials)


def _return_to_branch(run: Run, workspace: Workspace, task: Task) -> None:
    """Commits made on no branch, or on another, become uncommitted work if they build on the task's."""
    repository = workspace.repository
    repository.reread()
    if repository.branch == task.branch or task.branch is None:
        return
    ref, saved = f"refs/heads/{task.branch}", snapshot(workspace, task.id)
    run.notice(f"the agent left the branch {task.branch}; what it had is in {saved}", task.id)
    builds_on_it = repository.is_ancestor(repository.commit(ref), repository.commit("HEAD"))
    repository.attempt("rebase", "--quit")
    repository.run("symbolic-ref", "HEAD", ref)
    repository.run("reset", "--quiet", "--mixed" if builds_on_it else "--hard", shielded=True)
    repository.reread()
    if not builds_on_it:
        raise Drift(f"the agent left the branch {task.branch}")


def _if_copied(workspace: Workspace, path: str) -> Denial | None:
    is_copied = any(f"{path}/".startswith(f"{copied}/") for copied in workspace.notes.get("copied", []))
    return Denial(path, "it was copied in, and is never committed", "") if is_copied else None

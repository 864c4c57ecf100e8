"""What to do about a task that does not go together with its target."""

from __future__ import annotations

import shlex

from gitflow_agent.changes.free_paths import FreePaths
from gitflow_agent.changes.judged import reopening
from gitflow_agent.changes.measure import branch_head
from gitflow_agent.changes.stacked import has_to_follow
from gitflow_agent.git import history, worktrees
from gitflow_agent.git.merges import Merge
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import some


def conflict(ledger: Ledger, task: Task, merged: Merge) -> WorkFault:
    message = f"{task.id} conflicts with {ledger.state.target(task)} in {some(merged.conflicts)}"
    if FreePaths(ledger).has_all_conflicts(merged) and task.branch:
        hint = (
            f"run {_merging(ledger, task)}, resolve that and commit, then run `git automaton land {task.id}`."
            " Only free paths conflict, so its reviews and approvals stand"
        )
    else:
        hint = mending(ledger, task, "resolve that")
    return WorkFault("conflict", message, hint, mending="")


def mending(ledger: Ledger, task: Task, work: str) -> str:
    """The way on where the change itself has to change, by `work`."""
    if task.closed:
        source = task.branch if branch_head(ledger, task) else (task.landing or "")[:12]
        new = shlex.join(["git", "automaton", "new", "--start", "--", task.approved_title])
        return f"run `{new}`; once that task may change code, run `git merge {source}` and {work}"
    is_past_its_work = task.position > ledger.state.work_position(task)
    first = f"{reopening(task)}, then " if is_past_its_work else ""
    if has_to_follow(ledger.state, task):
        # A merge of the target would keep on the branch what has since been taken out of the tasks below it.
        return f"run {first}`git automaton run {task.id}`, which brings it up to date with what it is built on"
    return f"run {first}{_merging(ledger, task)}; {work} and commit, then run `git automaton advance {task.id}`"


def _merging(ledger: Ledger, task: Task) -> str:
    """The commands that merge the target into the task's branch, from where the user is."""
    repository = ledger.repository
    branch = task.branch or ""
    target = ledger.state.target(task) or ""
    local = repository.resolve(f"refs/heads/{target}")
    at_remote = f"{ledger.remote or 'origin'}/{target}"
    fetched = repository.resolve(f"refs/remotes/{at_remote}")
    if local is None or (fetched and fetched != local and repository.is_ancestor(local, fetched)):
        target = at_remote
    merge = ["merge", "--no-edit", target]
    if repository.branch == branch:
        return f"`{shlex.join(['git', *merge])}`"
    if folder := worktrees.checkout_of(repository, branch):
        return f"`{shlex.join(['git', '-C', str(folder), *merge])}`"
    # Landing may have tidied the branch away.
    is_gone = not history.branch_tips(repository, branch)
    last = task.landing or task.clues.get("head")
    switch = ["--create", branch, last[:12]] if is_gone and last else [branch]
    return f"`{shlex.join(['git', 'switch', *switch])}` and `{shlex.join(['git', *merge])}`"

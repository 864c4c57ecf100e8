"""Which tasks some commits belong to, by their own word. It finds candidates and words refusals, and grants nothing."""

from __future__ import annotations

import re

from gitflow_agent.changes.judged import has_judged_change
from gitflow_agent.changes.measure import judged_tree
from gitflow_agent.git import history
from gitflow_agent.git.diffs import changed_paths
from gitflow_agent.git.repository import Repository
from gitflow_agent.guard.commits import TASK_TRAILER
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.ids import CommitId, TaskId
from gitflow_agent.rules.state import Change, Task
from gitflow_agent.rules.task_rules import TASK_ID

_BRANCH_COMMITS = 500
# Anywhere in the message: a squash indents the trailers of its commits, or leaves them in the middle.
_NAMED_TASK = re.compile(rf"^[ \t*]*{TASK_TRAILER}: *({TASK_ID})\s*$".encode(), re.MULTILINE)


def tasks_named_by(repository: Repository, commit: CommitId) -> list[TaskId]:
    """Only a claim."""
    return list(
        dict.fromkeys(TaskId(name.decode()) for name in _NAMED_TASK.findall(history.message_of(repository, commit)))
    )


def named_tasks(ledger: Ledger, old: CommitId, new: CommitId) -> list[Task]:
    """By their trailers, or by a branch that is at `new`."""
    repository, state = ledger.repository, ledger.state
    names = history.trailer_values(repository, TASK_TRAILER, new, old)
    tasks = [state.record(f"task/{name}") for name in names if name.isascii()]
    for ref in repository.refs(f"--points-at={new}", "refs/heads", "refs/remotes"):
        branch = ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1]
        tasks.append(state.task_on(branch.encode(errors="replace").decode()))
    return list({task.id: task for task in tasks if task}.values())


def carries(ledger: Ledger, task: Task, change: Change, head: CommitId) -> bool:
    """Whether a change that ends at `head` takes the task's place: it is the task's branch, or builds on its work."""
    repository = ledger.repository
    is_its_branch = task.branch is not None and head in history.branch_tips(repository, task.branch)
    if task.change is None or not has_judged_change(ledger, task):
        return is_its_branch and task.id in tasks_named_by(repository, head)
    paths = set(changed_paths(repository, task.change["base"], task.change["result"]))
    if paths.isdisjoint(changed_paths(repository, change["base"], change["result"])):
        return False
    return is_its_branch or has_judged_commit(ledger, task, head)


def has_judged_commit(ledger: Ledger, task: Task, head: CommitId) -> bool:
    if task.change is None or not has_judged_change(ledger, task):
        return False
    commits = history.commits_after(ledger.repository, head, [task.change["commit"]], _BRANCH_COMMITS)
    return judged_tree(ledger.repository, task.change) in {commit.tree for commit in commits}

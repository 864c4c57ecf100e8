"""Which tasks some commits belong to, by their own word. It finds candidates and words refusals, and grants nothing."""

from __future__ import annotations

import re

from gitflow_agent.changes.judged import has_judged_change
from gitflow_agent.changes.measure import judged_tree
from gitflow_agent.changes.resolutions import holds_change
from gitflow_agent.git import history
from gitflow_agent.git.branches import Branch
from gitflow_agent.git.diffs import changed_paths
from gitflow_agent.git.repository import Repository
from gitflow_agent.guard.commits import TASK_TRAILER
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.ids import CommitId, TaskId
from gitflow_agent.rules.state import Change, Task
from gitflow_agent.rules.task_rules import TASK_ID

_BRANCH_COMMITS = 500
_REBASED_COMMITS = 20
# Anywhere in the message: a squash indents the trailers of its commits, or leaves them in the middle.
_NAMED_TASK = re.compile(rf"^[ \t*]*{TASK_TRAILER}: *({TASK_ID})\s*$".encode(), re.MULTILINE)


def tasks_named_by(repository: Repository, commit: CommitId) -> list[TaskId]:
    """Only a claim."""
    return list(
        dict.fromkeys(TaskId(name.decode()) for name in _NAMED_TASK.findall(history.message_of(repository, commit)))
    )


def named_tasks(ledger: Ledger, old: CommitId, new: CommitId) -> list[Task]:
    """By their trailers, or by a branch that is at `new`."""
    repository = ledger.repository
    state = ledger.state
    names = history.trailer_values(repository, TASK_TRAILER, new, old)
    tasks = [state.find_task(name) for name in names]
    for ref in repository.refs(f"--points-at={new}", "refs/heads", "refs/remotes"):
        tasks.append(state.task_on(Branch(ref).name.encode(errors="replace").decode()))
    return list({task.id: task for task in tasks if task}.values())


def carries(ledger: Ledger, task: Task, change: Change, head: CommitId) -> bool:
    """Whether a change that ends at `head` can take the task's place, should a person approve it as that."""
    repository = ledger.repository
    is_its_branch = task.branch is not None and head in history.branch_tips(repository, task.branch)[:1]
    if task.change is None:
        return is_its_branch and task.id in tasks_named_by(repository, head)
    judged = task.clues.get("head")
    is_earlier = judged is not None and repository.is_ancestor(head, judged)
    # Without the judged change, nothing shows that this copy of the branch is not an earlier state of it.
    if is_its_branch and not is_earlier and has_judged_change(ledger, task):
        return _begins_before_its_work(ledger, task, change) and _touches_its_files(ledger, task, change)
    return builds_on(ledger, task, change, head)


def builds_on(ledger: Ledger, task: Task, whole: Change, head: CommitId) -> bool:
    """Whether the change `whole`, which ends at `head`, has all of the task's judged work, as it was or rebased."""
    repository = ledger.repository
    change = task.change
    if change is None or not _begins_before_its_work(ledger, task, whole):
        return False
    base = repository.tree(whole["commit"])
    trees = [commit.tree for commit in history.commits_after(repository, head, [whole["commit"]], _BRANCH_COMMITS)]
    is_as_judged = has_judged_change(ledger, task) and judged_tree(repository, change) in trees
    is_there = is_as_judged or any(holds_change(ledger, change, base, tree) for tree in trees[:_REBASED_COMMITS])
    return is_there and _touches_its_files(ledger, task, whole)


def _begins_before_its_work(ledger: Ledger, task: Task, other: Change) -> bool:
    """False for a change that is measured from one of the task's own commits."""
    repository = ledger.repository
    earlier = history.branch_tips(repository, ledger.state.final_target(task))
    if target := task.parent and ledger.state.target(task):
        earlier += history.branch_tips(repository, target)
    if task.change:
        earlier.insert(0, task.change["commit"])
    return any(repository.is_ancestor(other["commit"], commit) for commit in earlier)


def _touches_its_files(ledger: Ledger, task: Task, other: Change) -> bool:
    repository = ledger.repository
    change = task.change
    paths = set(changed_paths(repository, change["base"], change["result"])) if change else set()
    return not paths.isdisjoint(changed_paths(repository, other["base"], other["result"]))

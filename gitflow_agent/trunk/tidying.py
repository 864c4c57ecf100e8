"""Removing a landed task's branch and work tree, where nothing is lost by it."""

from __future__ import annotations

import filecmp
import shlex
from collections.abc import Iterator
from pathlib import Path

from gitflow_agent.changes.measure import branch_base, branch_head
from gitflow_agent.changes.resolutions import holds_change
from gitflow_agent.git import history, removal, worktrees
from gitflow_agent.git.merges import Merge, merge_commits
from gitflow_agent.git.operations import operation_on
from gitflow_agent.git.placeholders import is_placeholder
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.status import ENVIRONMENT_MARK, ENVIRONMENT_PARTS
from gitflow_agent.git.worktree_links import default_work_tree
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import ARTIFACT_FOLDER, Task

# Programs make these again by themselves.
_REMADE_NAMES = ("__pycache__", "node_modules", ".DS_Store", ".coverage", ".tox", ".nox", ".eslintcache")
_REMADE_SUFFIXES = (".pyc", ".egg-info", ".tsbuildinfo")
_CACHE_MARK = "CACHEDIR.TAG"


def tidy(ledger: Ledger, task: Task, landing: CommitId | None) -> list[str]:
    """Returns what to tell: what is gone, or why it stays. The task has landed either way, so this never refuses."""
    head = branch_head(ledger, task)
    if task.branch is None or head is None or landing is None:
        return []
    repository = ledger.repository
    told = []
    try:
        if reason := _why_branch_stays(ledger, task, head, landing):
            return [f"{task.branch} stays: {reason}"]
        if folder := worktrees.checkout_of(repository, task.branch):
            if reason := _why_work_tree_stays(repository, task, folder):
                return [f"{task.branch} and its work tree {folder} stay: {reason}"]
            worktrees.remove_worktree(repository, folder)
            told.append(f"removed the work tree {folder}")
        if other := removal.work_tree_on(repository, task.branch):
            return [*told, f"{task.branch} stays: git says that the work tree {other} has it"]
        removal.delete_branch(repository, task.branch, head)
    except (Refusal, OSError) as error:
        return [*told, f"{task.branch} stays: {error}"]
    return [*told, f"deleted the branch {task.branch} (it was at {head[:12]})"]


def _why_branch_stays(ledger: Ledger, task: Task, head: CommitId, landing: CommitId) -> str | None:
    repository = ledger.repository
    branch = task.branch or ""
    target = ledger.state.target(task) or ""
    holder = ledger.state.task_on(branch)
    if holder and not holder.closed:
        return f"{holder.id} is on it now"
    if not any(repository.is_ancestor(landing, tip) for tip in history.branch_tips(repository, target)):
        return f"{target} does not have its landing here"
    if not _has_all_landed(ledger, task, head, landing):
        return "it holds work that has not landed"
    if not branch.endswith(task.id):
        return f"it was not made for this task; `{shlex.join(['git', 'branch', '-D', branch])}` deletes it"
    if operation := operation_on(repository, branch):
        return f"it is in the middle of `git {operation.name}`"
    if removal.has_stash(repository, branch):
        return "a stash was made on it"
    return None


def _has_all_landed(ledger: Ledger, task: Task, head: CommitId, landing: CommitId) -> bool:
    repository = ledger.repository
    tree = repository.tree(head)
    if repository.is_ancestor(head, landing) or tree == repository.tree(landing):
        return True
    if task.stack and task.change:
        # After a squash of the tasks below, git's own merge base lies under those too.
        return holds_change(ledger, task.change, repository.tree(branch_base(ledger, task, head)), tree)
    if head != task.clues.get("head") and merge_commits(repository, landing, head) != Merge(
        repository.tree(landing), []
    ):
        return False
    # After a squash or a rebase, that merge does not show a later commit which takes back part of the change.
    judged = task.clues.get("head")
    if judged and repository.find_tree(judged) and repository.is_ancestor(head, judged):
        return True
    base = history.merge_base(repository, landing, head)
    return bool(base and task.change and holds_change(ledger, task.change, repository.tree(base), tree))


def _why_work_tree_stays(repository: Repository, task: Task, folder: Path) -> str | None:
    from gitflow_agent.checkouts.excused import OURS, excused
    from gitflow_agent.git.unattended import Hookless
    from gitflow_agent.rules.text import some
    from gitflow_agent.system.working_folders import is_in_use

    again = f"`git automaton land {task.id}`"
    if folder.resolve() != default_work_tree(repository, task.id).resolve():
        return f"that work tree was not made for this task; once it has left the branch, {again} deletes that"
    if repository.project and folder.resolve() == repository.project.resolve():
        return f"you are in it; {again} in another work tree removes both"
    if is_in_use(folder):
        return f"a program may be running in it; after that, {again} removes both"
    checkout = Hookless.discover(folder)
    if removal.is_locked(checkout):
        return "it is locked"
    if removal.has_submodules(checkout):
        return "it has submodules"
    main, *linked = worktrees.checkouts(repository)
    if nested := next((each for each in linked if folder in each.parents), None):
        return f"the work tree {nested} is in it; once that is gone, {again} removes both"
    written = map(Path, [f"{ARTIFACT_FOLDER}/.gitignore", *excused(checkout, OURS)])
    ours = [path for path in written if path.name == ".gitignore"]
    own = (path for entry in removal.others(checkout) for path in _only_here(folder, entry, main) if path not in ours)
    if paths := removal.changed_tracked(checkout) or [path.as_posix() for path, _ in zip(own, range(5), strict=False)]:
        return f"only it has {some(paths)}; once that is saved or deleted, {again} removes both"
    return None


def _only_here(root: Path, entry: Path, main: Path) -> Iterator[Path]:
    """Files at or under `entry` that neither the ledger nor the main work tree has, and that nothing makes again."""
    from gitflow_agent.tasks.artifacts import unsaved_drafts

    path = root / entry
    if path.is_symlink() or entry.name in _REMADE_NAMES or entry.suffix in _REMADE_SUFFIXES:
        return
    if not path.is_dir():
        copy = main / entry
        is_copy = main != root and copy.is_file() and not copy.resolve().is_relative_to(root.resolve())
        if not is_placeholder(str(root), entry.as_posix()) and not (is_copy and filecmp.cmp(path, copy, shallow=False)):
            yield entry
    elif entry.parent == Path(ARTIFACT_FOLDER):
        yield from (entry / name for name in unsaved_drafts(path))
        yield from (entry / each.name for each in path.iterdir() if each.is_dir())
    elif (path / ENVIRONMENT_MARK).exists():
        for child in path.iterdir():
            if child.name not in ENVIRONMENT_PARTS:
                yield from _only_here(root, entry / child.name, main)
    elif not (path / _CACHE_MARK).exists():
        for child in path.iterdir():
            yield from _only_here(root, entry / child.name, main)

"""Changes: measuring one, and recognising it in another shape."""

from __future__ import annotations

from gitflow_agent.git import history
from gitflow_agent.git.diffs import changed_files
from gitflow_agent.git.lines import Tallies
from gitflow_agent.git.merges import Merge, apply_changes, may_meet_a_rename, merge_trees, narrow, with_old_versions
from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.pins import has_trees
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import EXIT_USAGE, EnvironmentFault, Refusal
from gitflow_agent.rules.ids import CommitId, TreeId
from gitflow_agent.rules.state import Change, Clues, Task


class NoTarget(EnvironmentFault):
    """The branch that one task lands on is not here. Other tasks can still be worked on."""


def change_between(repository: Repository, base_commit: CommitId, tree: TreeId) -> Change | None:
    """None where nothing differs."""
    base, result = narrow(repository, repository.tree(base_commit), tree)
    return None if base == result else Change(base=base, result=result, commit=base_commit)


def clues_to(repository: Repository, change: Change, head: CommitId | None) -> Clues:
    clues = Clues(tally=Tallies(repository).of(changed_files(repository, change["base"], change["result"])))
    if head:
        clues["head"] = head
    return clues


def origin_tree(repository: Repository, change: Change) -> TreeId | None:
    """The whole tree that the change was measured from, if this clone has it."""
    return repository.find_tree(change["commit"])


def judged_tree(repository: Repository, change: Change) -> TreeId | None:
    """The whole tree that was judged. A worker names the change's commit, so it is checked."""
    if origin := origin_tree(repository, change):
        tree = apply_changes(repository, changed_files(repository, change["base"], change["result"]), origin).tree
        if narrow(repository, origin, tree) == (change["base"], change["result"]):
            return tree
    return None


def replay_change(repository: Repository, change: Change | None, onto: TreeId) -> Merge:
    """What git gives when it merges the change into the tree `onto`."""
    if change is None:
        return Merge(onto, [])
    files = changed_files(repository, change["base"], change["result"])
    merged = apply_changes(repository, files, onto)
    if not merged.conflicts and not may_meet_a_rename(repository, files, onto):
        return merged
    origin = origin_tree(repository, change)
    judged = judged_tree(repository, change)
    if origin and judged:
        return merge_trees(repository, origin, onto, judged)
    # Without the whole base, git cannot see what was renamed since. It still merges the lines.
    stand_in = with_old_versions(repository, files, onto)
    return merge_trees(repository, stand_in, onto, apply_changes(repository, files, stand_in).tree)


def is_same_change(repository: Repository, change: Change, before: TreeId, after: TreeId) -> bool:
    """True after a reword, a squash, a clean rebase or a merge from the trunk, and after nothing else."""
    is_known = has_trees(repository, change) or rebuild_from_difference(repository, change, before, after)
    return is_known and before != after and replay_change(repository, change, before) == Merge(after, [])


def rebuild_from_difference(
    repository: Repository, change: Change, before: TreeId, after: TreeId, origin: TreeId | None = None
) -> bool:
    """Whether the difference, merged back onto the change's own base, gives the very trees that the ledger names.

    If so this clone has them, in memory. `origin` is a guess at that base, for when its commit is not here.
    """
    signed = change["base"], change["result"]
    if narrow(repository, before, after) == signed:
        return True
    origin = origin or origin_tree(repository, change)
    if origin is None or origin == before:
        return False
    return narrow(repository, origin, merge_trees(repository, before, origin, after).tree) == signed


def rebuild_from_tree(repository: Repository, change: Change, tree: TreeId) -> bool:
    """Whether `tree` is the one that was judged. If so this clone has the change's trees, in memory."""
    origin = origin_tree(repository, change)
    return origin is not None and narrow(repository, origin, tree) == (change["base"], change["result"])


def is_at_hand(repository: Repository, change: Change, clues: Clues) -> bool:
    """Whether this clone has the change's trees, or the judged commit to make them from."""
    if has_trees(repository, change):
        return True
    judged = repository.find_tree(clues["head"]) if "head" in clues else None
    return judged is not None and rebuild_from_tree(repository, change, judged)


def branch_head(ledger: Ledger, task: Task) -> CommitId | None:
    """The tip of the task's branch in this clone. Under jj that is the end of what was built on its bookmark."""
    if task.branch and ledger.repository.location.is_jj:
        from gitflow_agent.ledger.held_tasks import tip_under_jj

        if tip := tip_under_jj(ledger.state, ledger.repository, task):
            return tip
    return ledger.repository.resolve(f"refs/heads/{task.branch}") if task.branch else None


def target_tips(ledger: Ledger, task: Task) -> list[CommitId]:
    target = ledger.state.target(task)
    tips = history.branch_tips(ledger.repository, target) if target else []
    if not tips:
        hint = f"run `git automaton start {task.parent}`" if task.parent else "fetch or create that branch"
        raise NoTarget(
            "no_target", f"the branch that {task.id} lands on, {target or 'its parent’s'}, is not here", hint
        )
    return tips


def newest_target(ledger: Ledger, task: Task) -> CommitId:
    return history.newest_of(ledger.repository, target_tips(ledger, task))


def target_base(ledger: Ledger, task: Task, head: CommitId) -> CommitId:
    """The latest commit that `head` shares with the task's target, here or at a remote."""
    base = history.merge_base(ledger.repository, head, *target_tips(ledger, task))
    if base is None:
        message = f"{task.id} shares no history with the branch that it lands on"
        raise EnvironmentFault("missing_history", message, "run `git fetch --unshallow`, or rebase it onto that branch")
    return base


def branch_base(ledger: Ledger, task: Task, head: CommitId) -> CommitId:
    """Where the task's own change begins: on its target, or on the tasks that it is built on."""
    base = target_base(ledger, task, head)
    if task.stack:
        from gitflow_agent.changes.stacked import base_over_stack

        return base_over_stack(ledger, task, head, base)
    return base


def newest_base(ledger: Ledger, task: Task, head: CommitId) -> CommitId:
    """What to merge into the branch: the first that it lacks of what it is built on, its target, and the remote's."""
    repository = ledger.repository
    here = target_tips(ledger, task)[0]
    wanted = [here, newest_target(ledger, task)]
    has_landed = task.stacked_on and all(ledger.state.task(each).closed for each in task.stacked_on)
    if task.stack and not has_landed and repository.find_tree(task.stack["commit"]):
        wanted.insert(0, task.stack["commit"])
    return next((commit for commit in wanted if not repository.is_ancestor(commit, head)), here)


def work_base(ledger: Ledger, task: Task) -> CommitId:
    """What the work tree's files are measured from. A merge that is under way has brought its commits in already."""
    repository = ledger.repository
    return branch_base(ledger, task, repository.resolve("MERGE_HEAD") or repository.commit("HEAD"))


def parse_range(ledger: Ledger, text: str, onto: str = "") -> tuple[CommitId, CommitId]:
    """`A..B` as two commits. A lone `B` is measured from `onto` or the trunk: the remote's, or else this one."""
    repository = ledger.repository
    trunk = onto or ledger.policy.trunk
    old, dots, new = text.replace("...", "..").partition("..")
    if ".." in new or not text:
        raise Refusal("usage", f"`{text}` is not a range", "write it like main..HEAD", EXIT_USAGE)
    if dots:
        return repository.commit(old or "HEAD"), repository.commit(new or "HEAD")
    published = repository.resolve(f"refs/remotes/{ledger.remote or 'origin'}/{trunk}")
    return published or repository.commit(trunk), repository.commit(old)

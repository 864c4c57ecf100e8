"""Three-way merges, with the result that git gives: renames count, and attributes and merge drivers do not.

Where the two sides keep out of each other's way only the changed paths are visited, so the cost follows the change and
not the repository. Anything else is left to git. Results stay in memory until the repository's objects are flushed.
"""

from __future__ import annotations

import os

from gitflow_agent.git.diffs import FileChange, changed_files
from gitflow_agent.git.history import merge_bases, scratch_commit
from gitflow_agent.git.merge_tree import Merge as Merge
from gitflow_agent.git.merge_tree import merge_commits_with_git, merge_with_git
from gitflow_agent.git.repository import GitFailed, Repository
from gitflow_agent.git.trees import SUBMODULE, TreeEditor, is_folder
from gitflow_agent.rules.ids import CommitId, TreeId


def merge_trees(repository: Repository, base: TreeId, ours: TreeId, theirs: TreeId) -> Merge:
    changes = changed_files(repository, base, theirs)
    merged = apply_changes(repository, changes, ours)
    if base == ours or not (merged.conflicts or may_meet_a_rename(repository, changes, ours)):
        return merged
    try:
        return merge_with_git(repository, base, ours, theirs)
    except GitFailed:
        _fetch_blobs(repository, [*changes, *changed_files(repository, base, ours)])
        return merge_with_git(repository, base, ours, theirs)


def merge_commits(repository: Repository, ours: CommitId, theirs: CommitId) -> Merge | None:
    """None if they share no history here."""
    bases = merge_bases(repository, ours, theirs)
    if not bases:
        return None
    if bases == [ours]:
        return Merge(repository.tree(theirs), [])
    if len(bases) > 1:
        return merge_commits_with_git(repository, ours, theirs)
    return merge_trees(repository, repository.tree(bases[0]), repository.tree(ours), repository.tree(theirs))


def automatic_merge(repository: Repository, head: CommitId, others: list[CommitId]) -> Merge:
    """What `git merge` makes of them in this repository, with its attributes and drivers."""
    options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
    conflicts: list[str] = []
    for other in others:
        tree, *conflicted = os.fsdecode(repository.attempt("merge-tree", *options, head, other).stdout).split("\0")
        conflicts += filter(None, conflicted)
        head = scratch_commit(repository, TreeId(tree), [head, other])
    return Merge(repository.tree(head), conflicts)


def apply_changes(repository: Repository, changes: list[FileChange], onto: TreeId | None) -> Merge:
    """Path by path, merging no lines: a file that `onto` has in a version of its own is a conflict."""
    editor = TreeEditor(repository.objects, onto)
    conflicts = []
    # Deletions go first, so that a file can take the place of a folder and the other way round.
    for deleting in (True, False):
        for path, old, new in (change for change in changes if (change.new is None) == deleting):
            ours = editor.get(path)
            if ours == old:
                editor.put(path, new)
            # A file that both sides lack may have been renamed by one of them.
            elif ours != new or new is None:
                conflicts.append(path)
        tree = editor.write(repository.objects.add)
    return Merge(tree, sorted(conflicts))


def may_meet_a_rename(repository: Repository, changes: list[FileChange], onto: TreeId) -> bool:
    """Whether one side may have added a file to a folder that the other has renamed."""
    added = [change.path for change in changes if change.old is None]
    if added and any(change.new is None for change in changes):
        return True
    there = TreeEditor(repository.objects, onto)
    folders = {path.rpartition("/")[0] for path in added} - {""}
    return not all((entry := there.get(folder)) and is_folder(entry) for folder in folders)


def with_old_versions(repository: Repository, changes: list[FileChange], tree: TreeId) -> TreeId:
    """`tree`, with the changed files as they were before."""
    editor = TreeEditor(repository.objects, tree)
    for deleting in (True, False):
        for path, old, _ in (change for change in changes if (change.old is None) == deleting):
            if old or ((entry := editor.get(path)) and entry[0] and not is_folder(entry)):
                editor.put(path, old)
        tree = editor.write(repository.objects.add)
    return tree


def narrow(repository: Repository, base: TreeId, result: TreeId) -> tuple[TreeId, TreeId]:
    """Both trees, cut down to the files in which they differ."""
    changes = changed_files(repository, base, result)
    before = [FileChange(change.path, None, change.old) for change in changes if change.old]
    after = [FileChange(change.path, None, change.new) for change in changes if change.new]
    return apply_changes(repository, before, None).tree, apply_changes(repository, after, None).tree


def _fetch_blobs(repository: Repository, changes: list[FileChange]) -> None:
    """A partial clone gets a blob when it is read, which the scratch repository cannot do."""
    for entry in (entry for change in changes for entry in (change.old, change.new)):
        if entry and entry[0] != SUBMODULE:
            repository.objects.read(entry[1].hex(), 0)


def fast_forward(checkout: Repository, commit: CommitId) -> None:
    """Whatever the user's config says about merges, it overwrites and stashes nothing."""
    options = (
        "--quiet",
        "--ff-only",
        "--no-squash",
        "--no-overwrite-ignore",
        "--no-autostash",
        "--no-verify-signatures",
    )
    checkout.write_durably("merge", *options, commit)

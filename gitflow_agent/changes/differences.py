"""What is new in a change, beside what has been signed before. Only trees decide what a person need not read again."""

from __future__ import annotations

from typing import NamedTuple

from gitflow_agent.changes.free_paths import FreePaths
from gitflow_agent.changes.measure import rebuild_from_difference, replay_change
from gitflow_agent.changes.originals import Brought, merged_stretches, picked_changes
from gitflow_agent.git import history
from gitflow_agent.git.diffs import FileChange, changed_files, patch
from gitflow_agent.git.merges import Merge, merge_trees
from gitflow_agent.ledger.guarded_branches import guarded_commits
from gitflow_agent.ledger.pins import has_trees
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.ids import CommitId, TreeId
from gitflow_agent.rules.state import Change

_COMMITS_TRIED = 50


class Repetition(NamedTuple):
    brought: list[Brought]
    """The signed changes that are merged or picked."""
    remaining: list[FileChange]
    """From the base with those on it, to the head. The old side of a conflict has git's markers."""
    conflicts: list[str]


def difference_since(ledger: Ledger, earlier: Change, base: CommitId, head: CommitId) -> list[FileChange] | None:
    """From `base` with the earlier change on it, to `head`. None if that change cannot be made here."""
    repository = ledger.repository
    before = repository.tree(base)
    if not has_trees(repository, earlier):
        own = history.commits_after(repository, head, [base], _COMMITS_TRIED)
        if not any(rebuild_from_difference(repository, earlier, before, each.tree) for each in own):
            return None
    expected = _with_change(ledger, earlier, Merge(before, []), base)
    return _remaining(ledger, expected, before, repository.tree(head)) if expected else None


def repetition_in(
    ledger: Ledger, base: CommitId, head: CommitId, onto: str = "", tree: TreeId | None = None
) -> Repetition | None:
    """What the range merges or picks of that which has landed on other guarded branches than `onto`. None if nothing.

    `onto` is by default the trunk. `tree` stands for that of `head`, where the last commit is still to be made.
    """
    if not ledger.policy.guarded:
        return None
    repository = ledger.repository
    onto = onto or ledger.policy.trunk
    before = repository.tree(base)
    after = tree or repository.tree(head)
    expected = Merge(before, [])
    brought: list[Brought] = []
    for stretch in merged_stretches(ledger, base, head, onto):
        merged = merge_trees(repository, stretch.before, expected.tree, stretch.after)
        if _is_contained(ledger, (stretch.before, stretch.after), expected.tree, merged.tree, is_base_trusted=True):
            expected = Merge(merged.tree, [*expected.conflicts, *merged.conflicts])
            brought += stretch.brought
    for each in picked_changes(ledger, base, head, onto, after, {each.signed.key for each in brought}):
        tried = _with_change(ledger, each.signed.change, expected, base)
        if tried and _comes_closer(ledger, expected, tried, after):
            expected = tried
            brought.append(each)
    if not brought:
        return None
    return Repetition(brought, _remaining(ledger, expected, before, after), sorted(set(expected.conflicts)))


def _with_change(ledger: Ledger, change: Change, onto: Merge, base: CommitId) -> Merge | None:
    repository = ledger.repository
    merged = replay_change(repository, change, onto.tree)
    is_trusted = any(repository.is_ancestor(change["commit"], tip) for tip in [base, *guarded_commits(ledger)])
    if not _is_contained(ledger, (change["base"], change["result"]), onto.tree, merged.tree, is_trusted):
        return None
    return Merge(merged.tree, [*onto.conflicts, *merged.conflicts])


def _is_contained(
    ledger: Ledger, signed: tuple[TreeId, TreeId], before: TreeId, after: TreeId, is_base_trusted: bool
) -> bool:
    """A base that a worker made up could lead a change to any file, and a rename can carry unsigned edits along."""
    judged = changed_files(ledger.repository, *signed)
    arriving = changed_files(ledger.repository, before, after)
    follows_renames = not {each.path for each in arriving} <= {each.path for each in judged}
    return (is_base_trusted or not follows_renames) and not FreePaths(ledger).carried_out(judged, arriving)


def _comes_closer(ledger: Ledger, without: Merge, with_it: Merge, after: TreeId) -> bool:
    """Where only a part of a change was picked, the rest would show as taken out, and may be more to read."""
    repository = ledger.repository
    conflicts = set(with_it.conflicts[len(without.conflicts) :])

    def to_read(files: list[FileChange]) -> int:
        patches = [patch(repository, each) for each in files if each.path not in conflicts]
        return sum(1 + each.lines for each in patches)

    old = changed_files(repository, without.tree, after)
    saved = to_read(old) - to_read(changed_files(repository, with_it.tree, after))
    return saved > 0 or (saved == 0 and any(each.path in conflicts for each in old))


def _remaining(ledger: Ledger, expected: Merge, before: TreeId, after: TreeId) -> list[FileChange]:
    """Git leaves no marker in a binary file, or one that a side has deleted. Those are shown as they change."""
    repository = ledger.repository
    rest = {each.path: each for each in changed_files(repository, expected.tree, after)}
    for each in changed_files(repository, before, after):
        is_unmarked = each.path not in rest or patch(repository, each).binary or not each.old
        if each.path in expected.conflicts and is_unmarked:
            rest[each.path] = each
    return [rest[path] for path in sorted(rest)]

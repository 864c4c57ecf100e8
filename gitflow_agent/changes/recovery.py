"""Making a judged change again from commits that hold it in another shape.

Everything here is a guess. One counts only if it gives the very trees whose ids the ledger has.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from gitflow_agent.changes.free_paths import FreePaths
from gitflow_agent.changes.line import CommitLine
from gitflow_agent.changes.measure import origin_tree, rebuild_from_difference, rebuild_from_tree
from gitflow_agent.changes.resolutions import rebuild_from_resolution
from gitflow_agent.git import history
from gitflow_agent.git.diffs import FileChange
from gitflow_agent.git.history import Revision
from gitflow_agent.git.lines import TALLY_RANGE, Tallies
from gitflow_agent.git.merges import apply_changes, merge_trees
from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.pins import has_trees
from gitflow_agent.rules.ids import TreeId
from gitflow_agent.rules.state import Change, Clues

_SIDE_COMMITS = 50
_BRANCH_COMMITS = 500
_REBASES_KEPT = 5
_FILES_COMBINED = 14

TreePair = tuple[TreeId, TreeId]
"""The trees before and after some commits of the trunk."""


class Recovery:
    def __init__(self, repository: Repository, tallies: Tallies, free: FreePaths) -> None:
        self._free = free
        self._repository = repository
        self._tallies = tallies
        self._rebased_over: list[TreePair] = []
        self._undone: dict[tuple[TreePair, TreeId], TreeId] = {}
        self._touching: dict[tuple[TreePair, int], list[TreePair]] = {}

    def from_run(self, change: Change, line: CommitLine, start: int, end: int, depth: int) -> bool:
        """From the run itself, or from a commit of the branch that it merges. `depth` limits a search for its base."""
        repository = self._repository
        last = line.revisions[end]
        if has_trees(repository, change) or rebuild_from_difference(repository, change, line.before(start), last.tree):
            return True
        if origin_tree(repository, change) is None:
            return self._without_its_base(change, line, start, end, depth)
        known = [line.revisions[start - 1].id]
        side = history.commits_after(repository, last.parents[1], known, _SIDE_COMMITS) if last.parents[1:] else []
        if any(rebuild_from_tree(repository, change, commit.tree) for commit in side):
            return True
        message = history.message_of(repository, last.id) if self._free and last.id else b""
        return rebuild_from_resolution(repository, self._free, change, line.before(start), last.tree, message)

    def from_part_of(self, change: Change, clues: Clues, line: CommitLine, position: int, others: list[Change]) -> bool:
        """From a commit that squashes it with `others`: by the commit that made it, or by some of the files."""
        repository = self._repository
        before = line.before(position)
        results = [commit.tree for commit in self._branch_commits if change["commit"] in commit.parents]
        results += filter(None, (origin_tree(repository, other) for other in others))
        if any(rebuild_from_tree(repository, change, tree) for tree in results):
            return True
        subsets = self._with_tally(line.files(position, position), clues["tally"]) if "tally" in clues else []
        trees = (apply_changes(repository, files, before).tree for files in subsets)
        return any(rebuild_from_difference(repository, change, before, tree) for tree in trees)

    def note_fit(self, change: Change, before: TreeId) -> None:
        """The changes that follow were most likely rebased over the same commits as this one."""
        origin = origin_tree(self._repository, change)
        if origin and origin != before:
            self._remember((origin, before))

    def _without_its_base(self, change: Change, line: CommitLine, start: int, end: int, depth: int) -> bool:
        """A rebase replaced the commit that it was made on. That was the trunk, less what the rebase brought in."""
        repository = self._repository
        before = line.before(start)
        for stretch in self._stretches(line, start, end, depth):
            if (stretch, before) not in self._undone:
                self._undone[stretch, before] = merge_trees(repository, stretch[1], before, stretch[0]).tree
            guess = self._undone[stretch, before]
            if rebuild_from_difference(repository, change, before, line.revisions[end].tree, guess):
                self._remember(stretch)
                return True
        return False

    def _stretches(self, line: CommitLine, start: int, end: int, depth: int) -> Iterator[TreePair]:
        """Those that were right before, then each stretch of the latest commits to the run's files."""
        yield from list(self._rebased_over)
        repository = self._repository
        tip = line.revisions[start - 1].id
        key = (line.before(start), line.revisions[end].tree), depth
        if key not in self._touching:
            paths = [each.path for each in line.files(start, end)]
            commits = history.last_touching(repository, tip, paths, depth) if tip else []
            self._touching[key] = [(repository.tree(each.parents[0]), each.tree) for each in commits if each.parents]
        steps = self._touching[key]
        for newest, (_, after) in enumerate(steps):
            yield from ((before, after) for before, _ in steps[newest:])

    def _remember(self, stretch: TreePair) -> None:
        self._rebased_over = list(dict.fromkeys([stretch, *self._rebased_over]))[:_REBASES_KEPT]

    def _with_tally(self, files: list[FileChange], wanted: int) -> list[list[FileChange]]:
        """The sets of files whose changes add up to the tally."""
        if len(files) > _FILES_COMBINED:
            return [[each] for each in files if self._tallies.of([each]) == wanted]
        # Bit n of a position says whether file n is in that sum.
        sums = [0]
        for each in files:
            tally = self._tallies.of([each])
            sums += [(earlier + tally) % TALLY_RANGE for earlier in sums]
        matching = [bits for bits, total in enumerate(sums) if bits and total == wanted][:_FILES_COMBINED]
        return [[each for number, each in enumerate(files) if bits >> number & 1] for bits in matching]

    @cached_property
    def _branch_commits(self) -> list[Revision]:
        return history.newest_on_branches(self._repository, _BRANCH_COMMITS)

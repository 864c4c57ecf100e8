"""A first-parent line of commits, and what each step along it does."""

from __future__ import annotations

from collections import defaultdict

from gitflow_agent.changes.named import tasks_named_by
from gitflow_agent.git.diffs import FileChange, changed_files
from gitflow_agent.git.history import Revision
from gitflow_agent.git.lines import TALLY_RANGE, Lines, Tallies, changed_lines
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.ids import CommitId, TaskId, TreeId

UNMADE = CommitId("")
"""The id of a commit that is still to be made."""
_LONGEST_RUN = 250


class CommitLine:
    """Position 0 is where it begins. A *run* from `start` to `end` is the difference that those commits make."""

    def __init__(self, repository: Repository, revisions: list[Revision], tallies: Tallies) -> None:
        self.revisions = revisions
        self._repository = repository
        self._tallies = tallies
        self._steps: dict[int, int] = {}
        self._named: dict[int, list[TaskId]] = {}
        self._files: dict[tuple[int, int], list[FileChange]] = {}
        self._lines: dict[tuple[int, int], Lines] = {}
        self._positions: dict[TreeId, list[int]] = defaultdict(list)
        for position, revision in enumerate(revisions):
            self._positions[revision.tree].append(position)

    def before(self, start: int) -> TreeId:
        return self.revisions[start - 1].tree

    def end_at(self, tree: TreeId, start: int) -> int | None:
        """The first position from `start` on that has this tree."""
        return next((position for position in self._positions.get(tree, ()) if position >= start), None)

    def files(self, start: int, end: int) -> list[FileChange]:
        if (start, end) not in self._files:
            self._files[start, end] = changed_files(self._repository, self.before(start), self.revisions[end].tree)
        return self._files[start, end]

    def lines(self, start: int, end: int) -> Lines:
        if (start, end) not in self._lines:
            self._lines[start, end] = changed_lines(self._repository, self.files(start, end))
        return self._lines[start, end]

    def ends_by_tally(self, start: int) -> dict[int, list[int]]:
        """For the runs from `start`. Very long ones are left out, unless they are the whole line."""
        last = len(self.revisions) - 1
        ends: dict[int, list[int]] = defaultdict(list)
        tally = 0
        for end in range(start, min(last, start + _LONGEST_RUN) + 1):
            if end not in self._steps:
                self._steps[end] = self._tallies.of(self.files(end, end))
            tally = (tally + self._steps[end]) % TALLY_RANGE
            ends[tally].append(end)
        if start == 1 and last > start + _LONGEST_RUN:
            ends[self._tallies.of(self.files(start, last))].append(last)
        return ends

    def named_tasks(self, position: int) -> list[TaskId]:
        if position not in self._named:
            commit = self.revisions[position].id
            self._named[position] = tasks_named_by(self._repository, commit) if commit else []
        return self._named[position]

    def likely_ends(self, start: int) -> list[int]:
        """Where a change that begins at `start` may end: at once, with its task's last commit, or with the line."""
        last = len(self.revisions) - 1
        names = self.named_tasks(start)
        end = start
        if names and (start == 1 or self.named_tasks(start - 1) != names):
            while end < last and self.named_tasks(end + 1) == names:
                end += 1
        return list(dict.fromkeys([start, end, *([last] if start == 1 else [])]))

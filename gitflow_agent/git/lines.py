"""The lines that a difference adds and removes, wherever they stand. A rebase, a squash and a rename leave them alone.

They only tell which changes are worth comparing with which commits. Nothing is accepted because of them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

from gitflow_agent.git.diffs import FileChange, content_of
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.trees import Entry

TALLY_RANGE = 2**39


class Lines(NamedTuple):
    added: set[bytes]
    removed: set[bytes]

    def include(self, other: Lines) -> bool:
        return self.added >= other.added and self.removed >= other.removed


class Tallies:
    """A tally is the sum of a checksum of each added line, less that of each removed one.

    So the tallies of a run of commits add up to that of the whole run.
    """

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._of_file: dict[Entry | None, int] = {None: 0}

    def of(self, changes: Iterable[FileChange]) -> int:
        return sum(self._file(change.new) - self._file(change.old) for change in changes) % TALLY_RANGE

    def _file(self, entry: Entry | None) -> int:
        if entry not in self._of_file:
            self._of_file[entry] = sum(map(crc32, lines_of(self._repository, entry)))
        return self._of_file[entry]


def changed_lines(repository: Repository, changes: Iterable[FileChange]) -> Lines:
    """Those that a file has more often, or less often, than before."""
    found = Lines(set(), set())
    for change in changes:
        old = Counter(lines_of(repository, change.old))
        new = Counter(lines_of(repository, change.new))
        for line, _ in old.items() ^ new.items():
            (found.added if new[line] > old[line] else found.removed).add(line)
    return found


def lines_of(repository: Repository, entry: Entry | None) -> list[bytes]:
    return content_of(repository, entry).splitlines()

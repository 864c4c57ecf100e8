"""The commit that last wrote a line, and where a line stood before a change."""

from __future__ import annotations

import os
from typing import NamedTuple

from gitflow_agent.git.location import GitCall
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.ids import CommitId

_UNCOMMITTED = "0"


class Place(NamedTuple):
    path: str
    """From the top of the work tree."""
    line: int


class Blamed(NamedTuple):
    commit: CommitId | None
    """None while the line is not committed."""
    place: Place
    """As that commit has it."""


class Blame:
    """Of a line of the work tree. Git works on it while the caller does something else."""

    def __init__(self, repository: Repository, place: Place, skipping: bool = True) -> None:
        """`skipping` passes over the commits that `blame.ignoreRevsFile` lists."""
        options = ["--incremental", "--no-textconv", f"-L{place.line},{place.line}"]
        if not skipping:
            options.append("--no-ignore-revs-file")
        arguments = ("-c", "core.quotePath=true", "blame", *options, "--", place.path)
        self._call = GitCall(repository.folder, *arguments, env=repository.env)

    def result(self) -> Blamed | None:
        """None if git refuses."""
        code, output = self._call.result()
        if code or not output:
            return None
        commit, line, _ = output.split(" ", 2)
        path = _unquoted(output.rstrip("\n").rpartition("\nfilename ")[2])
        return Blamed(CommitId(commit) if commit.strip(_UNCOMMITTED) else None, Place(path, int(line)))


def line_before(old: bytes, new: bytes, line: int) -> int | None:
    """Where `old` has that line of `new`. None if it is one that was added."""
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    shift = 0
    for hunk in Patch.create_from(old, new, flag=DiffOption.FORCE_TEXT, context_lines=0).hunks:
        # A hunk that only removes is numbered by the line before it.
        first = hunk.new_start if hunk.new_lines else hunk.new_start + 1
        if line < first:
            break
        if line < first + hunk.new_lines:
            return None
        shift += hunk.old_lines - hunk.new_lines
    return line + shift


def _unquoted(name: str) -> str:
    """Git writes an unusual name as a string of C."""
    if not name.startswith('"'):
        return name
    return os.fsdecode(name[1:-1].encode().decode("unicode_escape").encode("latin-1"))

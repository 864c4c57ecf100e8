"""The sides of a change: its tests with all that steers them, its documentation, and its code."""

from __future__ import annotations

from typing import NamedTuple

from gitflow_agent.git.diffs import FileChange
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.ids import TreeId


class Sides(NamedTuple):
    """A file that holds both, such as a manifest or Rust with tests inside, is on each side that changes in it."""

    tests: list[FileChange]
    code: list[FileChange]
    documentation: list[FileChange]
    old_tests_on_new_code: TreeId
    new_tests_on_old_code: TreeId


def split(repository: Repository, base: TreeId, result: TreeId, tests: list[str], checks: list[str]) -> Sides:
    """Of two whole trees. `tests` are the policy's globs. The trees that it makes are only in memory."""
    raise NotImplementedError


def code_paths(repository: Repository, tree: TreeId, tests: list[str]) -> list[str]:
    """The project's own code that we can parse, without its tests, and without what is vendored or generated."""
    raise NotImplementedError

"""Mutants: the code with one small fault put into it."""

from __future__ import annotations

from collections.abc import Collection
from typing import Literal, NamedTuple


class Mutant(NamedTuple):
    path: str
    line: int
    """Counted from 1. Every line keeps its number."""
    kind: Literal["value", "branch", "effect"]
    what: str
    """For people, with none of the project's own text in it: `a condition turned round`."""
    start: int
    end: int
    replacement: bytes
    """For those bytes of the file."""

    def applied_to(self, content: bytes) -> bytes:
        return content[: self.start] + self.replacement + content[self.end :]


def mutants_of(path: str, content: bytes, lines: Collection[int]) -> list[Mutant]:
    """Of those lines, and never of tests within the file. Always in the same order, the most telling first."""
    raise NotImplementedError


def changed_code_lines(path: str, old: bytes, new: bytes) -> set[int] | None:
    """The lines of `new` whose code differs, apart from comments, layout and tests. None if we cannot parse it."""
    raise NotImplementedError

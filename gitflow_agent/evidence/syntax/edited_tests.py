"""What a change does to the tests of one file."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Definition(NamedTuple):
    """One test as it is written."""

    name: str
    line: int
    text: str
    """With its decorators or attributes."""
    shape: str
    """The same for two that differ only in name, comments and layout."""


class EditedTests(NamedTuple):
    untouched: set[str]
    """Names under which every old test is still there, and the same but for comments and layout."""
    extended: set[str]
    """Names under which every old test is there whole, and has only gained steps at its end or rows of parameters."""
    reach: Literal["tests", "file", "all"]
    """What else may behave differently: nothing but the edited tests, any test of this file, or any test at all."""


def definitions(path: str, content: bytes) -> list[Definition]:
    raise NotImplementedError


def edited_tests(path: str, old: bytes, new: bytes) -> EditedTests:
    """A side that does not exist is empty. In doubt, the answer is the wider one."""
    raise NotImplementedError

"""Which code a test may run, going by the names that it uses. For runners that cannot tell us."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple


class Reached(NamedTuple):
    path: str
    first_line: int
    last_line: int
    distance: int
    """0 for what the test names itself, 1 for what that names, and so on."""


class CodeMap:
    def __init__(self, paths: Iterable[str], read: Callable[[str], bytes]) -> None:
        """`paths` are all files of code in the tree. They are read only as far as that is needed."""

    def reached_from(self, test_path: str, test_text: str) -> list[Reached]:
        """Nearest first. `test_text` is one test's definition, or a whole file."""
        raise NotImplementedError

"""What a signed spec asks for."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Criterion(NamedTuple):
    number: int
    text: str
    """Without its number, and with its ending."""
    kind: Literal["new", "unchanged", "by eye"]


class Asked(NamedTuple):
    criteria: list[Criterion]
    tests_that_may_change: list[str]


def read_spec(text: str) -> Asked:
    """Never refuses, since the spec may be signed already."""
    raise NotImplementedError

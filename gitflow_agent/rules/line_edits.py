"""The edits that lead from one list of lines to another."""

from typing import AnyStr, Generic, NamedTuple


class LineEdit(NamedTuple, Generic[AnyStr]):
    """`lines` take the place of those from `start` up to `end`."""

    start: int
    end: int
    lines: list[AnyStr]


def line_edits(old: list[AnyStr], new: list[AnyStr], is_exact: bool = False) -> list[LineEdit[AnyStr]]:
    """`is_exact` also matches lines that are very common, which takes quadratic time."""
    from difflib import SequenceMatcher

    steps = SequenceMatcher(None, old, new, autojunk=not is_exact).get_opcodes()
    return [LineEdit(start, end, new[first:last]) for kind, start, end, first, last in steps if kind != "equal"]

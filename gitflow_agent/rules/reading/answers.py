"""The tests that a verdict names for each criterion. That is a claim, and evidence runs it."""

from __future__ import annotations

from gitflow_agent.rules.reading.items import (
    CRITERIA,
    ListItem,
    by_number,
    items_in,
    labelled_items,
    outline_of,
    sections,
)
from gitflow_agent.rules.reading.markdown import code_spans
from gitflow_agent.rules.reading.points import Point

# The numbers in these sections are not those of criteria.
_OTHER_LISTS = r"(?:\w+ ){0,2}(?:findings?|changes|fixes|notes?|suggestions?|follow-?ups?|risks?)"


def named_for_criteria(text: str) -> dict[int, list[str]]:
    """For each criterion's number, everything in backticks in its answer."""
    points = outline_of(text, f"{CRITERIA}|{_OTHER_LISTS}")
    answers = [item for section in sections(points, CRITERIA) for item in items_in(section)] or _unheaded(points)
    if any(item.numbers for item in answers):
        answers = [item for item in answers if item.numbers or not _is_a_remark(item)]
    written = [number for item in answers for number in item.numbers]
    # Unless the list begins anew, a number that comes twice only adds to its answer.
    if written.count(1) > 1 or not all(item.numbers for item in answers):
        return {number: _named_in([item]) for number, item in by_number(answers).items()}
    return {number: _named_in([item for item in answers if number in item.numbers]) for number in written}


def _is_a_remark(item: ListItem) -> bool:
    """Such as a bullet under "I also ran:"."""
    above = item.points[0].parent
    return above is not None and above.kind == "paragraph"


def _unheaded(points: list[Point]) -> list[ListItem]:
    others = {point for section in sections(points, _OTHER_LISTS) for point in section}
    rest = [point for point in points if point not in others]
    return labelled_items(rest) or [item for item in items_in(rest) if item.numbers]


def _named_in(items: list[ListItem]) -> list[str]:
    points = [point for item in items for point in item.points if point.kind != "code"]
    prose = [point.line.text if point.kind == "row" else point.source for point in points]
    return list(dict.fromkeys(code_spans(" ".join(" ".join(prose).split()))))

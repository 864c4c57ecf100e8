"""The criteria of a review that it does not mark as met.

There are endless ways to say that something is missing. So where some criteria are marked as met, all must be.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from gitflow_agent.rules.reading.marks import CLOSES, OPENS, is_met, own_words
from gitflow_agent.rules.reading.points import Point

# The name of a section or a column that lists the criteria.
_CRITERIA = r"(?:\w+ ){0,2}(?:criteria|criterion|requirements?|acceptance|ac)(?: [a-z]+){0,2}:?"
# The start of a point that is about one criterion, wherever it stands.
_ONE_CRITERION = r"(?:criterion|requirement|ac|c|r)[ #-]{0,2}\d"
# Marks that say "not met" only of a criterion.
_LACKING = (
    rf"{OPENS}(?:still )?(?:no|missing|absent|partial(?:ly)?|partly|incomplete|broken|todo|open|outstanding|unverified"
    rf"|unimplemented|not (?:yet )?(?:implemented|done|delivered|verified|there|yet)){CLOSES}"
)
# Less than a mark, but enough beside criteria that have one.
_HOLDS = r"\b(?:met|pass(?:es|ed)?|satisfied|verified|confirmed|holds|likewise|ditto)\b"
# What takes such a word back.
_DOUBT = r"\b(?:not|no|never|but|if|would|only|however)\b|n't\b"
# The mark of a criterion that does not apply.
_NOT_ASKED = rf"{OPENS}(?:n/a|not applicable){CLOSES}"


def unmet_criteria(points: list[Point]) -> Iterator[Point]:
    lists: dict[object, list[Point]] = defaultdict(list)
    for point in filter(_is_a_criterion, points):
        lists[point.parent, point.kind, point.columns, _is_listed(point)].append(point)
    for criteria in lists.values():
        unmarked = [each for each in criteria if not any(map(is_met, each.with_descendants()))]
        needs_a_mark = len(unmarked) < len(criteria) and _is_listed(criteria[0])
        for criterion in unmarked:
            said = _said(criterion)
            holds = re.search(_NOT_ASKED, said) or (re.search(_HOLDS, said) and not re.search(_DOUBT, said))
            if re.search(_LACKING, said) or (needs_a_mark and not holds):
                yield criterion


def _said(criterion: Point) -> str:
    parts = [each for each in criterion.with_descendants() if each.kind != "code"]
    return " | ".join(own_words(each, is_a_finding=False) for each in parts)


def _is_listed(point: Point) -> bool:
    """Other paragraphs among the criteria give evidence, or sum up."""
    return point.kind != "paragraph" or bool(re.match(_ONE_CRITERION, point.text))


def _is_a_criterion(point: Point) -> bool:
    if point.kind == "code":
        return False
    if re.match(_ONE_CRITERION, point.text) or any(re.fullmatch(_CRITERIA, name) for name in point.columns):
        return True
    above = point.parent
    if above is None or above.rank == 1:
        return point.kind == "number"
    if above.kind == "paragraph" and point.kind != "bullet":
        # A sentence may introduce the list.
        return bool(re.search(r"criteria|requirements", above.text)) or _is_a_criterion(above)
    return bool(re.fullmatch(_CRITERIA, above.text))

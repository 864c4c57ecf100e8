"""What a review lists under "Required changes", where a pass may only say that there are none."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gitflow_agent.rules.reading.markdown import Line
from gitflow_agent.rules.reading.points import Point

# The heading, or a label with the changes after it.
_SECTION = (
    r"(?:(?:required|necessary|requested) (?:changes?|fixes)|(?:changes|fixes) (?:required|needed)|must[ -]fix)"
    r"(?: \(.*\)| before \w+)?(?:$|[:.] ?| [—–-] )"
)
# A clause that says "none", and no more: "No tests cover it" does not.
_NONE = (
    r"(?:there (?:are|is) |i (?:have|require) )?(?:none|nothing|n/a|not applicable|no)"
    r"(?: (?:further|required|blocking|changes?|fixes|is|are|needed|needs|necessary|remains?|outstanding|must|to|be"
    r"|changed|do|at this time|for (?:this|a) \w+|(?:before|for) (?:landing|merging)|land|merge))*"
)
# What makes a remark beside it a wish or a reason, and no demand.
_WAIVED = (
    r"\b(?:optional(?:ly)?|minor|nits?|non-?blocking|not (?:block(?:ing)?|required)|follow-?ups?|later|suggestions?"
    r"|could|can|may|taste|(?:is|are) (?:all |now )?(?:fixed|resolved|addressed|done|made)|met|meets|satisfie[sd]"
    r"|(?:fit|ready) to (?:land|merge)|pass(?:es|ing)?|as is|approved|(?:good|nice) (?:work|job)|looks good)\b"
)
# What makes it a demand all the same.
_INSISTS = (
    r"\b(?:must|ha(?:s|ve) to|needs? to|except|other than|apart from|first|before (?:it |this )?(?:can|merg|land))"
)
# The start of a sentence that is a wish, with all that is listed under it.
_WISH = r"(?:^|\. )\(?(?:optional|non-?blocking|suggest|nits?\b|nice to have)"
# A label whose verdict is on the next line.
_VERDICT_LABEL = r"(?:\w+ )?verdict:?"


def demands(points: list[Point], verdicts: set[Line]) -> Iterator[Point]:
    last_verdict = max(line.number for line in verdicts)
    for section in points:
        label = re.match(_SECTION, section.text) if section.kind != "code" else None
        if not label:
            continue
        said_none = False
        for point in _contents(section):
            text = point.text[label.end() :] if point is section else point.text
            # In the template the verdict, and so any closing words, stand under this heading too.
            is_closing = point.kind == "paragraph" and section.line.number < last_verdict <= point.line.number
            if not text or is_closing or _is_under_a_wish(point) or re.fullmatch(_VERDICT_LABEL, text):
                continue
            for sentence in re.split(r"(?<=[.!]) ", text):
                remark = _after_none(sentence)
                said_none = said_none or remark != sentence
                is_waived = re.match(_WISH, text) or (said_none and re.search(_WAIVED, remark))
                if remark and (not is_waived or re.search(_INSISTS, remark)):
                    yield point


def _after_none(sentence: str) -> str:
    """What is left of a sentence without a first clause that says "none"."""
    first, *others = re.split(r"[,;:(]| [—–-] ", sentence.strip("()[].!|—– "), maxsplit=1)
    return "".join(others) if not first or re.fullmatch(_NONE, first.strip()) else sentence


def _is_under_a_wish(point: Point) -> bool:
    return any(re.search(_WISH, each.text) for each in point.ancestors())


def _contents(section: Point) -> Iterator[Point]:
    """A label that is no heading, and has nothing after it or under it, is about the next paragraph."""
    yield from section.with_descendants()
    after = section.following
    if after and after.kind == section.kind == "paragraph" and re.fullmatch(_SECTION, section.text):
        yield from after.with_descendants()

"""What in a review speaks against passing it."""

from __future__ import annotations

import re

from gitflow_agent.rules.reading.criteria import unmet_criteria
from gitflow_agent.rules.reading.demands import demands
from gitflow_agent.rules.reading.markdown import CODE_SPAN, Heading, Line
from gitflow_agent.rules.reading.marks import CLOSES, OPENS, UNMET, is_met, is_settled, own_words
from gitflow_agent.rules.reading.points import Point, points_in

# Words that make a verdict one on the whole work.
OF_THE_WHOLE = r"(?:final|overall|my|our|the|review|reviewer'?s?|referee'?s?|revised|updated)"
# The start of a condition on what has just been said.
CONDITION = (
    r"\(?(?:(?:but |only )+(?:if|after|once|when|with)|if|once(?! (?:landed|merged))|provided|providing"
    r"|unless|assuming|pending|except"
    r"|subject to|(?:as|so) long as|on (?:the )?condition|conditions?(?=:|$)|conditional|contingent)\b(?!: none)"
)
# Values that stand for a fail, and for sending the work back.
_FAILING = r"fail(?:ed|s)?|not met|unmet|not satisfied|partly met|partially met|(?:does|did) not pass|not pass(?:ed)?"
_REFUSING = (
    r"reject(?:ed)?|blocked|no[- ]go|revise|rework|(?:request(?:ing)?|needs?|requires?) (?:more )?(?:changes|work|fixes"
    r"|revision|rework)|changes (?:are )?(?:requested|required|needed)|not (?:yet )?(?:ready|approved|accepted"
    r"|acceptable|fit)|conditional(?:ly)?|do not (?:merge|land|ship)|send (?:it )?back"
)
# Labels and headings of a conclusion.
_CONCLUSION = (
    rf"(?:{OF_THE_WHOLE} )*(?:verdict|overall|final|result|status|decision|conclusion|outcome|recommendation"
    r"|assessment|judge?ment|ruling|summary|review|bottom line)"
)
# Sentences that refuse the work, or put something before its landing.
_IN_A_SENTENCE = (
    r"\b(?:(?:must|needs? to|has to|have to) be \w+ (?:first\b|before (?:it |this )?(?:can )?(?:merg|land|ship))"
    r"|(?:^|(?:i|we|it|this|change|work) )(?:cannot|can't|must not|should not|do not|don't)"
    r" (?:be )?(?:merged?|land(?:ed)?|pass(?:ed)?|approved?)"
    r"(?: this| it)?(?: yet| as is)?(?:[.,;!]|$| until)|not (?:yet )?(?:fit|ready) (?:to|for) (?:land|merg|ship)"
    r"|fails? (?:the |this |my )?review|(?:i|we) (?:must |have to |therefore )?(?:fail|reject) (?:it|this|the work)"
    r"|(?:change|work|implementation|review|submission) (?:therefore )?(?:fails|failed|is rejected)(?:[.!]|$)"
    r"|(?:criteri(?:on|a)|ac) ?\d+ (?:is |was )?(?:not met|unmet|fails|failed)"
    r"|conditional(?:ly)? pass|pass(?:es)? (?:is conditional|only (?:if|once|after) .{0,80}fixed)"
    r"|(?:verdict|overall)\b[\w ,']{0,40}\b(?:is|to|be|remains) (?:a )?fail\b|overall,? (?:it |this )?fail"
    r"|(?:this|it) (?:is a fail\b|does not pass(?:[.!]|$))|(?:criteri(?:on|a)|ac) ?\d+\W{1,4}partial\b"
    r"|first,? fix|fix [^.;]{1,60} (?:first(?:[.!]|$)|before (?:merg|land|ship)))"
)
# A failure that is not the change's own. A test that fails without the change is even evidence for it.
_EXPECTED = (
    r"\b(?:(?:on|against|with|at) (?:the )?(?:old (?:code|version)|base(?:line)?|main|master|trunk|parent commit)"
    r"|(?:before|without) (?:the|this) (?:change|fix|patch)|(?:before|old|base|baseline|expected)(?=:)|before and"
    r"|previously|(?:previous|earlier|last) (?:verdict|round|review)|mutants?|reverted|pre-?existing|unrelated"
    r"|as (?:required|expected|specified|it should))\b"
)
# Fewer criteria met than there are: "2 of 3 criteria are met".
_COUNT = r"(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten)"
_SHORT_COUNT = (
    rf"\b({_COUNT}) ?(?:of|out of|/) ?(?:the )?(?!\1\b){_COUNT} (?:acceptance )?"
    r"(?:criteria (?:are )?(?:met|satisfied|hold|pass)|(?:are )?met)\b"
)
# A sentence that denies a criterion in other words than "not met".
_CRITERION_DENIED = (
    r"\b(?:criteri(?:on|a)|requirements?|the (?:second|third|fourth|last|other))\b[^.;:|]{0,60}(?: not|n't)"
    r"(?: been| yet)*(?: (?:hold|implemented|delivered|done)\b|[.:;,]|$)"
    r"|\bthis (?:criterion|requirement) fail(?:s|ed)\b|\ball (?:\w+ )?(?:but|except) [^.;]{1,40} (?:is|are) met\b"
    r"|(?<!not )(?<!nothing )\b(?:breaks|violates|misses|fails) (?:acceptance )?(?:criterion|requirement|ac) ?\d"
)
# A finding that is marked, or said to be, one that stops the work.
_BLOCKING = (
    rf"{OPENS}(?:blocking|blockers?|(?<!, )critical)(?: (?:finding|issue|bug)s?)?(?: \d+)?(?:{CLOSES}| and\b)"
    r"|\b(?:is|as|remains|still) (?:a )?(?:blocking|blocker)(?! (?:call|i/?o|read))\b"
    r"|\bblocks (?:landing|the merge|merging)"
)
# On a marked point these labels conclude nothing: "Result: rejected with exit code 2. Met."
_DETAIL = r"result|status|outcome|ruling"
# The heading that only names the task, whose title may hold any word.
_TITLE = r"(?:\w+ )?(?:verdict|review|report) (?:on|of|for) "
# A section, or the start of a point, that weighs findings.
_FINDINGS = r"(?:\w+ ){0,2}(?:findings?|reports?|bugs?)\b"
# A check box that is not ticked, and the sections in which it stands for a wish and not for a criterion.
_EMPTY_BOX = r"[\s>*+-]*(?:\d+[.)] +)?(?:\[ \]|☐)"
_WISHES = r"optional|follow-?up|suggestion|non-?blocking|future"


def first_objection(lines: list[Line], titles: dict[int, Heading], verdicts: set[Line]) -> Line | None:
    """`verdicts` are the lines that have been read as a plain pass."""
    points = points_in(lines, titles, verdicts)
    against = [*unmet_criteria(points), *demands(points, verdicts)]
    previous = ""
    for point in points:
        if point.line not in verdicts and _objects(point, previous):
            against.append(point)
            break
        previous = point.text
    return min((point.line for point in against if point.line not in verdicts), default=None)


def _objects(point: Point, previous: str) -> bool:
    if point.kind == "code":
        return bool(re.match(rf"(?:{OF_THE_WHOLE} )*verdict\W+(?:{_FAILING}|{_REFUSING})\b", point.text))
    if _is_the_title(point):
        return bool(re.search(rf"[:(—–-] ?(?:❌ )?(?:{_FAILING}|{_REFUSING})\W*$", point.text))
    place = [each for each in (point, *point.ancestors()) if not _is_the_title(each)]
    if re.match(_EMPTY_BOX, point.source) and not any(re.search(_WISHES, each.text) for each in place[1:]):
        return True
    is_a_finding = any(re.match(_FINDINGS, name) for name in (*(each.text for each in place), *point.columns))
    text = own_words(point, is_a_finding)
    is_marked = is_met(point) or (is_a_finding and is_settled(point))
    is_a_detail = is_marked and re.match(_DETAIL, point.text)
    return bool(
        re.search(f"{UNMET}|{_SHORT_COUNT}|{_CRITERION_DENIED}|{_IN_A_SENTENCE}", text)
        or (_concludes_against(text, previous) and not is_a_detail)
        or (re.search(_BLOCKING, text) and not _is_cleared(point))
        or _marks_a_failure(point, text, is_marked)
    )


def _is_the_title(point: Point) -> bool:
    return point.rank == 1 and bool(re.match(_TITLE, point.text))


def _is_cleared(point: Point) -> bool:
    """A heading such as "Blocking findings" objects only if something under it stands."""
    below = point.children or list(filter(None, [point.following]))
    says_none = bool(below) and bool(re.match(r"\W*(?:none|nothing|n/a)\b", below[0].text))
    return says_none or (bool(point.children) and all(map(is_settled, point.children)))


def _concludes_against(text: str, previous: str) -> bool:
    """`Recommendation: request changes`, the same under a heading, or such words alone on a line."""
    # "Failed logins are counted" concludes nothing.
    failing = rf"(?!(?:failed|failure) (?!because|due|on|since)\w)(?:{_FAILING}|failure)"
    against = rf"\W*(?:❌|(?:a |an )?(?:{failing}|{_REFUSING})\b(?! ?[:=|] ?(?:\d|none)))"
    return bool(
        re.match(rf"(?:❌ )?{_CONCLUSION}(?: {_CONCLUSION})?(?: ?\([^()]*\))? ?[:=|→—–-]{against}", text)
        or (re.fullmatch(rf"{_CONCLUSION}(?: {_CONCLUSION})?:?", previous) and re.match(against, text))
        or re.fullmatch(r"(?:❌ )?(?:rejected|no[- ]go|needs work|changes requested|request changes)[.!]?", text)
    )


def _marks_a_failure(point: Point, text: str, is_marked: bool) -> bool:
    """A fail that stands by itself, as a value does: in a cell, after a label, as a heading, or in capitals.

    On a point that is marked met or settled, it counts only as the value of a second label: "CLI: met. API: fail".
    """
    if is_marked:
        crossed = rf"{OPENS}❌|❌{CLOSES}"
        failed = rf"(?:\d[.)]|[:|—–]) (?:{_FAILING}){CLOSES}"
    else:
        crossed = "❌"
        failed = rf"{OPENS}(?:\d+ )?(?:{_FAILING}){CLOSES}"
        if re.search(r"\bFAIL(?:ED|S)?\b", re.sub(CODE_SPAN, "", point.source)):
            failed = r"\bfail(?:ed|s)?\b"
    return bool(re.search(crossed, text) or (re.search(failed, text) and not re.search(_EXPECTED, text)))

"""How a reviewer marks a point: a criterion as met, a finding as settled. And what the point says besides."""

from __future__ import annotations

import re

from gitflow_agent.rules.reading.markdown import CODE_SPAN
from gitflow_agent.rules.reading.points import Point, plain

# A mark stands by itself, as a value does: between these two.
_SEPARATOR = r"[:|=→—–()\[\]]| -+>? |[.,;!?](?= |$)"
OPENS = rf"(?:^|{_SEPARATOR}) ?"
CLOSES = rf" ?(?:$|{_SEPARATOR}|because|since|due to)"

# A criterion that is met in part, or not at all.
UNMET = (
    r"\b(?:unmet|unsatisfied|unfulfilled"
    r"|(?:not|never|\w+n't|cannot|no longer|partly|partially|mostly|almost|nearly|half)[ -]"
    r"(?:(?:yet|fully|quite|completely|entirely|really|be|been|considered) )*(?:met|satisfied|fulfilled)"
    r"|(?:not|\w+n't|fails? to) (?:meet|satisfy|fulfill?)"
    r"|met,? (?:but )?(?:except|only|in part|partly|partially|apart from|unless|provided)"
    r"|met (?:for|in|on|with)\b[^.;]{1,60}[,;] (?:but|not|fails))\b"
)
# The mark of a criterion that holds.
_MET = (
    rf"{OPENS}(?:(?:now|fully|also|still) )?(?:met\b(?!: \d+(?:[.,;]|$| \|))"
    rf"|(?:pass|passed|yes|ok|done|satisfied|fulfilled|verified|confirmed|holds){CLOSES})"
    r"|\b(?:is|are) (?:now |fully )?(?:met|satisfied)\b"
)
# The mark of a finding that does not stand, or no longer does.
_SETTLED_WORD = r"(?:dismissed|rejected|refuted|withdrawn|not upheld|downgraded|fixed|resolved|addressed)"
_SETTLED = (
    rf"(?:{OPENS}|\b(?:is|are|was|were|been|and|but) )(?:now |since |already |all |both )?{_SETTLED_WORD}\b(?! only)"
    r"|\bi dismiss\b|\b(?:upheld|but|only) (?:only )?as (?:a )?minor\b"
)
# The mark of a finding that stands, and the words that say that it has been put right since.
_UPHELD = rf"{OPENS}(?:upheld|confirmed|reproduced){CLOSES}"
_MENDED = r"\b(?:fixed|resolved|addressed|downgraded)\b"
# A column or a label that asks whether a criterion holds, and the answer no.
_ANSWERED_NO = r"\b(?:met|satisfied|pass|passed|implemented|done|holds|ok)[:?]+ (?:no|n|false)\b(?! \w|/)"
# What introduces a ruling that has a line of its own.
_RULING = r"(?:ruling|decision|status|outcome|result|resolution|disposition|assessment): "
# A check box or a tick.
_TICK = r"[✅✓✔☑🟢]|\[[xX]\]"
_STRUCK_OUT = r"~~[^~]+~~"
_QUOTED = r"\"[^\"]*\"|“[^“”]*”"
# Words that name a failure in order to deny it, or to offer it as a choice.
_DENIED = (
    r"\b(?:pass(?:ed)?|met) ?(?:/|or) ?(?:fail(?:ed)?|not met|unmet)"
    r"|\b(?:0|no|zero) (?:criteri\w+ )?(?:is |are )?(?:fail(?:ed)?|not met|unmet)"
    r"|\b(?:fail(?:ed|s)?|not met|unmet|partially met|blocking|blockers?|critical)(?: criteria| findings| issues)?"
    r"[ :=|(]{1,4}(?:0|none|no)(?![ \w.]\w)"
    r"|\b(?:nothing|none|neither)\b(?: of the \w+)?(?: \w+){0,2} (?:unmet|not met|blocking|(?:must|needs? to) be)"
)
# What a report says, up to the end of the sentence. It is not the reviewer's own word.
_REPORTED = r"\b(?:says?|said|claim(?:s|ed)?|argue[sd]|asserts?|alleges?|reports? that|reported)\b[^.;]*"
# In a criterion that is met, the case that it is about: "exits with 1 when the quota is not met".
_CASE = r"\b(?:when(?:ever)?|if)\b[^.;:,|—–]*"
# How it was in an earlier round, on a point that goes on to say how it is now.
_FORMERLY = r"\b(?:previously|was|were) (?:not met|unmet)(?=.{0,100}(?:\bit is|[.;,]) now (?:met|fixed))"


def is_met(point: Point) -> bool:
    """By its own words, or by a mark that opens a line under it."""
    if any(re.match(rf"(?:{_RULING})?met{CLOSES}", each.text) for each in point.children):
        return True
    return bool(re.search(_MET, _in_words(point.source, hiding=f"{CODE_SPAN}|{_QUOTED}")))


def is_settled(point: Point) -> bool:
    """By its own words, or by a ruling below it."""
    if re.search(_UPHELD, point.text) and not re.search(_MENDED, point.text):
        return False
    return bool(re.search(_SETTLED, point.text)) or _is_ruled_off(point)


def own_words(point: Point, is_a_finding: bool) -> str:
    """What the reviewer says in a point, without what it quotes, reports or denies."""
    if is_a_finding and _is_ruled_off(point):
        return ""
    settled = is_settled(point)
    met = is_met(point)
    text = _in_words(point.source, hiding=f"{CODE_SPAN}|{_QUOTED}" if met or settled or _names_tests(point) else "")
    if is_a_finding and settled and (mark := re.search(_SETTLED, text)):
        # Before its ruling stands the finding itself.
        text = text[mark.start() :]
    if settled:
        text = re.sub(_REPORTED, "", text)
    if met:
        text = re.sub(_CASE, "", text)
    return re.sub(f"{_DENIED}|{_FORMERLY}", "", text)


def _names_tests(point: Point) -> bool:
    """The name of a test may hold any word."""
    rest = plain(re.sub(CODE_SPAN, "", point.source))
    is_labelled = re.match(r"(?:tests?|evidence|proof|shown by)\b", rest)
    return bool(is_labelled or (not re.search(r"\w", rest) and point.parent and is_met(point.parent)))


def _is_ruled_off(point: Point) -> bool:
    """The next item of a list is another finding, unless it is labelled as a ruling."""
    rulings = [each for each in point.children if re.match(rf"(?:{_RULING})?{_SETTLED_WORD}\b", each.text)]
    after = point.following
    if after and re.match(rf"(?:{_RULING}){'?' if after.kind == 'paragraph' else ''}{_SETTLED_WORD}\b", after.text):
        rulings.append(after)
    return bool(rulings) and not any(re.search(r"(?<!not )\bupheld", each.text) for each in [point, *point.children])


def _in_words(source: str, hiding: str) -> str:
    """Plain text in which a tick is a word. Code is hidden unless it is itself a mark, as in "Result: `fail`"."""
    if hiding:
        source = re.sub(hiding, lambda span: span[0] if plain(span[0]) in ("met", "pass") else "x", source)
    source = re.sub(CODE_SPAN, lambda span: span[0] if _is_a_mark(plain(span[0])) else "x", source)
    source = re.sub(_STRUCK_OUT, "", re.sub(_TICK, " (ok) ", source))
    return re.sub(_ANSWERED_NO, "not met", plain(source))


def _is_a_mark(text: str) -> bool:
    return bool(re.fullmatch(r"\w+|needs work|request changes", text) or re.search(UNMET, text))

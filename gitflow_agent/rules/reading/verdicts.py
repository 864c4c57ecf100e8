"""Verdicts. Only a plain pass that nothing in the document opposes is a pass."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from gitflow_agent.rules.documents import labelled, parse_verdict
from gitflow_agent.rules.errors import Refusal, WorkFault
from gitflow_agent.rules.reading.markdown import Heading, Line, Misread, headings, scan
from gitflow_agent.rules.reading.objections import CONDITION, OF_THE_WHOLE, first_objection
from gitflow_agent.rules.reading.points import plain

_ONE_WORD = "write `Verdict: pass` or `Verdict: fail`"
_IF_IT_STANDS = (
    "if it stands, write `Verdict: fail`; if it does not, mark a criterion `met` and a finding `dismissed`,"
    " put quoted words in backticks, and write only `None` under Required changes"
)
_LABEL = rf"(?:{OF_THE_WHOLE} ){{0,3}}verdict(?: ?\([^()]*\))?"
_OVERALL = r"overall(?: result| status| outcome)?|final (?:result|decision)"
# No list of conditions could be complete, so beside a pass only remarks that are known to be harmless may stand.
_HARMLESS = (
    r"(?:(?:all|every|each|both|the|of|\d+|acceptance) )*(?:criteri(?:a|on)|requirements?|tests?|checks?|spec)"
    r"(?: are| is)? (?:met|satisfied|verified|pass(?:es|ed)?|green)"
    r"|no (?:blocking |open |remaining )?(?:findings?|issues?|blockers?|problems?)(?: found| remain| stands?)?"
    r"|(?:ready|fit) to (?:land|merge)|looks good|lgtm|\d+ passed|\d{4}-\d\d-\d\d|and\b"
)


class _Statement(NamedTuple):
    line: Line
    value: str
    is_of_a_part: bool = False
    """It stands under one criterion or finding."""


def read_verdict(text: str, name: str) -> str:
    """`pass` or `fail`."""
    try:
        return _read(scan(text), name)
    except Misread as misread:
        raise misread.refusal("bad_verdict", name) from None


def verdict_for_the_fold(text: str, name: str) -> str:
    """The text itself where the fold reads it rightly, and otherwise with a line added that the fold does read."""
    verdict = read_verdict(text, name)
    shielded = "\n".join(map(_hidden_from_the_fold, scan(text)))
    for candidate in (text, *(f"{each.rstrip()}\n\nVerdict: {verdict}\n" for each in (text, shielded))):
        with suppress(Refusal):
            if parse_verdict(candidate, name) == verdict == read_verdict(candidate, name):
                return candidate
    raise WorkFault("bad_verdict", f"{name} can be read in two ways", f"keep one verdict, and {_ONE_WORD}")


def _hidden_from_the_fold(line: Line) -> str:
    """The fold refuses `Verdict: fail because…`. With its colon escaped it looks the same, and is no label."""
    if line.is_code or not labelled(line.text, "verdict"):
        return line.source
    return line.reworded(re.sub("[:：]", r"\\:", line.text, count=1)).source


def _read(lines: list[Line], name: str) -> str:
    titles = headings(lines)
    statements = list(_statements(lines, titles))
    if not statements:
        raise WorkFault("bad_verdict", f"{name} has no verdict", "add a line `Verdict: pass` or `Verdict: fail`")
    first: dict[str, Line] = {}
    for statement in statements:
        first.setdefault(_word(statement), statement.line)
    if len(first) == 2:
        message = f"{name} says pass on line {first['pass'].number} and fail on line {first['fail'].number}"
        raise WorkFault("bad_verdict", message, "keep one verdict, and mark each criterion `met` or `not met`")
    if "fail" in first:
        return "fail"
    if objection := first_objection(lines, titles, {each.line for each in statements}):
        problem = f"this speaks against the pass on line {first['pass'].number}"
        raise Misread(objection, problem, _IF_IT_STANDS)
    for statement in statements:
        following = _next_text(lines, statement.line.number)
        if following and re.match(CONDITION, plain(following.text)):
            problem = f"this puts a condition on the pass on line {statement.line.number}"
            raise Misread(following, problem, "if something must change first, write `Verdict: fail`")
    for line in lines[statements[-1].line.number :]:
        if not line.is_code and re.fullmatch(f"{_LABEL}:?", plain(line.text)) and _next_text(lines, line.number):
            raise Misread(line, "the verdict here is neither pass nor fail", _ONE_WORD)
    if all(each.is_of_a_part for each in statements) and _next_text(lines, statements[-1].line.number):
        problem = "this verdict is on one point, and there is none on the whole"
        raise Misread(statements[-1].line, problem, "end the document with `Verdict: pass` or `Verdict: fail`")
    return "pass"


def _statements(lines: list[Line], titles: dict[int, Heading]) -> Iterator[_Statement]:
    in_a_part = False
    for index, line in enumerate(lines):
        text = "" if line.is_code else plain(line.text)
        if index in titles:
            is_a_point = titles[index].level > 2 or bool(re.match(r"(criterion|finding|ac) ?-?\d", text))
            in_a_part = is_a_point and not re.search("verdict|summary|conclusion|overall", text)
        if stated := re.fullmatch(rf"({_LABEL})(?: ?(?:[:=|→—–]|-+>? |is\b:?) ?(.*)| ((?:pass|fail).*))?", text):
            value = (stated[2] or stated[3] or "").strip("| ")
            is_nested = in_a_part or re.match(r"\s+[-*+] |\s{2}", line.text)
            if re.match(r"\W*\[ \]", line.text):
                raise Misread(line, "this box is not ticked", _ONE_WORD)
            if value and not (line.text.lstrip().startswith("|") and not re.match("pass|fail", value)):
                yield _Statement(line, value, is_of_a_part=bool(is_nested) and stated[1] == "verdict")
            elif not value:
                yield from _stated_below(lines, index)
        elif stated := re.fullmatch(rf"(?:{_OVERALL}) ?[:=|→—–-] ?((?:pass|fail)(?:ed)?\b.*)", text):
            yield _Statement(line, stated[1].strip("| "))
        elif re.fullmatch(rf"(?:{_OVERALL}):?", text):
            yield from _stated_below(lines, index)


def _stated_below(lines: list[Line], index: int) -> Iterator[_Statement]:
    """Under a heading there may be reasoning instead, such as "Pass or not is decided below"."""
    below = _next_text(lines, index + 1)
    value = plain(below.text) if below and not below.is_code else ""
    if below and re.match(r"(pass|fail)(ed)?( ?[^\w ]|$| (with|if|once|provided|pending|after|but)\b)", value):
        if re.match(r"\W*\[ \]", below.text):
            raise Misread(below, "this box is not ticked", _ONE_WORD)
        yield _Statement(below, value)


def _next_text(lines: list[Line], start: int) -> Line | None:
    return next((lines[at] for at in range(start, len(lines)) if lines[at].text.strip(" \t=-")), None)


def _word(statement: _Statement) -> str:
    word = re.match(r"(?:❌ )?(fail)(?:ed|s)?\b|(pass)(?:ed|es)?\b", statement.value)
    rest = statement.value[word.end() :] if word else ""
    if not word or re.fullmatch(r"\W*(or )?(pass|fail)\W*", rest):
        raise Misread(statement.line, "the verdict is neither pass nor fail", _ONE_WORD)
    if word[2] and re.sub(_HARMLESS, "", rest).strip(" .,;:!()—–-/0123456789"):
        hint = "if something must change first, write `Verdict: fail`; otherwise move the remark above the verdict"
        raise Misread(statement.line, "a pass must stand alone, with no condition or reservation", hint)
    return word[1] or word[2]

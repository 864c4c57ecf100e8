"""What a review says of findings: the new ones with their severity, and its rulings on earlier ones."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from gitflow_agent.rules.reading.items import CRITERIA, outline_of, sections
from gitflow_agent.rules.reading.markdown import CODE_SPAN, LIST_MARKER, Line, cells
from gitflow_agent.rules.reading.marks import CLOSES, OPENS
from gitflow_agent.rules.reading.points import Point, plain

Severity = Literal["blocking", "minor"]
Answer = Literal["fixed", "dismissed", "stands"]

_FINDINGS = (
    r"(?:(?:new|open|other|further|own|my|the|bug|review) )*(?:findings?|issues|bugs|problems|defects)(?: found)?"
)
_NOUN = r"(?: (?:findings?|issues?|bugs?|problems?|severity|priority))?(?: ?#?\d+)?"
_BLOCKING = r"blocking|blockers?|(?<!, )critical"
_MINOR = r"minor|nits?|nitpick|(?:non|not)[ -]?(?:a )?block(?:ing|er)"
# These are everyday words, and so are marks only in a list of findings.
_GRAVE = r"major|high|severe|must[ -]fix"
_SLIGHT = r"low|trivial|suggestions?|info|optional"
_SAID_TO_BLOCK = (
    r"\b(?:this|it|that|which|finding) (?:is|remains) (?:still )?(?:a )?block(?:ing|er)(?: \w+)?(?:[.,;!]|$)"
)
_ONE_OF_THESE = (
    r"(?:(?:new|other|further|open|real|blocking|minor|or) )*"
    r"(?:findings?|issues?|bugs?|problems?|faults?|defects?|blockers?|ones)"
)
# All of a text that says that there are none. "No test covers it" and "nothing checks it" say more.
_NONE = (
    rf"\W*(?:(?:i |we |there (?:are|is|were) )?(?:found )?(?:none|nothing|n/a|no|0|zero|ok|no {_ONE_OF_THESE})"
    r"(?: (?:new|else|were|was|is|are|found|identified|blocking|remains?|to report|at all|this round))*"
    r"|looks good|lgtm|all good)(?:\W*$|[.;:!] | [—–(-])"
)
# In "dismissed alerts come back" the word is about the program.
_ENDS_A_RULING = r"(?= ?(?:$|[^\w\s])| (?:because|since|as|to|for|by|on|with|after|given|the|it|this|x)\b)"
_RULINGS: dict[Answer, str] = {
    "stands": r"(?:\bnot|n't|\bnever|\bpartly|\bpartially|\bhalf)[ -](?:(?:yet|been|be|fully|really) )*"
    r"(?:fixed|resolved|addressed|dismissed)|\bun(?:fixed|resolved|addressed)\b|\bfixed (?:only|in part)\b"
    rf"|\b(?:still (?:stands|open|present|there)|remains (?:open|unfixed))\b|{OPENS}(?:stands|open){CLOSES}",
    "fixed": rf"(?:{OPENS}|\b(?:is|are|was|were|been|and|but) )(?:now |since |already |both |all )?fixed\b(?! at| to)"
    rf"|(?:{OPENS}|\b(?:now|since|been) )(?:resolved|addressed|mended)\b",
    "dismissed": rf"\b(?:dismissed|withdrawn|refuted|downgraded|not upheld){_ENDS_A_RULING}"
    rf"|\bi dismiss\b|{OPENS}rejected{CLOSES}"
    r"|\b(?:upheld|but|only) (?:only )?as (?:a )?minor\b",
}
_REFERENCE = r"\b(?:f-?|findings? #?)(\d{1,4})\b"
_FILLER = r"\b(?:because|since|it|is|this|the|a|as|and|blocking|minor|ruling|status)\b"


class Note(NamedTuple):
    """One item of a review."""

    line: Line
    text: str
    severity: Severity | None
    answer: Answer | None
    has_reason: bool
    """Something follows the answer."""
    references: list[int]
    """The findings that it names before its answer, as `F2` does."""
    opens_with_answer: bool
    """No more than a number or a severity stands before it."""
    place: int | None
    """Its number in its list."""
    needs_a_severity: bool
    """It is listed as a finding, or is all that is said under that heading."""


def notes_in(text: str) -> list[Note]:
    """Never refuses, since the review may be in the ledger already."""
    points = [point for point in outline_of(text, f"{_FINDINGS}|{CRITERIA}") if point.kind != "code"]
    lists = sections(points, _FINDINGS)
    listed = {point for section in lists for point in section}
    notes = list(_among([point for point in points if point.parent is None], listed, None))
    # It is no finding, though it may be the last line under a heading such as "Blocking".
    notes = [note for note in notes if not re.fullmatch(r"verdict: \w+", plain(note.text))]
    # Beside a list of findings, or below "None", the rest only says what was looked at.
    for section in filter(None, lists):
        lines = {point.line for point in section}
        own = [note for note in notes if note.line in lines]
        prose = {point.line for point in section if point.kind == "paragraph"}
        is_empty = re.match(_NONE, section[0].text) or re.search(rf"\bno {_ONE_OF_THESE}\b", section[0].text)
        excused = lines if is_empty else prose if any(note.severity or note.answer for note in own) else set()
        notes = [note._replace(needs_a_severity=False) if note.line in excused else note for note in notes]
    return notes


def _among(siblings: list[Point], listed: set[Point], inherited: Severity | None) -> Iterator[Note]:
    for point in siblings:
        if point.kind == "code" or (_is_a_denial(point) and not _severity(point, point in listed)):
            yield from _among(point.children, listed, None)
        elif group := _group_severity(point, point in listed):
            yield from _among(_members(point), listed, group)
        elif _is_one_item(point, listed, inherited):
            yield _note(point, point in listed, inherited)
        else:
            yield from _among(point.children, listed, inherited)


def _is_a_denial(point: Point) -> bool:
    return bool(re.match(rf"(?:(?:{_BLOCKING}|{_MINOR}){_NOUN} ?[:—–-] )?{_NONE}", point.text))


def _members(title: Point) -> list[Point]:
    """What follows "None" under a title such as "Blocking" is no finding."""
    following = title.following
    if not title.children and following and following.kind == "paragraph" and title.kind == "paragraph":
        return [following]
    return [] if title.children and re.match(_NONE, title.children[0].text) else title.children


def _group_severity(point: Point, is_listed: bool) -> Severity | None:
    """Of a title that only sorts the findings below it."""
    for severity, words in _words_for(is_listed).items():
        if re.fullmatch(rf"\W*(?:{words}){_NOUN}(?: \(.*\))?\W*", point.text):
            return severity
    return None


def _is_one_item(point: Point, listed: set[Point], inherited: Severity | None) -> bool:
    """Otherwise it is a title, an introduction or a criterion, and the items are below it."""
    is_listed = point in listed
    if point.kind == "heading" and point.rank == 1:
        return False
    has_a_ruling = re.match(rf"\W*{_REFERENCE}", point.text) and any(
        each.text.startswith("ruling:") for each in point.children
    )
    if _severity(point, is_listed) or _labelled_below(point) or has_a_ruling:
        return True
    if any(_severity(each, is_listed) or _group_severity(each, is_listed) for each in point.with_descendants()):
        return is_listed and point.kind in ("number", "bullet") and len(point.children) == 1
    if point.kind == "heading":
        is_numbered = re.match(r"\W*\d", point.source) and (is_listed or inherited)
        return bool(is_numbered or re.match(rf"\W*{_REFERENCE}", point.text))
    return point.kind != "paragraph" or not point.children or bool(re.match(rf"\W*{_REFERENCE}", point.text))


def _labelled_below(point: Point) -> Severity | None:
    """As by a line `Severity: blocking` under the finding's title."""
    labelled = [
        each
        for each in point.with_descendants()
        if re.match(r"severity\b|blocking\W+(?:yes|no)\W*$", each.text)
        or (not each.children and each.kind != "heading" and re.fullmatch(r"(?:blocking|minor)\.?", each.text))
    ]
    if len(labelled) != 1 or (labelled[0].parent is not point and not re.match(r"\W*\d", point.source)):
        return None
    return None if re.fullmatch(_FINDINGS, point.text) else _severity(labelled[0], is_listed=True)


def _words_for(is_listed: bool) -> dict[Severity, str]:
    if is_listed:
        return {"blocking": f"{_BLOCKING}|{_GRAVE}", "minor": f"{_MINOR}|{_SLIGHT}"}
    return {"blocking": _BLOCKING, "minor": _MINOR}


def _severity(point: Point, is_listed: bool) -> Severity | None:
    """The two proper words come before their kin, and of those `blocking` comes first, wherever it stands."""
    if point.kind == "code":
        return None
    text = _own_words(point.source)
    says_it_does_not_block = re.search(r"\bblock(?:ing|er)\??: no(?:\W*$| \|)", text)
    if is_listed and says_it_does_not_block and (point.columns or point.is_in_a_list):
        is_about_all = not point.columns and point.parent and re.fullmatch(_FINDINGS, point.parent.text)
        return None if is_about_all else "minor"
    if labelled := re.search(r"(?:^|[·|] )severity ?[:=|—–-] ?(blocking|minor)\b(?! ?(?:/|or) )", text):
        return "blocking" if labelled[1] == "blocking" else "minor"
    if _has_mark(text, "blocking|blockers?") or re.search(_SAID_TO_BLOCK, text):
        return "blocking"
    for severity, words in [("minor", _MINOR), *_words_for(is_listed).items()]:
        if _has_mark(text, words):
            return "minor" if severity == "minor" else "blocking"
    # With no punctuation after it, as in "BLOCKING src/app.py crashes".
    opening = re.match(r"\W*(?:(blocking)|minor) (?!\W*$|or\b|and\b|findings?\b|issues?\b)", text)
    is_set_off = is_listed or re.match(
        r"\W*(?:\d+\W+)?(?:BLOCKING|MINOR|(?i:blocking|minor) (?:`|\S+[./]\w))", point.source
    )
    if opening and is_set_off and not re.match(_NONE, text[opening.end() :].lstrip(":| ")):
        return "blocking" if opening[1] else "minor"
    return None


def _has_mark(text: str, words: str) -> bool:
    marks = re.finditer(rf"(?:{OPENS}|\b(?:still|severity) )(?:{words}){_NOUN}(?={CLOSES})", text)
    values = (re.match(r" ?(?:[:=|—–(]|- ) ?(.*)", text[mark.end() :]) for mark in marks)
    return any(not value or not re.match(rf"{_NONE}|\d+(?:\W*$|[,;)]| \|)", value[1]) for value in values)


def _own_words(source: str) -> str:
    """Without code and quotations, unless they are only a mark. Emphasis sets a word off as punctuation does."""
    marks = rf"{_BLOCKING}|{_MINOR}|fixed|dismissed"

    def hidden(span: re.Match[str]) -> str:
        is_a_mark = span[0][0] == "`" and re.fullmatch(marks, plain(span[0]))
        return (
            f"[{span[0]}]"
            if is_a_mark and not re.match(r"[a-z] ", source[max(span.start() - 2, 0) : span.start()])
            else "x"
        )

    text = re.sub(rf"{CODE_SPAN}|\"[^\"]*\"|“[^“”]*”", hidden, source)
    text = re.sub(rf"(?i)(?<!no )(?<!not )\*\*({marks})\*\*(?= [^\W_])(?! (?:findings?|issues?))", r"[\1]", text)
    return plain(re.sub("[❌🔴🛑⛔🚫⚠]", "", text))


def _note(point: Point, is_listed: bool, inherited: Severity | None) -> Note:
    parts = [each for each in point.with_descendants() if each.kind != "code"]
    marks = {_labelled_below(point), *(_severity(each, is_listed) for each in parts)}
    severity: Severity | None = "blocking" if "blocking" in marks else "minor" if "minor" in marks else inherited
    said = " | ".join(_own_words(each.source) for each in parts)
    # A full stop after `F1` lets the next word stand as a mark.
    said = re.sub(rf"({_REFERENCE}) (?=\w)", r"\1. ", said)
    found = [(match, answer) for answer, words in _RULINGS.items() if (match := re.search(words, said))]
    match, answer = min(found, key=lambda each: each[0].end(), default=(None, None))
    before = said[: match.start()] if match else said[:20]
    if match and severity == "blocking" and _goes_on_to_another_fault(before, said[match.end() :], answer):
        answer = None
    after = re.sub(f"{_FILLER}|{_REFERENCE}", "", said[match.end() :]) if match else ""
    place = re.match(r"[\s*#|]*(\d{1,4})(?:[.)]|\s*\|)", point.line.text)
    return Note(
        line=point.line,
        text=_text_of(parts),
        severity=severity,
        answer=answer,
        has_reason=len(re.findall(r"\w+", after)) > 1,
        references=[int(number) for number in re.findall(_REFERENCE, before)],
        opens_with_answer=not re.search(r"[a-z]", re.sub(f"{_REFERENCE}|{_FILLER}|upheld", "", before)),
        place=int(place[1]) if place else None,
        needs_a_severity=is_listed and not severity and bool(re.search(r"[^\W\d]", re.sub(_REFERENCE, "", said))),
    )


def _goes_on_to_another_fault(before: str, after: str, answer: Answer | None) -> bool:
    """As in "blocking: the crash is fixed, but spaces hang it"."""
    return answer == "fixed" and not re.search(_REFERENCE, before) and bool(re.search(r"\b(?:but|however)\b", after))


def _text_of(parts: list[Point]) -> str:
    sources = [" | ".join(cells(each.line.text)) if each.kind == "row" else each.source for each in parts]
    text = " ".join(" ".join(re.sub(f"^{LIST_MARKER}", "", source) for source in sources).split())
    return re.sub(r"(?i)^[*`\[(]*(?:blocking|minor)(?:[*`\])]+:?|:[*`]*| [—–-]) (?:[—–-] )?", "", text)

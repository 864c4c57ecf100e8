"""What a signed spec asks for."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from gitflow_agent.rules.reading.items import (
    CRITERIA,
    TESTS_THAT_MAY_CHANGE,
    ListItem,
    by_number,
    continued_items,
    labelled_items,
    outline_of,
    sections,
)
from gitflow_agent.rules.reading.markdown import CODE_SPAN, LIST_MARKER, cells, code_spans
from gitflow_agent.rules.reading.points import Point

# These hold the criteria only in a spec that has none under their proper name.
_OTHER_NAMES = r"(?:(?:functional|non-functional) )?requirements|done when|definition of done"
# A request that was typed on one line: "Greet by name. Acceptance criteria: 1. … 2. …".
_ON_ONE_LINE = r"(?im)(?:^|(?<=[.!] ))[*_]*(?:acceptance(?: criteria)?|criteria|done when)[*_]*:[*_]* +(\S.*)"
_BY_EYE = r"(?i)[(\[][*_` ]*(?:(?:checked|verified|judged) )?by[ -]eye\b[^()]*[)\]]|(?:[—–|]| -) [*_`]*by[ -]eye\W*$"
_MARK = r"[*_`]{0,4}[(\[][*_` ]*unchanged(?: behaviou?r|[:,;] [^()]*)?[*_`. ]*[)\]][*_`]*"
_UNCHANGED = rf"(?i)^{_MARK}|{_MARK}[*_.: ]*(?:$|\|)|(?:[—–]| -) [*_`]*unchanged[*_`. ]*$"
# Here the words in brackets are the program's own.
_SAYS = r"prints?|shows?|says?|outputs?|reads?|returns?|marked|labell?ed|as|(?<!as )(?<!as it )is"
_PRINTED = rf"(?i)\b(?:(?:{_SAYS}|is|with|by|in|to):?\s+`[^`]*`|(?:{_SAYS}):?\s+\(unchanged\))"
_NOTHING = r"(?:none|nothing|n/a|no (?:existing |old |other )?tests?)\b"
# Where the names of tests end, and the reason begins.
_REASON = r"(?::| [—–-]+|\.) (?!\W*`)| \((?!`)|,? (?:because|since|which|whose|but|not|except|now|must|will|expects?)\b"
_FILE = r"[^\s:]+\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|php)"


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
    points = outline_of(text, f"{CRITERIA}|{_OTHER_NAMES}")
    items = _listed(points, CRITERIA) or labelled_items(points) or _listed(points, _OTHER_NAMES) or _inline(points)
    criteria = [_criterion(number, item) for number, item in by_number(items).items()]
    named = [name for section in sections(points, TESTS_THAT_MAY_CHANGE) for name in _tests_in(section)]
    return Asked(criteria, list(dict.fromkeys(named)))


def _listed(points: list[Point], names: str) -> list[ListItem]:
    # The section that continues a list may have one of these names as well.
    found = {item.points[0]: item for section in sections(points, names) for item in continued_items(section)}
    items = found.values()
    return [item for item in items if re.search(r"\w", _whole_text(item)) and not _says_none(item)]


def _says_none(item: ListItem) -> bool:
    return bool(re.fullmatch(r"(?i)\W*(?:none|n/a|tbd|todo)\W*", _whole_text(item)))


def _inline(points: list[Point]) -> list[ListItem]:
    stated = [found[1] for each in points if each.kind != "code" and (found := re.search(_ON_ONE_LINE, each.source))]
    listed = "\n".join(line for text in stated for line in _as_a_list(text))
    return _listed(outline_of(f"# Criteria\n{listed}", CRITERIA), CRITERIA)


def _as_a_list(text: str) -> list[str]:
    """Only the next number starts an item, so that "exits with 7. Then" does not."""
    first = re.match(r"(\(?)1([.)]) ", text)
    if not first:
        return [f"1. {text}"]
    lines: list[str] = []
    rest = text[first.end() :]
    while rest:
        number = len(lines) + 1
        following = f" {first[1]}{number + 1}{first[2]} "
        # In "1. It exits with 2. 2. It…" the second is the number.
        own, _, rest = rest.replace(following + following[1:], f"{following}{following}").partition(following)
        if rest.startswith(following):
            own += following
            rest = rest.removeprefix(following)
        lines.append(f"{number}. {own}")
    return lines


def _whole_text(item: ListItem) -> str:
    details = [re.sub(f"^{LIST_MARKER}", "", each.source) for each in item.points[1:] if each.kind != "code"]
    return " ".join(" ".join([item.head, *details]).split())


def _criterion(number: int, item: ListItem) -> Criterion:
    """`(by eye)` counts wherever it stands, since it only asks for more. `(unchanged)` must be said of the whole."""
    text = _whole_text(item)
    if re.search(_BY_EYE, re.sub(_PRINTED, "", text)):
        return Criterion(number, text, "by eye")
    has_parts = any(each.kind in ("bullet", "number") for each in item.points[1:])
    ends_in_prose = item.points[-1].kind == "paragraph" or not has_parts
    said = [item.head, text] if ends_in_prose else [item.head]
    is_unchanged = any(re.search(_UNCHANGED, re.sub(_PRINTED, "", each)) for each in said)
    return Criterion(number, text, "unchanged" if is_unchanged else "new")


def _tests_in(section: list[Point]) -> list[str]:
    """A file is named for itself only where none of its tests is, since it stands for them all."""
    names: list[str] = []
    for point in section:
        above = point.parent
        is_a_reason = above in section and above.kind != "paragraph" and not _only_files(_names_in(above))
        own = [] if is_a_reason else _names_in(point)
        if not (_only_files(own) and any(map(_names_in, point.children))):
            names += own if _only_files(own) else [name for name in own if not re.fullmatch(_FILE, name)]
    return names


def _only_files(names: list[str]) -> bool:
    return all(re.fullmatch(_FILE, name) for name in names)


def _names_in(point: Point) -> list[str]:
    if re.match(_NOTHING, point.text) or re.match(r"\s*(?:```|~~~)", point.source):
        return []
    if point.kind == "code":
        return [point.source.strip()]
    if point.kind == "row":
        return next(filter(None, map(code_spans, cells(point.line.text))), cells(point.line.text)[:1])
    text = re.sub(rf"^{LIST_MARKER}(?:\[[ xX]\] )?", "", point.source).strip()
    masked = re.sub(CODE_SPAN, lambda span: "`" * len(span[0]), text)
    reason = re.compile(_REASON).search(masked, max(masked.find("`"), 0))
    named = text[: reason.start()] if reason else text
    if spans := code_spans(named):
        return spans
    words = [word.strip("*\"'“”.") for word in re.split(r", *| and ", named)]
    if all(re.fullmatch(r"\S*(?:[Tt]est|[_/])\S*", word) for word in words):
        return words
    return [named.strip("*\"'“”.")] if point.kind in ("bullet", "number") else []

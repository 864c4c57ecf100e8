"""The items of a section, however it lists them: by numbers, bullets, labels such as `AC1:`, rows or sub-headings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from gitflow_agent.rules.reading.markdown import cells, headings, scan_leniently
from gitflow_agent.rules.reading.points import Point, plain, points_in

CRITERIA = (
    r"(?:(?:the|acceptance|success|completion|done|functional|non-functional|additional|further|spec|testable) )*"
    r"criteri(?:a|on)(?: (?:for|of|and|&|by) .*| (?:check\w*|review|results?|status|verification|assessment))?"
    r"|acceptance(?: (?:tests?|scenarios?|checks?|checklist|conditions))?|acs?"
)
TESTS_THAT_MAY_CHANGE = (
    r"(?:(?:existing|old) )?tests? (?:(?:that|which) (?:may|can|might|will|must|have to|need to)|allowed to|to)"
    r" (?:change|be (?:changed|updated|removed))(?: or .*)?"
)
# Under a heading of the criteria, these begin something else.
_ASIDE = rf"{TESTS_THAT_MAY_CHANGE}|out of scope|non-goals|assumptions|notes?|findings|required changes|verdict\b.*"
_BULLET = r"[\s>]*(?:[-*+•]\s+)?(?:\[[ xX]\]\s+)?(?:[✅✓✔☑❌]\ufe0f?\s*)?"
_NUMBERS = r"\d{1,3}(?:(?: ?[–-] ?|, ?| and | & )\d{1,3})*"
_LABELLED = (
    rf"(?:(?:acceptance )?criteri(?:on|a)|requirement|scenario|ac|fr|sc|req|c|r)[ #-]{{0,2}}(?P<label>{_NUMBERS})"
    r"(?P<part>(?:\.\d+)*)(?:[*_]*(?:[.:)\]]|\s+[—–-])|(?=[*_]|$| \()|(?=\s(?-i:[A-Z])))"
)
_NUMBERED = rf"#?(?P<number>{_NUMBERS})(?:(?P<subpart>(?:\.\d+)+)\.?|[*_]*[.):\]]|(?=\*\*)|$)(?=[\s*_]|$)"
_START = re.compile(rf"{_BULLET}(?P<emphasis>[*_]*)[(\[]?(?:{_LABELLED}|{_NUMBERED})", re.IGNORECASE)
# A paragraph that goes on with the item above it, though it is not indented.
_GOES_ON = r"(?:tests?|evidence|proof|shown by|status|result|met|not met)\b"
_LONGEST_RANGE = 100


class ListItem(NamedTuple):
    numbers: list[int]
    """As written. `1-3.` gives three, and a bullet none."""
    points: list[Point]
    """Its own, and then all that belong to it."""

    @property
    def head(self) -> str:
        """Its first paragraph, without the number."""
        return _split(self.points[0])[1]


def outline_of(text: str, names: str) -> list[Point]:
    """`names` are those of the sections that will be looked for. Never refuses."""
    lines, _ = scan_leniently(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
    apart = {line for line in lines if _START.match(line.text) or re.fullmatch(f"{names}|{_ASIDE}", _name(line.text))}
    return points_in(lines, headings(lines), apart)


def sections(points: list[Point], names: str) -> list[list[Point]]:
    """What stands under each heading, or label on a line of its own, that has one of these names."""
    found: list[list[Point]] = []
    taken: set[Point] = set()
    for index, title in enumerate(points):
        if title not in taken and title.kind not in ("code", "row") and re.fullmatch(names, _title_name(title)):
            found.append(list(_under(title, points[index + 1 :])))
            taken.update(found[-1])
    return found


def items_in(section: list[Point]) -> list[ListItem]:
    inside = set(section)
    return _among([point for point in section if point.parent not in inside], inside)


def continued_items(section: list[Point]) -> list[ListItem]:
    """With those of the next section, such as "Edge cases", where its list goes on with the next number."""
    items = items_in(section)
    while items and (title := section[-1].following) and title.kind == "heading":
        section = [] if re.fullmatch(_ASIDE, _name(title.source)) else list(title.with_descendants())[1:]
        more = items_in(section)
        if not more or not items[-1].numbers or more[0].numbers != [items[-1].numbers[-1] + 1]:
            break
        items += more
    return items


def labelled_items(points: list[Point]) -> list[ListItem]:
    """Those that say what they are, as `AC1:` does, wherever they stand."""
    labelled = [point for point in points if point.kind != "code" and _has_a_label(point)]
    return [ListItem(_split(point)[0], list(point.with_descendants())) for point in labelled]


def by_number(items: list[ListItem]) -> dict[int, ListItem]:
    """By the numbers as written, where those tell the items apart. Otherwise they are counted."""
    written = [number for item in items for number in item.numbers]
    if all(item.numbers for item in items) and len(set(written)) == len(written):
        return {number: item for item in items for number in item.numbers}
    return dict(enumerate(items, 1))


def _name(title: str) -> str:
    return re.sub(r"^\W+|(?: \(.*\))?[ :.]*$", "", plain(title[:200]))


def _title_name(title: Point) -> str:
    """A heading such as "Acceptance criteria: errors" only says which of them follow."""
    name = _name(title.source)
    return re.sub(r"^(acceptance criteria)(?::| [—–-]) .*", r"\1", name) if title.kind == "heading" else name


def _under(title: Point, following: list[Point]) -> Iterator[Point]:
    if title.kind != "heading":
        if title.kind != "paragraph":
            return iter(list(title.with_descendants())[1:])
        following = list(takewhile(lambda point: not _ends_a_label(point, title), following))
    else:
        following = list(takewhile(lambda point: point.rank > title.rank, following))
    asides = {each for point in following if _is_an_aside(point) for each in point.with_descendants()}
    return (point for point in following if point not in asides)


def _is_an_aside(point: Point) -> bool:
    is_a_title = point.kind == "heading" or (point.kind == "paragraph" and not point.line.text[0].isspace())
    # After a note in the middle of a list, the list goes on.
    return is_a_title and bool(re.fullmatch(_ASIDE, _name(point.source))) and not _resumes_a_list(point)


def _ends_a_label(point: Point, label: Point) -> bool:
    if point.kind == "heading" or _is_an_aside(point):
        return True
    is_beside = point.kind == "paragraph" and point.rank <= label.rank and not _START.match(point.source)
    return is_beside and point is not label.following and bool(point.children) and not _resumes_a_list(point)


def _resumes_a_list(point: Point) -> bool:
    return point.following is not None and point.following.kind != "heading" and _split(point.following)[0] > [1]


def _among(siblings: list[Point], inside: set[Point]) -> list[ListItem]:
    items: list[ListItem] = []
    for point in siblings:
        if point.kind == "code" or point not in inside:
            continue
        own = [each for each in point.with_descendants() if each in inside]
        if point.kind == "paragraph" and _split(point)[0] and _resumes_a_list(point) and not _has_a_label(point):
            # `1-3.` is no item to Markdown, so the `4.` below seems to be a part of it.
            items += [ListItem(_split(point)[0], [point]), *_among(point.children, inside)]
        elif _START.match(_text(point)) or point.kind in ("number", "row") or _is_an_unnumbered_item(point):
            beside = _indented_by_mistake(point)
            taken = {each for child in beside for each in child.with_descendants()}
            items.append(ListItem(_split(point)[0], [each for each in own if each not in taken]))
            items += _among(beside, inside)
        elif items and _goes_on(point, items[-1]):
            resumes = _resumes_a_list(point) or (_is_next_line(point, items[-1]) and _starts_a_number(point.following))
            later = [child for child in point.children if resumes or _has_a_label(child)]
            items[-1].points.extend([point] if later else own)
            items += _among(later, inside)
        elif nested := _among(point.children, inside):
            items += nested
        elif point.kind == "heading" and point.children:
            items.append(ListItem([], own))
    return items


def _indented_by_mistake(point: Point) -> list[Point]:
    """A `2.` under `1.` is the next item, since a list of parts would begin anew."""
    numbered = [child for child in point.children if child.kind == "number"]
    following = [number + 1 for number in _split(point)[0][-1:]]
    is_next = point.kind == "number" and numbered and following and _split(numbered[0])[0] == following
    return point.children[point.children.index(numbered[0]) :] if is_next else []


def _is_next_line(point: Point, item: ListItem) -> bool:
    return point.line.number == item.points[-1].line.number + 1


def _starts_a_number(point: Point | None) -> bool:
    return point is not None and point.kind == "number"


def _is_an_unnumbered_item(point: Point) -> bool:
    if re.match(r"scenario\b", point.text):
        return True
    only_groups = bool(point.children) and all(_split(child)[0] for child in point.children)
    return point.kind == "bullet" and not (only_groups and re.fullmatch(r"\W*\*\*[^*]+\*\*:?\s*", point.source))


def _goes_on(point: Point, item: ListItem) -> bool:
    if point.kind != "paragraph" or re.fullmatch(r"\*\*[^*]+\*\*\s*", point.source):
        return False
    return item.points[0].kind == "paragraph" or _is_next_line(point, item) or bool(re.match(_GOES_ON, point.text))


def _has_a_label(point: Point) -> bool:
    start = _START.match(_text(point))
    return bool(start and start["label"])


def _text(point: Point) -> str:
    return cells(point.line.text)[0] if point.kind == "row" else point.source


def _split(point: Point) -> tuple[list[int], str]:
    """Its numbers, and its text without them."""
    text = _text(point)
    numbers: list[int] = []
    if start := _START.match(text):
        if not start["part"] and not start["subpart"]:
            numbers = _expanded(start["label"] or start["number"])
        emphasis = start["emphasis"]
        text = text[start.end() :]
        if emphasis and start[0].count(emphasis) == 1:
            text = text.replace(emphasis[::-1], "", 1)
    if point.kind == "row":
        text = " | ".join(filter(None, [text.strip(), *cells(point.line.text)[1:]]))
    return numbers, " ".join(re.sub(rf"^{_BULLET}(?:[:—–]\s)?", "", text).split())


def _expanded(numbers: str) -> list[int]:
    spans = [(int(first), int(last or first)) for first, last in re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", numbers)]
    return [number for first, last in spans for number in range(first, last + 1)][:_LONGEST_RANGE]

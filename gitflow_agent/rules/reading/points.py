"""A review as a tree of points: its headings, paragraphs, list items and table rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Literal

from gitflow_agent.rules.reading.markdown import LIST_MARKER, Heading, Line, cells, column_names

Kind = Literal["heading", "paragraph", "number", "bullet", "row", "code"]

# A line this long may have been wrapped, so the next one goes on with it, unless that starts with a label.
_WRAPPED_LENGTH = 60
_LABEL = r"\W*[\w #-]{1,24}\W{0,2}(?::| [—–-] )"
# A column that shows how a test did without the change, or what it should give.
_OTHER_RUN = r"(?:on |the )*(?:before|old|base(?:line)?|main|without|previous|earlier|expected|mutants?|reverted)\b.*"
# The head of a table only names its columns, unless it is a conclusion: `| Overall | fail |`.
_CONCLUDING_HEAD = r"overall|final|verdict|decision|conclusion|recommendation"
# A heading's rank is its level. These follow, and each column of indentation adds two.
_BOLD_TITLE = 8
_PARAGRAPH = 9
_NUMBER_OR_ROW = 10
_BULLET = 11
_UNDER_AN_ITEM = 12
_CODE = 100
_DEEPEST_INDENT = 20


@dataclass(eq=False)
class Point:
    kind: Kind
    line: Line
    """Its first line."""
    source: str
    rank: int
    """A point belongs to the last one before it that has a lower rank."""
    columns: tuple[str, ...] = ()
    parent: Point | None = None
    children: list[Point] = field(default_factory=list)
    following: Point | None = None

    @cached_property
    def text(self) -> str:
        return plain(self.source)

    @property
    def is_in_a_list(self) -> bool:
        return self.rank > _PARAGRAPH

    def ancestors(self) -> Iterator[Point]:
        """The nearest first."""
        above = self.parent
        while above:
            yield above
            above = above.parent

    def with_descendants(self) -> Iterator[Point]:
        yield self
        for child in self.children:
            yield from child.with_descendants()


def plain(text: str) -> str:
    """In lower case, without emphasis, ornaments and the marks that start a line. Every kind of cross becomes ❌."""
    if not text.isascii():
        text = re.sub("[❌✗✘✖⛔🚫🔴🛑👎]", " ❌ ", text.replace("：", ":").replace("’", "'"))
        text = re.sub("[^\\w\\s!-~❌→—–…⚠❓•]", "", text)
    text = re.sub(r"</?(?:b|strong|em|i|p|h\d|summary)>|[*`\"“”\\]|(?<![^\W_])_++|(?<!_)_++(?![^\W_])", "", text)
    text = " ".join(text.casefold().split())
    return re.sub(r"^(?:[#>|•+ -]|\d{1,3}[.)] |\[[ x]\])++", "", text).rstrip(" #")


def points_in(lines: list[Line], titles: dict[int, Heading], verdicts: set[Line]) -> list[Point]:
    """In the order of the document. Each of the lines in `verdicts` is a point by itself."""
    columns = column_names(lines)
    points: list[Point] = []
    path: list[Point] = []
    above = ""
    for index, line in enumerate(lines):
        if not line.text.strip("|-=:*_> \t"):
            above = ""
            continue
        if index in titles:
            point = Point("heading", line, titles[index].title, titles[index].level)
        elif columns.get(index):
            names = tuple(map(plain, columns[index]))
            point = Point("row", line, _row_in_words(cells(line.text), names), _NUMBER_OR_ROW, names)
        elif index in columns and not re.match(_CONCLUDING_HEAD, plain(line.text)):
            continue
        else:
            point = _in_running_text(line, is_adjacent=bool(above) and points[-1].kind in ("number", "bullet"))
        is_wrapped = len(above) >= _WRAPPED_LENGTH and not re.match(_LABEL, line.text)
        if point.kind == "paragraph" and is_wrapped and line not in verdicts:
            points[-1].source += " " + line.text
        else:
            _attach(point, path)
            if points:
                points[-1].following = point
            points.append(point)
        above = "" if point.kind in ("heading", "row", "code") or line in verdicts else line.text
    return points


def _in_running_text(line: Line, is_adjacent: bool) -> Point:
    """`is_adjacent` says that a list item is on the line above."""
    indent = min(len(line.text) - len(line.text.lstrip()), _DEEPEST_INDENT)
    if line.is_code:
        return Point("code", line, line.text, _CODE)
    if re.fullmatch(r"\*\*\d{1,3}[.)] [^*]+\*\*\s*", line.text):
        return Point("number", line, line.text, _BOLD_TITLE)
    if re.match(r"\s*\**\d{1,3}[.)]\**\s", line.text):
        return Point("number", line, line.text, _NUMBER_OR_ROW + 2 * indent)
    if re.match(LIST_MARKER, line.text):
        return Point("bullet", line, line.text, _BULLET + 2 * indent)
    if is_adjacent and not indent:
        return Point("paragraph", line, line.text, _UNDER_AN_ITEM)
    return Point("paragraph", line, line.text, _PARAGRAPH + 2 * indent)


def _attach(point: Point, path: list[Point]) -> None:
    while path and path[-1].rank >= point.rank:
        path.pop()
    if path:
        point.parent = path[-1]
        point.parent.children.append(point)
    path.append(point)


def _row_in_words(row: list[str], names: tuple[str, ...]) -> str:
    """A yes or no says nothing without the name of its column: `No` under `Met?` becomes `met: No`."""
    said = []
    for cell, name in zip_longest(row, names, fillvalue=""):
        if re.match(r"(?:yes|no|y|n)\b(?! \w|/)|\d+$", plain(cell)) and re.search(r"\w", name):
            said.append(f"{name.rstrip('?')}: {cell}")
        elif not re.fullmatch(_OTHER_RUN, name):
            said.append(cell)
    return " | ".join(said)

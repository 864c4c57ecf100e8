"""Markdown line by line: what is prose, code, a comment or a heading.

A full parser takes longer to import than `advance` takes to run, and does not keep the lines as they were written.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.fields import LINE_LIMIT

LIST_MARKER = r"\s*(?:[-*+•]|\d{1,3}[.)])\s+"
CODE_SPAN = r"``[^`].{0,1000}?``|`[^`]+`"
_SHIELDED_OPENING = "<!<!---->--"
"""The fold drops comments even from code. It makes one pass, so of this it leaves `<!--`."""


class Line(NamedTuple):
    number: int
    text: str
    """Without comments."""
    source: str
    """As written, except that the fold cannot take any of `text` for a comment."""
    is_code: bool = False
    comment_before: str = ""
    comment_after: str = ""

    def reworded(self, text: str) -> Line:
        return self._replace(text=text, source=self.comment_before + _shielded(text) + self.comment_after)


class Heading(NamedTuple):
    level: int
    title: str
    is_underlined: bool = False


class Misread(Exception):
    """A line that cannot be read with certainty. The reader of the whole document adds its name."""

    def __init__(self, line: Line, problem: str, hint: str) -> None:
        super().__init__(problem)
        self.line = line
        self.hint = hint

    def refusal(self, code: str, name: str) -> WorkFault:
        return WorkFault(code, f"{name}, line {self.line.number}: {self}", self.hint)


def added_line(text: str) -> Line:
    return Line(0, text, _shielded(text))


def scan(text: str) -> list[Line]:
    """Raises `Misread` for a code block that is never closed, since it hides all that follows."""
    lines, unclosed = scan_leniently(text)
    if unclosed:
        raise Misread(unclosed, "this code block is never closed", "close it")
    return lines


def scan_leniently(text: str) -> tuple[list[Line], Line | None]:
    """The lines, and the start of a code block that is never closed."""
    sources = text.split("\n")
    comments = _Comments(sources)
    lines: list[Line] = []
    fence = ""
    opening = None
    for number, source in enumerate(sources, 1):
        line = _code_line(number, source) if fence else comments.strip(number, source)
        marker = re.match(r" *(`{3,}+(?=[^`]*$)|~{3,})", line.text[:LINE_LIMIT])
        lines.append(line._replace(is_code=True) if marker else line)
        if marker and not fence:
            fence = marker[1]
            opening = line
        elif marker and marker[1].startswith(fence):
            fence = ""
    return lines, opening if fence else None


def headings(lines: list[Line]) -> dict[int, Heading]:
    """By index in `lines`."""
    found = {}
    for index, line in enumerate(lines):
        if line.is_code or not line.text:
            continue
        if marks := re.match(r" {0,3}(#{1,6}(?=\s+\S)|#{2,6}(?=[^\W\d]))", line.text):
            title = " ".join(line.text[marks.end() :].split())
            found[index] = Heading(len(marks[1]), re.sub(r" #+$", "", title))
        elif level := _underlined_level(lines, index):
            found[index] = Heading(level, " ".join(line.text.split()), is_underlined=True)
    return found


def code_spans(text: str) -> list[str]:
    """What stands in backticks, without them."""
    spans = (span[2:-2] if span.startswith("``") else span[1:-1] for span in re.findall(CODE_SPAN, text))
    return [span.strip() for span in spans if span.strip()]


def cells(text: str) -> list[str]:
    """Of a table's row. Other lines have none."""
    return [cell.strip() for cell in text.strip().strip("|").split("|")] if "|" in text else []


def column_names(lines: list[Line]) -> dict[int, list[str]]:
    """For the index of each row of a table, the cells of its head. The head itself has none."""
    found: dict[int, list[str]] = {}
    names: list[str] = []
    for index, line in enumerate(lines):
        if line.is_code or "|" not in line.text:
            names = []
        elif index and "-" in line.text and not line.text.strip("|-: \t"):
            names = cells(lines[index - 1].text)
            found[index - 1] = []
        elif names:
            found[index] = names
    return found


def _underlined_level(lines: list[Line], index: int) -> int:
    """People also put `---` between sections, straight under a sentence. That makes no heading."""
    underline = lines[index + 1].text.strip() if index + 1 < len(lines) else ""
    title = lines[index].text.strip()
    if not re.fullmatch(r"={3,}|-{3,}", underline) or not title or (index and lines[index - 1].text.strip()):
        return 0
    if underline[0] == "=":
        return 1
    following = next((lines[at].text for at in range(index + 2, len(lines)) if lines[at].text.strip()), "# ")
    is_prose = title.endswith((".", "!", ":")) or re.match(r"[-*+>|] |\W*(scope|after)\W*:", title, re.IGNORECASE)
    return 0 if is_prose or re.match(r"##? ", following) else 2


def _shielded(text: str) -> str:
    return text.replace("<!--", _SHIELDED_OPENING)


def _code_line(number: int, source: str) -> Line:
    text = source.replace(_SHIELDED_OPENING, "<!--")
    return Line(number, text, _shielded(text), is_code=True)


class _Comments:
    """Takes the comments out of successive lines of prose."""

    def __init__(self, sources: list[str]) -> None:
        self._is_open = False
        self._last_closing = max((number for number, each in enumerate(sources, 1) if "-->" in each), default=0)
        self._closed_in_paragraph = set()
        closes = False
        for number in range(self._last_closing, 1, -1):
            closes = "-->" in sources[number - 1] or (closes and bool(sources[number - 1].strip()))
            if closes:
                self._closed_in_paragraph.add(number - 1)

    def strip(self, number: int, source: str) -> Line:
        if not self._is_open and "<!--" not in source:
            return Line(number, source, source)
        before = ""
        if self._is_open:
            inside, closing, source = source.partition("-->")
            before = inside + closing
            self._is_open = not closing
        text = []
        kept = [before]
        after = []
        # Within a sentence, an opening that its paragraph does not close is only text.
        starts_line = source.lstrip().startswith("<!--")
        runs_on = number in self._closed_in_paragraph or (starts_line and number < self._last_closing)
        last_closing = source.rfind("-->")
        position = 0
        for mark in re.finditer(f"{CODE_SPAN}|{_SHIELDED_OPENING}|<!--", source):
            if mark[0] != "<!--" or mark.start() < position or not (runs_on or mark.start() < last_closing):
                continue
            self._is_open = mark.start() > last_closing
            end = len(source) if self._is_open else source.index("-->", mark.start()) + 3
            shown = _code_line(number, source[position : mark.start()])
            text.append(shown.text)
            after.append(source[mark.start() : end])
            kept += [shown.source, after[-1]]
            position = end
        rest = _code_line(number, source[position:])
        return Line(number, "".join([*text, rest.text]), "".join([*kept, rest.source]), False, before, "".join(after))

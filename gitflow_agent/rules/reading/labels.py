"""The lines of a plan that give a scope or an order, with the values that are listed below them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from gitflow_agent.rules.documents import labelled
from gitflow_agent.rules.fields import LINE_LIMIT
from gitflow_agent.rules.reading.markdown import LIST_MARKER, Line, Misread, cells
from gitflow_agent.rules.reading.references import Titles
from gitflow_agent.rules.reading.scopes import has_path, read_globs

Kind = Literal["scope", "after"]

_CHANGED = r"(?:create|modify|change|edit|touch|update|add)"
SCOPE_LABEL = (
    r"(?:(?:file|path|write|edit) )?scopes?(?: globs| paths)?|in scope|globs?|touches|allowed edits|may change"
    r"|(?:(?:key|affected|target|allowed|new|changed|modified|owned) )?(?:files?|file\(s\)|paths?)"
    rf"(?: (?:likely )?(?:touched|changed|affected|modified|involved|in scope)"
    rf"| to {_CHANGED}(?:(?:/| or | and ){_CHANGED})?)?"
)
ORDER_LABEL = (
    r"(?:(?:comes|runs?|starts?|do) )?after|depends(?:[ _-]?(?:on|upon))?|dependenc(?:y|ies)|deps|blocked[ _-]by"
    r"|prerequisites?|prereqs?|predecessors?|requires|needs|follows|builds on|waits for"
)
# These also introduce other things, such as a library that is needed or the path of a URL.
_LOOSE = r"requires|needs|follows|in scope|paths?|file|touches"
# These name libraries and tools as often as subtasks.
_NEEDS = r"dependenc(?:y|ies)|deps|prerequisites?|prereqs?"
# What shows that such a line is about libraries. Without it, a misspelt title would be dropped as prose.
_LIBRARIES = r"(?i)^\W*(?:none|no|nothing)\b|\b(?:librar(?:y|ies)|packages?|stdlib|uses|installed)\b|[>=~]=|\d\.\d+\+"
# The label that makes an `After:` near it the second half of a comparison.
_BEFORE = r"(?i)\W*before\W*(?::|$)"


class Value(NamedTuple):
    line: Line
    text: str


class Label(NamedTuple):
    kind: Kind
    start: int
    end: int
    values: list[Value]


class _Head(NamedTuple):
    kind: Kind
    value: str
    is_loose: bool
    """It counts only where its value looks like a scope or an order."""


def labels_in(lines: list[Line], titles: Titles) -> Iterator[Label]:
    index = 0
    while index < len(lines):
        label = _label_at(lines, index, titles)
        if label:
            yield label
        index = label.end if label else index + 1


def looks_like(kind: Kind, text: str, titles: Titles) -> bool:
    return has_path(text) if kind == "scope" else bool(titles.mentioned(text) or _reads(kind, text, titles))


def _head(line: Line) -> _Head | None:
    if line.is_code:
        return None
    text = re.sub(rf"^{LIST_MARKER}(?:\[[ xX]\] )?|^\s*[^\x00-\x7f\w]+ ", "", line.text).replace("：", ":")
    if text.lstrip().startswith("|"):
        text = ": ".join(cells(text)) if len(cells(text)) == 2 else ""
    has_colon = ":" in text
    if not has_colon:
        text = re.sub(r" [=—–-] |(?<=\w\*\*) (?![=—–-] )|$", ":", text, count=1)
    written = text.partition(":")[0].strip(" \t*_`#>+-\xa0").casefold()
    name = re.sub(r"^[^\w(]+| ?\((?:optional|globs?|new|paths)\)$", "", " ".join(written[:100].split())).strip("*")
    kind: Kind = "scope" if re.fullmatch(SCOPE_LABEL, name) else "after"
    if kind == "after" and not re.fullmatch(ORDER_LABEL, name):
        return None
    value = labelled(text, written) or ""
    if len(value) > 20 * LINE_LIMIT:
        raise Misread(line, "this line is too long", "make it a list, with one value on each line")
    if name in ("path", "paths") and value.lstrip("`").startswith("/"):
        return None
    is_of_libraries = re.fullmatch(_NEEDS, name) and re.search(_LIBRARIES, value)
    return _Head(kind, value, is_loose=not has_colon or bool(re.fullmatch(_LOOSE, name) or is_of_libraries))


def _label_at(lines: list[Line], start: int, titles: Titles) -> Label | None:
    head = _head(lines[start])
    if head is None:
        return None
    if _is_comparison(lines, start, titles):
        head = head._replace(is_loose=True)
    values = [Value(lines[start], head.value)] if head.value else []
    end = start + 1
    for index in range(start + 1, len(lines)):
        line = lines[index]
        if not line.text.strip():
            continue
        marker = re.match(rf"{LIST_MARKER}(?:\[[ xX]\] )?", line.text)
        text = line.text[marker.end() if marker else 0 :].strip()
        if line.text.lstrip().startswith("#") or _head(line):
            break
        if line.is_code or text.startswith("|"):
            shown = lines[index : index + 3]
            if not values and any(looks_like(head.kind, each.text, titles) for each in shown):
                raise Misread(line, "a scope or an order is not read from code or a table", "make it a list")
            break
        is_adjacent = index == end
        if marker and not head.value and _is_in_list(lines[start], line):
            is_same_list = is_adjacent or not values or _indent(line) > _indent(values[0].line)
            belongs = is_same_list or _is_value(head.kind, text, titles)
        elif not values:
            belongs = looks_like(head.kind, text, titles) and not re.match(r"\W*[\w ]+:\*", text)
        else:
            could_be_one = bool(marker) or not re.search(r": | [—–-] ", text) or not head.value
            is_one = could_be_one and _is_value(head.kind, text, titles)
            belongs = is_adjacent and (is_one or values[-1].text.endswith(","))
        if not belongs:
            break
        values.append(Value(line, text))
        end = index + 1
    if head.is_loose and not any(looks_like(head.kind, value.text, titles) for value in values):
        return None
    return Label(head.kind, start, end, values)


def _is_comparison(lines: list[Line], index: int, titles: Titles) -> bool:
    """Whether the label at `index` is an `After:` that answers a `Before:`, with at most an example between them."""
    if not re.match(r"(?i)\W*after\b", lines[index].text):
        return False
    above = [line.text for line in lines[max(index - 40, 0) : index] if line.text.strip() and not line.is_code]
    return any(re.match(_BEFORE, text) and not titles.mentioned(text) for text in above[-3:])


def _indent(line: Line) -> int:
    return len(line.text.expandtabs(4)) - len(line.text.expandtabs(4).lstrip())


def _is_in_list(label: Line, item: Line) -> bool:
    """Under a label that is itself an item, only deeper items are its values."""
    return not re.match(LIST_MARKER, label.text) or _indent(item) > _indent(label)


def _is_value(kind: Kind, text: str, titles: Titles) -> bool:
    """For a line that might as well begin the spec."""
    if kind == "scope":
        return has_path(text.split(" (")[0].split(" — ")[0]) and _reads(kind, text, titles)
    return bool(titles.mentioned(text)) and _reads(kind, text, titles)


def _reads(kind: Kind, text: str, titles: Titles) -> bool:
    line = Line(0, text, text)
    try:
        found, _ = read_globs(text, line) if kind == "scope" else titles.read(text, line)
    except Misread:
        return False
    return bool(found)

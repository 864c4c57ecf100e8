"""A Markdown checklist. Nested items are subtasks, and the other lines under an item are its text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from gitflow_agent.importing.faults import at_line, no_tasks
from gitflow_agent.importing.formats.folders import checklists_in, specs_folder
from gitflow_agent.importing.formats.protocol import PlanInput
from gitflow_agent.importing.formats.spec_kit import ChecklistSection, apply_spec_kit, is_spec_kit
from gitflow_agent.importing.plans import ImportPlan, Item, names_in
from gitflow_agent.rules.documents import labelled, marked_lines
from gitflow_agent.rules.text import shorten
from gitflow_agent.rules.workflows import CANCELLED, LANDED

NAME = "checklist"
IS_FOLDER = False
_BULLET = r"(?:[-*+•–]|[0-9]{1,9}[.)])"
_CHECKBOX = re.compile(rf"\s*+{_BULLET}\s*+\[\s*+([^\]\s]?)\ufe0f?\s*+\](?![(\[])\s*+(.*)")
_HEADING = re.compile(r" {0,3}(#{1,6})\s++(.*)")
_MARKS = {**dict.fromkeys("xX✓✔✅", LANDED), "-": CANCELLED}
_TITLE_LENGTH = 200


class _PlacedLine(NamedTuple):
    place: str
    text: str
    is_prose: bool
    """As against fenced code."""


class _OpenItem(NamedTuple):
    """An item that later lines belong to, for as long as they are indented further."""

    indent: int
    item: Item


def find(folder: Path) -> list[Path]:
    found = []
    if (folder / "tasks.md").is_file():
        found.append(folder / "tasks.md")
    if specs := specs_folder(folder):
        found += checklists_in(specs)
    return found


def recognises(source: PlanInput) -> bool:
    if source.is_named_json_lines or source.suffix == ".json":
        return False
    return source.suffix in (".md", ".markdown") or source.body[:1] not in ("{", "[", "")


def read(source: PlanInput) -> ImportPlan:
    plan = ImportPlan(NAME)
    sections = [ChecklistSection("", [])]
    bodies: dict[Item, list[str]] = {}
    around: list[_OpenItem] = []
    headings: list[str] = []
    for place, line, prose in _lines(source.text, source.name, plan):
        indent = len(line) - len(line.lstrip())
        while line.strip() and around and around[-1].indent >= indent:
            around.pop()
        if prose and (box := _CHECKBOX.match(line)) and box[2]:
            item = plan.add(Item(place, title=box[2].strip(), closed=_MARKS.get(box[1])))
            if box[1] and not item.closed:
                plan.leave_out(f"the mark `[{box[1]}]` (the task comes in as not begun)", place)
            item.parent = around[-1].item if around else None
            bodies[item] = []
            sections[-1].items.append(item)
            around.append(_OpenItem(indent, item))
        elif around:
            if not (prose and _take_label(plan, around[-1].item, line, place)):
                bodies[around[-1].item].append(line)
        elif prose and (heading := _HEADING.match(line)):
            if len(heading[1]) <= 2 or re.match(r"\W*phase\b", heading[2], re.IGNORECASE):
                sections.append(ChecklistSection(" ".join(heading[2].split()), []))
            is_title = len(heading[1]) == 1 and not plan.items
            if not is_title:
                headings.append(place)
        elif line.strip(" -=*_"):
            plan.leave_out("lines outside the checklist", place)
    for item, body in bodies.items():
        item.text = dedent("\n".join(body)).strip()
    if is_spec_kit(plan):
        apply_spec_kit(plan, sections)
    else:
        for place in headings:
            plan.leave_out("headings", place)
    if not plan.items:
        raise no_tasks(source.name, "write each task as `- [ ] Title`")
    _resolve_names(plan)
    _shorten_titles(plan)
    return plan


def _lines(text: str, name: str, plan: ImportPlan) -> Iterator[_PlacedLine]:
    """Each line that is not commented out."""
    lines = text.split("\n")
    # Only a comment that begins a line can hide other lines. One within a title is part of the title.
    masked = (line if line.lstrip().startswith("<!--") else line.replace("<!--", "<") for line in lines)
    for number, seen, prose in marked_lines("\n".join(masked)):
        line = lines[number - 1].rstrip()
        place = at_line(name, number)
        is_comment = bool(line) and not seen.strip()
        if (is_comment or not prose) and _CHECKBOX.match(line):
            plan.leave_out("checkboxes in code or comments", place)
        elif is_comment:
            plan.leave_out("comments", place)
        if not is_comment:
            rest = line.lstrip()
            yield _PlacedLine(place, line[: len(line) - len(rest)].expandtabs(4) + rest, prose)


def _take_label(plan: ImportPlan, item: Item, line: str, place: str) -> bool:
    if (value := labelled(line, "after")) is not None:
        item.after.append(value)
        item.after_place = place
    elif (value := labelled(line, "scope")) is not None:
        item.scope += filter(None, (glob.strip(" \t`") for glob in value.split(",")))
    elif (value := labelled(line, "priority")) is not None:
        if item.priority is not None:
            plan.leave_out("all but the last `priority`, which is given more than once", place)
        item.priority = plan.priority(value, place)
    return value is not None


def _resolve_names(plan: ImportPlan) -> None:
    by_title: dict[str, list[Item]] = {}
    for item in plan.items:
        by_title.setdefault(_plain(item.title), []).append(item)
    for item in plan.items:
        written = [name for name in item.after if isinstance(name, str)]
        names = [name for value in written for name in ([value] if _plain(value) in by_title else names_in(value))]
        item.after = [other for name in names for other in _called(name, by_title.get(_plain(name), []), item)]


def _shorten_titles(plan: ImportPlan) -> None:
    for item in plan.items:
        if len(item.title) > _TITLE_LENGTH:
            plan.leave_out(f"the end of a title over {_TITLE_LENGTH} characters (the text has all of it)", item.place)
            item.text = f"{item.title}\n\n{item.text}".strip()
            item.title = shorten(item.title, _TITLE_LENGTH)


def _called(name: str, found: list[Item], item: Item) -> list[Item | str]:
    """Of several items with that title, a sibling. Failing that, all of them."""
    return [*([other for other in found if other.parent is item.parent] or found)] or [name]


def _plain(title: str) -> str:
    return " ".join(title.strip(" `*_\"'.").casefold().split())

"""What OpenSpec and Kiro share: a folder for each feature, with a document about it and a numbered `tasks.md`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.importing.faults import at_line
from gitflow_agent.importing.files import passing_over_faults, read_file
from gitflow_agent.importing.outlines import DONE_MARKS, PlacedLine, read_outline
from gitflow_agent.importing.plans import ChecklistName, ImportPlan, Item, add_paragraph, short_title

TASKS_FILE = "tasks.md"
# A formatter such as Prettier puts a backslash before Kiro's star.
_HEAD = re.compile(r"(\\?\*\s++)?(?:([0-9]{1,4}(?:\.[0-9]{1,4})*+[a-z]?)(?:\\?\*)?(\.?)\s++)?(.*)")


class NumberedItem(NamedTuple):
    """One checkbox."""

    item: Item
    number: str
    is_optional: bool


def add_feature(plan: ImportPlan, folder: Path, name: str, document: Path | None) -> Item:
    """A task for the feature itself. It is named after its folder, which is what both tools call it by."""
    title = re.sub(r"[-_]+", " ", name).strip() or name
    item = plan.add(Item(at_line(document, 1) if document else str(folder), name, title[0].upper() + title[1:]))
    if document:
        with passing_over_faults(plan):
            item.text = read_file(document).strip()
    return item


def read_steps(plan: ImportPlan, lines: list[PlacedLine]) -> list[NumberedItem]:
    """`2.1` is a subtask of `2` however it is indented. Each item is known as it would be in a plain checklist."""
    outline = read_outline(lines, plan, DONE_MARKS)
    items = [item for part in outline.parts for item in part.items]
    for item in items:
        above = short_title(item.parent.title) if isinstance(item.parent, Item) else ""
        item.known_as = f"{above} / {short_title(item.title)}"
    steps = []
    numbered: dict[str, Item] = {}
    for item in items:
        star, number = _take_head(item)
        item.parent = numbered.get(number.rpartition(".")[0], item.parent)
        if number:
            numbered[number] = item
        plan.shorten_title(item)
        steps.append(NumberedItem(item, number, star))
    kept = set()
    for heading, under in outline.parts:
        if heading and under and not heading.is_title and heading.text.casefold() != "tasks":
            kept.add(heading)
            for item in under:
                add_paragraph(item, f"Part of: {heading.text}")
    outline.leave_out_headings(plan, kept)
    return steps


def _take_head(item: Item) -> tuple[bool, str]:
    """Takes the star and the number off its title. In `404 page works` the number is a word."""
    head = _HEAD.match(item.title)
    assert head
    star, number, point, title = head.groups("")
    if not point and "." not in number:
        number = ""
        title = item.title.removeprefix(star)
    item.title = title or item.title
    return bool(star), number


def put_under(feature: Item, steps: list[NumberedItem], file: Path) -> None:
    for item, number, _ in steps:
        above = item.parent.title if isinstance(item.parent, Item) else ""
        item.in_checklist = ChecklistName(f"{file.parent.name}/{file.name}", item.known_as)
        # Most features have a `Write tests`.
        item.known_as = f"{feature.key} / {above} / {item.title}"
        item.key = f"{feature.key}/{number}" if number else ""
        item.parent = item.parent or feature


def chain(steps: list[NumberedItem]) -> None:
    """Each follows the sibling before it. Nothing waits for an optional one."""
    last: dict[Item | str | None, Item] = {}
    for item, _, is_optional in steps:
        item.follows = [last[item.parent]] if item.parent in last else []
        if not is_optional:
            last[item.parent] = item


def is_finished(steps: list[NumberedItem]) -> bool:
    required = [step.item for step in steps if not step.is_optional]
    return bool(required) and all(item.closed for item in required)


def take_file(inside: dict[str, Path], name: str) -> Path | None:
    """Takes it out of a folder's entries, so that what remains there is what is left behind."""
    return inside.pop(name) if name in inside and inside[name].is_file() else None


def leave_out_files(plan: ImportPlan, inside: dict[str, Path]) -> None:
    for name, path in inside.items():
        if name != ".gitkeep":
            plan.leave_out("designs and other files beside the tasks", str(path))

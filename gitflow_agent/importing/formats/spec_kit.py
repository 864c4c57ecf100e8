"""What spec-kit's `tasks.md` adds to a checklist: ids, phases in order, `[P]` for parallel work, and priorities.

No program reads this file, only models, so its shape drifts. Many have `#### T001: Store users` for a task, with its
steps or criteria as checkboxes below, and show that it is done by a mark in the heading or by a `Status:` line.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from gitflow_agent.importing.outlines import CHECKBOX, DONE_MARKS, HEADING, Checklist, OutlineHeading, PlacedLine
from gitflow_agent.importing.plans import ImportPlan, Item, add_paragraph, ending_of
from gitflow_agent.rules.documents import labelled
from gitflow_agent.rules.workflows import CANCELLED, LANDED

_ID = r"T[0-9]{3,6}[a-z]?(?:\.[0-9]{1,3})?"
_HEAD = re.compile(
    rf"[*_`\[]*({_ID})\b[*_`\]:.]*((?:[^\w\[]{{0,9}}\[[\w ,+?-]{{1,20}}\](?!\()[*`]*)*)[\s:–—-]*(.*)", re.IGNORECASE
)
_TASK_HEADING = re.compile(rf"(?:\[[^\]]{{0,9}}\]|[^\w\[]){{0,12}}?(?:task\s)?([*_`\[]*({_ID})\b.*)", re.IGNORECASE)
_DONE_IN_HEADING = re.compile(r"[✅✓✔☑]|\[[xX]\]|(?i:[\[(](?:done|completed?)[\])])|\b(?:DONE|COMPLETED?)\W*$")
_DEPENDS = re.compile(
    r"\b(?:depends?(?:\son)?|blocked\sby|dependenc(?:y|ies)|deps|prerequisites?)\b[\s:*]*+"
    rf"((?:{_ID}\b(?:[ \t,&+/–-]|and\b|\([^()\n]{{0,80}}\)(?=,))*+)+)",
    re.IGNORECASE,
)
_GARBLED_HEAD = re.compile(r"[*_`\[]*+(?:T-?[0-9X][0-9X.]*+\b|[A-Z-]*+[0-9]\S*+ \[(?:P|US[0-9]+)\])")
_NUMBERED_PHASE = re.compile(r"\W*+phase [\w.]{1,4} ?[:–—-]", re.IGNORECASE)
_STORY_TAG = re.compile(r"\[US([0-9]+)\]", re.IGNORECASE)
_STORY_IN_HEADING = re.compile(r"\b(?:user story |US)([0-9]+)", re.IGNORECASE)
_OTHER_TAG = re.compile(r"\[(?!P\]|US[0-9]+\]|X\])", re.IGNORECASE)
_RANGE = re.compile(rf"({_ID})(?:\s?[–-]\s?({_ID}))?", re.IGNORECASE)


class _Section(NamedTuple):
    heading: OutlineHeading | None
    items: list[Item]

    @property
    def title(self) -> str:
        return self.heading.text if self.heading else ""

    @property
    def has_tasks(self) -> bool:
        """As against a checklist about the plan. Models garble ids, and leave the template's `TXXX`."""
        if self.heading and self.heading.level <= 2 and _NUMBERED_PHASE.match(self.title):
            return bool(self.items)
        return any(_HEAD.match(item.title) or _GARBLED_HEAD.match(item.title) for item in self.items)


def with_tasks_as_checkboxes(lines: list[PlacedLine]) -> Iterator[PlacedLine]:
    """A heading with an id becomes a checkbox, unless it is only about a task that has one."""
    boxed = {_id_of_box(line) for line in lines}
    position = 0
    while position < len(lines):
        line = lines[position]
        position += 1
        if not (task := _task_heading(line)):
            yield line
            continue
        end = _end_of_task(lines, position, line)
        key = task[2].upper()
        body = lines[position:end]
        within = {_id_of_box(each) for each in body} - {""}
        is_range = bool((ids := _RANGE.search(task[1])) and ids[2])
        if (key in boxed and key not in within) or (is_range and within):
            yield line
            continue
        yield PlacedLine(line.place, f"- [{_mark(line.text, body)}] {task[1]}", is_prose=True)
        for each in body:
            # Only a checkbox with an id of its own is a subtask. The rest is the task's text, as it stands.
            yield PlacedLine(each.place, f"  {each.text}", is_prose=_id_of_box(each) not in ("", key))
        position = end


def _id_of_box(line: PlacedLine) -> str:
    box = CHECKBOX.match(line.text) if line.is_prose else None
    return head[1].upper() if box and (head := _HEAD.match(box[2])) else ""


def _task_heading(line: PlacedLine) -> re.Match[str] | None:
    return _TASK_HEADING.match(heading[2]) if line.is_prose and (heading := HEADING.match(line.text)) else None


def _end_of_task(lines: list[PlacedLine], start: int, heading: PlacedLine) -> int:
    for position in range(start, len(lines)):
        if _task_heading(lines[position]) or 0 < lines[position].level <= heading.level:
            return position
    return len(lines)


def _mark(heading: str, body: list[PlacedLine]) -> str:
    """By the heading, else by the first `Status:` line, else by whether every checkbox below is ticked."""
    if _DONE_IN_HEADING.search(heading):
        return "x"
    prose = [line.text for line in body if line.is_prose]
    if status := next(filter(None, (labelled(text, "status") for text in prose)), ""):
        ending = ending_of("".join(re.findall(r"\w{2,}", status)[:1]))
        is_ticked = re.match(r"\W*(?:[✅✓✔☑]|\[[xX]\])", status)
        if ending == CANCELLED:
            return "-"
        return "x" if ending == LANDED or is_ticked else " "
    marks = [box[1] for text in prose if (box := CHECKBOX.match(text))]
    return "x" if marks and all(mark in DONE_MARKS for mark in marks) else " "


def is_spec_kit(plan: ImportPlan) -> bool:
    return any(_HEAD.match(item.title) for item in plan.items)


def apply_spec_kit(plan: ImportPlan, outline: Checklist) -> None:
    """User stories follow the phases before the first of them, and any other phase follows all before it."""
    plan.format = "spec-kit"
    plan.is_strict = False
    plan.items = []
    foundation: list[Item] = []
    stories: list[Item] = []
    kept = set()
    for section in _sections(outline):
        if not section.has_tasks:
            for item in section.items:
                plan.leave_out("checkboxes in a section without task ids", item.place)
            continue
        kept.add(section.heading)
        plan.items += section.items
        _leave_out_tags(plan, section)
        if re.search(r"\buser story\b|\bUS[0-9]", section.title, re.IGNORECASE):
            stories += _chain(section, foundation)
        else:
            foundation = _chain(section, stories or foundation)
            stories = []
    outline.leave_out_headings(plan, kept)
    keys = [item.key for item in plan.items]
    for item in plan.items:
        for stated in _DEPENDS.findall(f"{item.title}\n{item.text}"):
            item.after += [key for first, last in _RANGE.findall(stated) for key in _between(keys, first, last)]


def _leave_out_tags(plan: ImportPlan, section: _Section) -> None:
    """The heading goes into each task's text, so a story that it names is not lost."""
    named = set(_STORY_IN_HEADING.findall(section.title))
    for item in section.items:
        tags = head[2] if (head := _HEAD.match(item.title)) else ""
        if _OTHER_TAG.search(tags) or set(_STORY_TAG.findall(tags)) - named:
            plan.leave_out("tags other than `[P]` and that of the heading's user story", item.place)


def _sections(outline: Checklist) -> list[_Section]:
    sections = [_Section(None, [])]
    for heading, items in outline.parts:
        if heading and (heading.level <= 2 or re.match(r"\W*phase\b", heading.text, re.IGNORECASE)):
            sections.append(_Section(heading, []))
        sections[-1].items.extend(items)
    return sections


def _chain(section: _Section, before: list[Item]) -> list[Item]:
    """Each task follows the one before, but a run of `[P]` tasks goes side by side. Returns the last of them."""
    group: list[Item] = []
    was_parallel = False
    priority = re.search(r"\bpriority\W{1,4}P([0-9])\b", section.title, re.IGNORECASE)
    for item in section.items:
        head = _HEAD.match(item.title)
        if head:
            item.key = head[1].upper()
            item.title = head[3] or head[1]
        if item.priority is None and priority:
            item.priority = int(priority[1])
        if item.parent:
            continue
        is_parallel = bool(head and "[P]" in head[2].upper()) or "[P]" in item.title.split()
        if group and not (is_parallel and was_parallel):
            before = group
            group = []
        item.follows = before
        was_parallel = is_parallel
        group.append(item)
        if section.title:
            add_paragraph(item, f"Part of: {section.title}")
    return group


def _between(keys: list[str], first: str, last: str) -> list[str]:
    first = first.upper()
    last = last.upper()
    if last and first in keys and last in keys:
        return [key for key in keys[keys.index(first) : keys.index(last)] if key] + [last]
    return [key for key in (first, last) if key]

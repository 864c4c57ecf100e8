"""What spec-kit's `tasks.md` adds to a checklist: ids, phases in order, `[P]` for parallel work, and priorities."""

from __future__ import annotations

import re
from typing import NamedTuple

from gitflow_agent.importing.plans import ImportPlan, Item

_ID = r"T[0-9]{3,6}[a-z]?(?:\.[0-9]{1,3})?"
_HEAD = re.compile(
    rf"[*_`\[]*({_ID})\b[*_`\]:.]*((?:[^\w\[]{{0,9}}\[[\w ,+?-]{{1,20}}\](?!\()[*`]*)*)[\s:–—-]*(.*)", re.IGNORECASE
)
_DEPENDS = re.compile(
    rf"\b(?:depends?\son|blocked\sby|dependenc(?:y|ies)|deps)\b[\s:*]*+((?:{_ID}\b(?:[\s,&+/–-]|and\b)*+)+)",
    re.IGNORECASE,
)
_OTHER_TAG = re.compile(r"\[(?!P\]|US[0-9]+\])", re.IGNORECASE)
_RANGE = re.compile(rf"({_ID})(?:\s?[–-]\s?({_ID}))?", re.IGNORECASE)


class ChecklistSection(NamedTuple):
    heading: str
    items: list[Item]


def is_spec_kit(plan: ImportPlan) -> bool:
    return any(_HEAD.match(item.title) for item in plan.items)


def apply_spec_kit(plan: ImportPlan, sections: list[ChecklistSection]) -> None:
    """User stories follow the phases before the first of them, and any other phase follows all before it."""
    plan.format = "spec-kit"
    plan.items = []
    foundation: list[Item] = []
    stories: list[Item] = []
    for section in sections:
        if not any(_HEAD.match(item.title) for item in section.items):
            for item in section.items:
                plan.leave_out("checkboxes in a section without task ids", item.place)
            continue
        plan.items += section.items
        for item in section.items:
            if (head := _HEAD.match(item.title)) and _OTHER_TAG.search(head[2]):
                plan.leave_out("tags other than `[P]` and a user story's", item.place)
        if re.search(r"\buser story\b|\bUS[0-9]", section.heading, re.IGNORECASE):
            stories += _chain(section, foundation)
        else:
            foundation = _chain(section, stories or foundation)
            stories = []
    keys = [item.key for item in plan.items]
    for item in plan.items:
        for stated in _DEPENDS.findall(f"{item.title}\n{item.text}"):
            item.after += [key for first, last in _RANGE.findall(stated) for key in _between(keys, first, last)]


def _chain(section: ChecklistSection, before: list[Item]) -> list[Item]:
    """Each task follows the one before, but a run of `[P]` tasks goes side by side. Returns the last of them."""
    group: list[Item] = []
    was_parallel = False
    priority = re.search(r"\bpriority\W{1,4}P([0-9])\b", section.heading, re.IGNORECASE)
    for item in section.items:
        head = _HEAD.match(item.title)
        if head:
            item.key = head[1].upper()
            item.title = head[3] or head[1]
        if item.priority is None and priority:
            item.priority = int(priority[1])
        if item.parent:
            continue
        is_parallel = bool(head and "[P]" in head[2].upper())
        if group and not (is_parallel and was_parallel):
            before = group
            group = []
        item.follows = before
        was_parallel = is_parallel
        group.append(item)
        if section.heading:
            item.text = "\n\n".join(filter(None, [item.text, f"Part of: {section.heading}"]))
    return group


def _between(keys: list[str], first: str, last: str) -> list[str]:
    first = first.upper()
    last = last.upper()
    if last and first in keys and last in keys:
        return [key for key in keys[keys.index(first) : keys.index(last)] if key] + [last]
    return [key for key in (first, last) if key]

"""Which headings of a plan are subtasks, and which hold notes or only group others."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from gitflow_agent.rules.documents import SUBTASK_LIMIT
from gitflow_agent.rules.reading.markdown import Heading, Line, Misread, headings

TASK_WORD = r"(?:sub-?task|task|story|ticket|item|st|t)"
NUMBER_WORD = rf"(?:{TASK_WORD}|step|phase|part|stage|milestone)"
NUMBER = r"\d{1,4}(?:\.\d{1,3}){0,3}[a-z]?\b"
ORDER_SECTION = (
    r"(?:(?:execution|implementation|suggested|recommended|build|task|subtask|dependency) )*"
    r"(?:order|ordering|sequence|sequencing|dependencies|dependency graph)(?: of \w+)?"
)
_SUBTASKS = r"(?:proposed )?sub-?tasks(?: of .*| for .*)?"
_GROUP = (
    r"(?:the |proposed |implementation |task |work )?(?:sub-?tasks|tasks|steps|work items|plan|breakdown|decomposition)"
    r"(?: \(.*\)| in order)?"
)
_NOTES = (
    r"(?:(?:general|global|key|open|known|final|other|additional|implementation|design|technical|plan|executive) )?"
    r"(?:overview|summary|introduction|background|context|goals?|non-goals|objectives?|approach|rationale|notes?"
    r"|risks?|mitigations?|assumptions|questions|decisions|constraints|considerations|out of scope|scope|references"
    r"|appendix|conclusion|next steps|(?:table of )?contents|parallelism|definition of done|traceability"
    rf"|(?:acceptance |success )?criteria(?: coverage| mapping| map)?|{ORDER_SECTION})"
)
_INTRODUCTION = r"^(?:files? (?:structure|map|layout)|architecture|tech stack|conventions|prerequisites)\b"
_NOTES_ON = ("notes:", "notes on ", "notes for ")
# Beside a list of subtasks these are notes. In a plan without such a list they may well be work.
_NOTES_BESIDE_A_LIST = (
    r"(?:final )?(?:self-review|testing|test (?:plan|strategy)|verification|validation|rollout|rollback|appendix)\b.*"
    r"|(?!add |write |show |create ).*\b(?:checklist|matrix|analysis|assessment|coverage)(?: \(.*\))?"
)
# A spec has criteria of its own, and opens by saying what to do or what a user can do.
_OWN_CRITERIA = r"(?i)(?:^|\. )\W*(?:acceptance(?: criteria)?|done when)\W*(?::|$)"
_ORDER = (
    r"(?i)\W*(?:(?:add|build|create|display|implement|let|list|print|render|return|show|store|write)s? "
    r"|(?:an?|the) \w+ can |users can )"
)


@dataclass
class Section:
    heading: Heading
    start: int
    """The index of its heading."""
    end: int
    """Past its last line, with the sections inside it."""
    children: list[Section] = field(default_factory=list)

    @property
    def title(self) -> str:
        return re.sub(r"(?<![\w/*`])\*\*(?=[^\s/*.])(.+?)\*\*(?![\w/*])", r"\1", self.heading.title)


def numbered(title: str) -> tuple[str, str]:
    """`Task 2: Serve users` gives `2` and `Serve users`. Without a number, the first is empty."""
    named = rf"{NUMBER_WORD}[ -]?#?({NUMBER})"
    bare = rf"({NUMBER})(?=[.):\]]| [—–-]|(?<=\.\d) )|((?<=#){NUMBER}|\d\d?(?= (?-i:[A-Z])))"
    match = re.match(rf"\W{{0,5}}?(?:{named}|{bare})[\s.):\]—–-]*", title, re.IGNORECASE)
    return (plain_number(match[1] or match[2] or match[3]), title[match.end() :]) if match else ("", title)


def plain_number(number: str) -> str:
    return number.lower().lstrip("0") or "0"


def topic(title: str) -> str:
    return re.sub(r"^\W+|[\s:*_]+$", "", numbered(title)[1].casefold()[:200])


def subtask_sections(lines: list[Line]) -> list[Section]:
    found = headings(lines)
    return _Outline(lines, found).subtasks() or _Outline(lines, found | _bold_headings(lines)).subtasks()


def _bold_headings(lines: list[Line]) -> dict[int, Heading]:
    bold = {index: re.fullmatch(r"(\d+\. )?\*\*([^*]+)\*\*:?\s*", line.text) for index, line in enumerate(lines)}
    titles = {index: (each[1] or "") + each[2] for index, each in bold.items() if each and not lines[index].is_code}
    return {index: Heading(6, " ".join(title.split())) for index, title in titles.items() if numbered(title)[0]}


def _is_called_task(section: Section) -> bool:
    return bool(re.match(rf"\W{{0,5}}{TASK_WORD}[ -]?#?\d", section.title, re.IGNORECASE))


def _is_notes(section: Section) -> bool:
    names = re.split(r", and |, | and | & | ?/ ?", re.sub(r" \(.*\)$", "", topic(section.title)))
    is_named_so = all(re.fullmatch(_NOTES, name) for name in names) or topic(section.title).startswith(_NOTES_ON)
    return is_named_so and not _is_called_task(section)


def _announces_subtasks(section: Section) -> bool:
    return _is_called_task(section) or bool(re.fullmatch(rf"{_GROUP}|{_SUBTASKS}", topic(section.title)))


def _is_group(section: Section) -> bool:
    if _is_called_task(section):
        return False
    name = topic(section.title)
    if re.fullmatch(_SUBTASKS, name) or any(map(_is_called_task, section.children)):
        return True
    return bool(re.fullmatch(_GROUP, name)) and not all(map(_is_notes, section.children))


class _Outline:
    def __init__(self, lines: list[Line], found: dict[int, Heading]) -> None:
        self._lines = lines
        self._root = Section(Heading(0, ""), 0, len(lines))
        path = [self._root]
        for index, heading in sorted(found.items()):
            while path[-1].heading.level >= heading.level:
                path.pop().end = index
            path[-1].children.append(Section(heading, index, len(lines)))
            path.append(path[-1].children[-1])

    def subtasks(self) -> list[Section]:
        tops = [each for each in self._root.children if each.heading.level == 1]
        if any(map(_is_called_task, tops)):
            return self._among(tops if _is_called_task(tops[0]) else tops[1:])
        below = [each for top in self._root.children for each in (top.children if top.heading.level == 1 else [top])]
        in_notes = {each.start for top in tops if _is_notes(top) for each in top.children}
        below = [each for each in below if each.heading.level == 2 or each.start not in in_notes]
        found = self._among([each for each in below if each.heading.level == 2 or _is_called_task(each)])
        found = found or self._among([each for each in below if each.heading.level > 2])
        for top in tops:
            holds_one = any(top.start < each.start < top.end for each in found[: SUBTASK_LIMIT + 1])
            if found and top.start > found[0].start and not holds_one and not _is_notes(top):
                raise self._unclear(top)
        return found

    def _among(self, siblings: list[Section]) -> list[Section]:
        groups = [each for each in siblings if not _is_notes(each) and _is_group(each)]
        if not groups and not any(map(_is_called_task, siblings)):
            # `### Task 1` often follows `## Overview` with no heading between them.
            groups = [each for each in siblings if any(map(_is_called_task, each.children))]
        listed = {group.start: self._among(group.children) for group in groups}
        first_list = next((start for start, found in listed.items() if found), None)
        others = [each for each in siblings if each.start not in listed and not _is_notes(each)]
        tasks = [each for each in others if _is_called_task(each)]
        if first_list is None and not tasks:
            self._check_notes(siblings, others)
            return others
        first = min(start for start in (first_list, *(each.start for each in tasks)) if start is not None)
        # Above `## Subtasks` or `## Task 1` all is introduction. Above a subtask with tasks for parts, it is not.
        is_announced = any(each.start == first and _announces_subtasks(each) for each in siblings)
        for each in others:
            if _is_called_task(each):
                continue
            if each.start < first:
                is_notes = is_announced or bool(re.match(_INTRODUCTION, topic(each.title)))
            else:
                is_notes = bool(re.fullmatch(_NOTES_BESIDE_A_LIST, topic(each.title)))
            if self._has_a_label(each):
                tasks.append(each)
            elif not is_notes:
                raise self._unclear(each)
        return sorted([*tasks, *(each for found in listed.values() for each in found)], key=lambda each: each.start)

    def _has_a_label(self, section: Section) -> bool:
        own = self._lines[section.start : section.children[0].start if section.children else section.end]
        return any(re.match(r"\W*(scope|after)\W*:", line.text, re.IGNORECASE) for line in own if not line.is_code)

    def _check_notes(self, siblings: list[Section], subtasks: list[Section]) -> None:
        """Between subtasks, or numbered or written like them, a `Summary` may be one, or a part of the one above."""
        for each in filter(_is_notes, siblings if subtasks else []):
            is_between = subtasks[0].start < each.start < subtasks[-1].start
            if is_between or numbered(each.title)[0] or self._reads_like_a_spec(each, each.start > subtasks[0].start):
                raise self._unclear(each)

    def _reads_like_a_spec(self, section: Section, is_last: bool) -> bool:
        """An introduction may well open with an order, since it sums up the whole task."""
        body = [line.text for line in self._lines[section.start + 1 : section.end] if not line.is_code]
        opening = next((text for text in body if text.strip("-= \t")), "")
        return any(re.search(_OWN_CRITERIA, text) for text in body) or (is_last and bool(re.match(_ORDER, opening)))

    def _unclear(self, section: Section) -> Misread:
        hint = (
            "head a subtask like the others, with a title that says what to do; make a part of one a deeper heading;"
            " put notes above the first subtask, under `## Notes`"
        )
        return Misread(self._lines[section.start], f"it is unclear whether `{section.title}` is a subtask", hint)

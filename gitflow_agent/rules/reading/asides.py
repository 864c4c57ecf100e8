"""Scopes and orders that a plan states in passing: in a sentence, a table or its notes.

They are never acted on, so each must agree with the `Scope:` and `After:` lines, or the plan is refused.
"""

from __future__ import annotations

import re
from itertools import pairwise

from gitflow_agent.rules.reading.labels import ORDER_LABEL, SCOPE_LABEL
from gitflow_agent.rules.reading.markdown import Line, Misread, cells, column_names, headings
from gitflow_agent.rules.reading.outline import NUMBER, NUMBER_WORD, ORDER_SECTION, TASK_WORD, topic
from gitflow_agent.rules.reading.references import NOT_AN_ORDER, Titles, key
from gitflow_agent.rules.reading.scopes import has_path

_AFTER = r"\b(?:after|depends? (?:up)?on|dependent on|blocked by|requires?|needs?|builds? on|waits? for|once)\b"
_BEFORE = r"\b(?:before|blocks|unblocks|then|followed by|required by)\b"
# "After step 2 the user sees a summary" tells what the program does: a clause goes on, and is not about the work.
_OF_TIME = ("after", "once", "before", "then")
_GOES_ON = r"(?i)[\w`*\"”],? (?:the|an?|each|every|it|they|users?) \w+"
_OF_THE_WORK = (
    rf"(?i)\b(?:{TASK_WORD}s?[ -]?#?\d|this\b|lands?\b|landed|merged|implemented|(?:is|are) (?:done|complete|finished))"
)
_ARROW = r"→|-+>|=>"
# The full stop in `1. Store users` ends none.
_SENTENCE_END = rf"(?<=[^\d\s][.!?]) |(?<=\d\.) (?=(?i:{NUMBER_WORD})s? \d)|; "
_OWN_LINE = "give the subtask a line of its own, `Scope: GLOB, GLOB`"


class Asides:
    def __init__(self, titles: Titles, earlier: dict[int, set[int]], scoped: set[int]) -> None:
        """`earlier` has all that each subtask waits for, directly or not."""
        self._titles = titles
        self._earlier = earlier
        self._scoped = scoped

    def check(self, lines: list[Line], owner: int | None) -> None:
        """`owner` is the subtask that the lines belong to."""
        columns = column_names(lines)
        for index, line in enumerate(lines):
            if columns.get(index):
                self._check_row(line, columns[index], owner)
            if owner is None and re.search(_ARROW, line.text):
                self._check_arrows(line)
            if line.text and not line.is_code:
                self._check_scope(line, owner)
                for sentence in re.split(_SENTENCE_END, line.text):
                    self._check_sentence(sentence, line, owner)
        if owner is None and not any(self._earlier.values()):
            self._check_order_sections(lines)

    def _check_scope(self, line: Line, owner: int | None) -> None:
        inline = re.search(r"(?:[.;,|(·—–]|\*\*) ?\*{0,2}(?:Scope|scope|Files)\**:\**\s*(\S+)", line.text)
        if inline and has_path(inline[1]) and (owner is not None or self._titles.mentioned(line.text)):
            raise Misread(line, "a scope within a line is not read", _OWN_LINE)
        excluded = re.fullmatch(r"(?i)\W*(?:excludes?|except|do not touch)\W*:\W*?([^\s,]+(?:, [^\s,]+)*)", line.text)
        if excluded and owner is not None and has_path(excluded[1]):
            raise Misread(line, "this does not narrow the scope", "write `Scope: GLOB, !GLOB` to exclude a path")

    def _check_row(self, line: Line, columns: list[str], owner: int | None) -> None:
        row = cells(line.text)
        subjects = self._titles.mentioned(" | ".join(row[:2]), bare_numbers=owner is None)[:1]
        for subject in subjects if owner is None else [owner]:
            for name, cell in zip(map(key, columns), row, strict=False):
                if re.fullmatch(ORDER_LABEL, name):
                    self._require(line, subject, self._titles.mentioned(cell, bare_numbers=owner is None))
                elif re.fullmatch(SCOPE_LABEL, name) and has_path(cell) and subject not in self._scoped:
                    raise Misread(line, "a scope is not read from a table", _OWN_LINE)

    def _check_arrows(self, line: Line) -> None:
        """People draw them in either direction."""
        steps = [self._titles.mentioned(part, bare_numbers=True) for part in re.split(_ARROW, line.text)]
        for left, right in pairwise(steps):
            if left and right and left[-1] not in self._earlier[right[0]] and right[0] not in self._earlier[left[-1]]:
                self._require(line, right[0], left[-1:])

    def _check_sentence(self, sentence: str, line: Line, owner: int | None) -> None:
        word = re.search(f"({_AFTER})|{_BEFORE}", sentence, re.IGNORECASE)
        if not word or re.search(NOT_AN_ORDER, sentence[: word.start()]):
            return
        rest = sentence[word.end() :]
        is_numbers = re.match(rf"[:* ]+#?{NUMBER}(?:(?:, | and ){NUMBER})*\W*$", rest)
        objects = self._titles.mentioned(re.split(NOT_AN_ORDER, rest)[0], bare_numbers=bool(is_numbers))
        named = self._titles.mentioned(sentence[: word.start()], bare_numbers=owner is None)
        if owner is not None:
            # In a spec, "after" is mostly about what the program does. It is an order only right before a name.
            start = rest.lstrip(':*`"“ ')
            is_direct = is_numbers or re.match(rf"(?i){NUMBER_WORD}s?[ -]?#?\d", start)
            if not is_direct and not any(start.startswith(self._titles.name(each)) for each in objects):
                return
            if word[0].casefold() in _OF_TIME and re.search(_GOES_ON, rest) and not re.search(_OF_THE_WORK, sentence):
                return
            named = [owner]
        if named and word[1]:
            self._require(line, named[-1], objects)
        for each in objects if named and not word[1] else []:
            self._require(line, each, named[-1:])

    def _check_order_sections(self, lines: list[Line]) -> None:
        """For a plan with no `After:` at all."""
        found = headings(lines)
        for start, end in pairwise([*found, len(lines)]):
            text = "\n".join(line.text for line in lines[start + 1 : end])
            is_order = any(re.fullmatch(ORDER_SECTION, name) for name in topic(found[start].title).split(" and "))
            if is_order and len(self._titles.mentioned(text)) > 1 and not re.search(f"{NOT_AN_ORDER}|none", text):
                hint = "put `After: Title` under each subtask that waits for another"
                raise Misread(lines[start], "this section gives an order, but no subtask has an `After:` line", hint)

    def _require(self, line: Line, later: int, earlier: list[int]) -> None:
        for each in earlier:
            if each != later and each not in self._earlier[later]:
                first = self._titles.titles[each]
                second = self._titles.titles[later]
                problem = f"this puts `{second}` after `{first}`, but no `After:` line does"
                raise Misread(line, problem, f"add `After: {first}` under `{second}`, or reword this line")

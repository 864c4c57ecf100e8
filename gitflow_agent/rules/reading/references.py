"""How a plan refers to its subtasks: by title, by number, or by both."""

from __future__ import annotations

import re
from functools import cached_property

from gitflow_agent.rules.reading.markdown import Line, Misread
from gitflow_agent.rules.reading.outline import NUMBER, NUMBER_WORD, numbered, plain_number

HINT = (
    "name subtasks of this file by title or number, as in `After: Title`; "
    "a section such as `## Notes` is none. If the line is no order, reword its label"
)
NOT_AN_ORDER = r"(?i)\b(?:not|no|nor|never|neither|independent(?:ly)?|parallel|side by side|any order)\b|n't\b"
_NOTHING = r"(?:none|nothing|n/a|no dependencies|no|[—–-])?"
_SEPARATOR = r"\s*(?:[,;]\s*(?:and\s+)?|\s(?:and|&|\+)\s+)"
_NUMBERED = rf"(?:{NUMBER_WORD}s?[ -]?)?#?({NUMBER})"
_REMARK = r"\s*\(((?:[^()]|\([^()]*\))*)\)|(?:\s*[—–:]|\s-|\.)\s+(.*)|, (?:which|because|since) (.*)"


def key(title: str) -> str:
    """What is left of a title when letter case, emphasis and quotes make no difference."""
    title = re.sub(r"\[([^\[\]]+)\]\(#[^()]*\)", r"\1", title)
    return " ".join(re.sub(r"[*`\"“”]|(?<!\w)['‘_]|['’_](?!\w)", "", title).casefold().split()).rstrip(".")


class Titles:
    """Subtasks are known by their index."""

    def __init__(self, titles: list[str]) -> None:
        self.titles = titles
        self._by_name: dict[str, list[int]] = {}
        self._by_number: dict[str, list[int]] = {}
        has_numbers = any(numbered(title)[0] for title in titles)
        for index, title in enumerate(titles):
            number, name = numbered(title)
            self._by_number.setdefault(number if has_numbers else str(index + 1), []).append(index)
            self._by_name.setdefault(key(name), []).append(index)
        self._by_name |= {key(title): [index] for index, title in enumerate(titles)}
        self._by_name.pop("", None)
        self._longest_first = sorted(self._by_name, key=len, reverse=True)

    def name(self, index: int) -> str:
        """The title without its number."""
        return numbered(self.titles[index])[1] or self.titles[index]

    def read(self, value: str, line: Line) -> tuple[list[int], bool]:
        """The subtasks in the value of an `After:`, and whether it says more than their names."""
        rest = key(value)
        if rest not in self._by_name and re.fullmatch(r"\[.*\]|\(.*\)", rest):
            rest = rest[1:-1]
        found: list[int] = []
        remarks = []
        while rest:
            named, rest = self._next(rest, line)
            found += named
            if remark := re.match(_REMARK, rest):
                remarks.append(remark[1] or remark[2] or remark[3] or "")
                rest = rest[remark.end() :]
            separator = re.match(rf"{_SEPARATOR}|$", rest)
            if not separator:
                raise Misread(line, f"no subtask is called `{value}`", HINT)
            rest = rest[separator.end() :]
        for remark_text in remarks:
            others = [each for each in self.mentioned(remark_text, in_any_case=True) if each not in found]
            if others and not re.search(NOT_AN_ORDER, remark_text):
                problem = f"it is unclear whether this subtask comes after `{self.titles[others[0]]}`"
                raise Misread(line, problem, "list it by itself, or take it out of the remark")
        return found, bool(remarks)

    def mentioned(self, text: str, in_any_case: bool = False, bare_numbers: bool = False) -> list[int]:
        """In running text a title counts only as it is spelt, since it may be an everyday word."""
        word = rf"(?:\b{NUMBER_WORD}s?[ -]?#?|#)" + ("?" if bare_numbers else "")
        numbers = rf"(?i:{word}(?<![\d.])({NUMBER}(?:(?:, | and | & ){NUMBER})*))"
        found: list[int] = []
        for match in re.finditer(rf"{self._spellings}|{numbers}", text, re.IGNORECASE if in_any_case else 0):
            found += self._by_name.get(key(match[1] or ""), [])
            for number in re.findall(NUMBER, match[2] or ""):
                found += self._by_number.get(plain_number(number), [])
        return list(dict.fromkeys(found))

    @cached_property
    def _spellings(self) -> str:
        names = {name for title in self.titles for name in (title, numbered(title)[1]) if name}
        return rf"(?<!\w)({'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})(?!\w)"

    def _next(self, text: str, line: Line) -> tuple[list[int], str]:
        """The subtasks that `text` starts with, and what follows them."""
        if name := self._name_at(text):
            return [self._only(self._by_name[name], name, line)], text[len(name) :]
        if span := re.match(rf"{_NUMBERED} ?(?:[–-]|to|through) ?{_NUMBERED}", text):
            first = self._with_number(span[1], line)
            last = self._with_number(span[2], line)
            if first < last:
                return list(range(first, last + 1)), text[span.end() :]
        if number := re.match(_NUMBERED, text):
            index = self._with_number(number[1], line)
            rest = text[number.end() :]
            title = rest.lstrip(" .):—–-")
            name = self._name_at(title)
            if name and index not in self._by_name[name]:
                raise Misread(line, f"subtask {number[1]} is `{self.titles[index]}`, not `{name}`", HINT)
            return [index], title[len(name) :] if name else rest
        if nothing := re.match(rf"{_NOTHING}(?=$|{_REMARK})", text):
            return [], text[nothing.end() :]
        raise Misread(line, f"no subtask is called `{text}`", HINT)

    def _name_at(self, text: str) -> str:
        """The longest title wins, so one with a comma or an "and" stays whole."""
        ending = rf"$|{_SEPARATOR}|{_REMARK}"
        starts = (name for name in self._longest_first if text.startswith(name))
        return next((name for name in starts if re.match(ending, text[len(name) :])), "")

    def _with_number(self, number: str, line: Line) -> int:
        if plain_number(number) not in self._by_number:
            raise Misread(line, f"no subtask has the number {number}", HINT)
        return self._only(self._by_number[plain_number(number)], number, line)

    def _only(self, indexes: list[int], name: str, line: Line) -> int:
        if len(indexes) > 1:
            raise Misread(line, f"`{name}` fits {len(indexes)} subtasks", "write the whole title")
        return indexes[0]

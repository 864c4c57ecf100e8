"""Mutants: the code with one small fault put into it."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import accumulate
from typing import Literal, NamedTuple
from zlib import crc32

from ast_grep_py import SgNode

from gitflow_agent.evidence.syntax import kinds
from gitflow_agent.evidence.syntax.changed_lines import differing_lines
from gitflow_agent.evidence.syntax.languages import language_of, parse
from gitflow_agent.evidence.syntax.operators import flaws_at
from gitflow_agent.evidence.syntax.sites import Flaw, sites_on

# A fault in an expression that is longer than this says little about one of its lines.
_MOST_LINES = 15


class Mutant(NamedTuple):
    path: str
    line: int
    """Counted from 1. Every line keeps its number."""
    kind: Literal["value", "branch", "effect"]
    what: str
    """For people, with none of the project's own text in it: `a condition turned round`."""
    start: int
    end: int
    replacement: bytes
    """For those bytes of the file."""

    @property
    def is_slight(self) -> bool:
        """Only an exact comparison notices it."""
        return self.what.endswith(("slightly", "slightly wrong value", "made longer"))

    def applied_to(self, content: bytes) -> bytes:
        return content[: self.start] + self.replacement + content[self.end :]

    def file_for(self, content: bytes) -> bytes:
        """The old lines follow in a comment, so that a test which only reads the text notices nothing."""
        language = language_of(self.path)
        if language is None:
            return self.applied_to(content)
        end = content.find(b"\n", self.end)
        lines = content[content.rfind(b"\n", 0, self.start) + 1 : end if end >= 0 else None].splitlines()
        mark = b"\n# " if language in ("python", "ruby") else b"\n// "
        return self.applied_to(content) + b"".join(mark + line for line in lines) + b"\n"


class _Candidate(NamedTuple):
    rank: float
    line: int
    function: int
    """Where the function around it starts, or -1."""
    flaw: Flaw


def mutants_of(path: str, content: bytes, lines: Collection[int]) -> list[Mutant]:
    """Of those lines, and never of tests within the file. Always in the same order, the most telling first."""
    language = language_of(path)
    tree = _tree(path, content)
    if language is None or tree is None:
        return []
    text = content.decode()
    offsets = range(len(text) + 1) if text.isascii() else [0, *accumulate(len(each.encode()) for each in text)]
    mutants: dict[tuple[tuple[int, int], str], Mutant] = {}
    for _, line, _, flaw in _spread(list(_candidates(tree, language, text, sorted(lines)))):
        start, end = flaw.span
        mutant = Mutant(path, line, flaw.kind, flaw.what, offsets[start], offsets[end], flaw.replacement.encode())
        mutants.setdefault((flaw.span, flaw.replacement), mutant)
    return list(mutants.values())


def changed_code_lines(path: str, old: bytes, new: bytes) -> set[int] | None:
    """The lines of `new` whose code differs, apart from comments, layout and tests. None if we cannot parse it.

    Where code was only taken out, they are the lines around the gap, or line 1 if no code is left.
    """
    language = language_of(path)
    old_tree = _tree(path, old) or _tree(path, b"")
    new_tree = _tree(path, new)
    if language is None or old_tree is None or new_tree is None:
        return None
    lines = differing_lines(old_tree, new_tree, language)
    # A grammar may lag behind its language. That matters only where the change is.
    for error in new_tree.find_all(kind="ERROR"):
        place = error.range()
        if lines and lines.issubset(range(place.start.line + 1, place.end.line + 2)):
            return None
    return lines


def _tree(path: str, content: bytes) -> SgNode | None:
    return None if kinds.is_minified(content) else parse(path, content)


def _candidates(tree: SgNode, language: str, text: str, lines: list[int]) -> Iterator[_Candidate]:
    line_ends = list(accumulate(len(line) + 1 for line in text.split("\n")))
    for site in sites_on(tree, language, lines):
        for flaw in flaws_at(site):
            start, end = flaw.span
            old = text[start:end]
            first = bisect_left(line_ends, start + 1) + 1
            last = first + old.count("\n")
            at = bisect_left(lines, first)
            if at == len(lines) or lines[at] > last or flaw.replacement.count("\n") != last - first:
                continue
            if lines[at] > first and last - first > _MOST_LINES and site.kind not in kinds.TEXTS:
                continue
            rank = flaw.rank
            if lines[at] > first:
                rank += 1
            if site.loop and flaw.kind == "branch":
                rank += 1  # It may keep the loop from ending, which uses up the time of all the others.
            yield _Candidate(rank, lines[at], kinds.span(site.function)[0] if site.function else -1, flaw)


def _spread(candidates: list[_Candidate]) -> list[_Candidate]:
    """Each goes back for every better one on its line, of its sort in its function, and in its function."""
    for step, group in (
        (1.0, lambda each: each.line),
        (0.5, lambda each: (each.function, each.flaw.what)),
        (0.5, lambda each: each.function),
    ):
        ahead: Counter[object] = Counter()
        moved = []
        for candidate in sorted(candidates, key=_precedence):
            moved.append(candidate._replace(rank=candidate.rank + step * ahead[group(candidate)]))
            ahead[group(candidate)] += 1
        candidates = moved
    return _varied(sorted(candidates, key=_precedence))


def _varied(ordered: list[_Candidate]) -> list[_Candidate]:
    """What keeps one sort of fault from being noticed often does so everywhere, so the first three must differ."""
    first = {each.flaw.what for each in ordered[:2]}
    if len(first) == 1:
        for at, candidate in enumerate(ordered):
            if candidate.flaw.kind != ordered[0].flaw.kind:
                return [*ordered[:2], candidate, *ordered[2:at], *ordered[at + 1 :]]
    return ordered


def _precedence(candidate: _Candidate) -> tuple[float, int, tuple[int, int]]:
    """Equals are shuffled, always in the same way, so that the top of a file does not come first."""
    return candidate.rank, crc32(b"%d" % candidate.line), candidate.flaw.span

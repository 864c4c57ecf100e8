"""A task's findings, as its reviews have raised and answered them. The fold knows nothing of them."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from gitflow_agent.rules.reading.reports import Answer, Note, Severity, notes_in
from gitflow_agent.rules.state import Change
from gitflow_agent.rules.text import one_line, shorten

# Words that any finding or answer may have, and that so tell none from another.
_COMMON = (
    r"the|and|but|for|not|now|was|are|has|its|with|when|that|this|from|does|have|been|should|because|since"
    r"|blocking|minor|finding|fixed|dismissed|upheld|report|test|tests|src"
)
_ENOUGH_WORDS = 3
_SHOWN_LENGTH = 160


class ReviewFinding(NamedTuple):
    number: int
    """Counted through the whole task. Reviews call the second `F2`."""
    phase: str
    severity: Severity
    text: str
    change: Change
    """The one in which it was last found."""
    answer: Answer = "stands"
    reason: str = ""
    """The words that answered it."""

    @property
    def is_answered(self) -> bool:
        return self.answer != "stands"

    @property
    def blocks(self) -> bool:
        return self.severity == "blocking" and not self.is_answered

    def describe(self) -> str:
        return f"F{self.number} ({self.phase}) {one_line(shorten(self.text, _SHOWN_LENGTH))}"


class Findings:
    """Reads a task's reviews, oldest first."""

    def __init__(self, is_same: Callable[[Change, Change], bool]) -> None:
        self._is_same = is_same
        self._found: list[ReviewFinding] = []

    def of(self, change: Change) -> list[ReviewFinding]:
        """Nothing is fixed in the very change in which it was found."""
        return [
            each._replace(answer="stands", reason="") if self._is_unfixed(each, change) else each
            for each in self._found
        ]

    def read(self, text: str, phase: str, change: Change, may_answer: bool) -> Outcome:
        raised = []
        unclear = []
        earlier = list(self._found)
        for note in notes_in(text):
            meant = _meant_by(note, earlier)
            is_an_answer = meant and note.answer and (may_answer or not _may_be_new(note, meant))
            if is_an_answer and note.answer == "stands":
                raised += [self._raise(self._found[each.number - 1]._replace(change=change)) for each in meant]
            elif is_an_answer:
                self._answer(meant if may_answer else [], note, change)
            elif note.severity:
                finding = self._raise(self._as_finding(note.text, note.severity, phase, change))
                raised.append(finding)
                if may_answer and note.answer == "dismissed":
                    self._answer([finding], note, change)
            elif note.needs_a_severity and not (earlier and note.answer in ("fixed", "dismissed")):
                unclear.append(note)
        return Outcome([each for each in (self._found[one.number - 1] for one in raised) if each.blocks], unclear)

    def _as_finding(self, text: str, severity: Severity, phase: str, change: Change) -> ReviewFinding:
        """One that is found again in the same words keeps its number, and never becomes less grave by that."""
        again = [each for each in self._found if each.text.casefold() == text.casefold()]
        if again and (again[0].severity == "blocking" or severity == "minor"):
            return again[0]._replace(change=change) if again[0].severity == severity else again[0]
        return ReviewFinding(len(self._found) + 1, phase, severity, text, change)

    def _raise(self, finding: ReviewFinding) -> ReviewFinding:
        finding = finding._replace(answer="stands", reason="")
        self._found[finding.number - 1 : finding.number] = [finding]
        return finding

    def _answer(self, findings: list[ReviewFinding], note: Note, change: Change) -> None:
        for each in findings:
            answered = self._found[each.number - 1]._replace(answer=note.answer or "stands", reason=note.text)
            if (note.has_reason or note.answer == "fixed") and not self._is_unfixed(answered, change):
                self._found[each.number - 1] = answered

    def _is_unfixed(self, finding: ReviewFinding, change: Change) -> bool:
        return finding.answer == "fixed" and self._is_same(finding.change, change)


class Outcome(NamedTuple):
    """Of one review."""

    blocking: list[ReviewFinding]
    """What it has found, or found again."""
    unclear: list[Note]
    """Listed as findings, but neither blocking nor minor."""


def _may_be_new(note: Note, meant: list[ReviewFinding]) -> bool:
    """A reviewer may number its own findings, and "the crash is fixed, but spaces hang it" is a new one."""
    if note.severity is None or not note.references:
        return note.severity is not None
    is_repeated = all(_telling_words(each.text) <= _telling_words(note.text) for each in meant)
    return not (note.opens_with_answer or is_repeated)


def _meant_by(note: Note, findings: list[ReviewFinding]) -> list[ReviewFinding]:
    """By number, or else the one finding that has most of its words."""
    if note.references:
        return [each for each in findings if each.number in note.references]
    words = _telling_words(note.text)
    shared = {each.number: len(words & _telling_words(each.text)) for each in findings}
    close = [each for each in findings if shared[each.number] >= _needed(each)]
    best = [each for each in close if shared[each.number] == max(shared[other.number] for other in close)]
    if close:
        return best if len(best) == 1 else []
    return [each for each in findings if each.number == note.place and note.opens_with_answer]


def _needed(finding: ReviewFinding) -> int:
    count = len(_telling_words(finding.text))
    return max(1, min(_ENOUGH_WORDS, count if count < 3 else (count + 1) // 2))


def _telling_words(text: str) -> set[str]:
    """Cut short, so that "crashes" meets "crash". A path counts as one word."""
    words = re.findall(r"\w[\w./]+\w", text.casefold())
    return {
        word if re.search(r"[./]", word) else word[:5].rstrip("s") for word in words if not re.fullmatch(_COMMON, word)
    }

"""The record of evidence: test ids, counts and line numbers, and never a file's text or a program's output."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.events import DOCUMENT_LIMIT
from gitflow_agent.rules.evidence_rules import evidence_text
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.state import State, Task
from gitflow_agent.rules.text import shorten

# How each concern about old tests begins.
BROKEN = "an old test"
WEAKER = "the tests may be weaker"
_ITEMS_KEPT = 50
_PROOFS_KEPT = 200
_TEXT_KEPT = 400
_LOG_LABEL = "automaton-evidence: "


class Proof(NamedTuple):
    number: int
    criterion: str
    tests: list[str]
    shown: bool
    how: str
    """What shows it, or why nothing does."""


class OldTest(NamedTuple):
    """One that passed on the base, and now fails or has lost its strength."""

    id: str
    file: str
    name: str
    what: str
    may_change: bool = False
    """The signed spec names it."""


class Survivor(NamedTuple):
    """A mutant that no test noticed."""

    path: str
    line: int
    what: str


class Counts(NamedTuple):
    passed: int = 0
    new: int = 0
    """Tests that the change adds or rewrites."""
    new_failing_before: int = 0
    """Those of them that fail on the old code."""
    mutants: int = 0
    """That were tried on the changed lines."""
    noticed: int = 0


class Evidence(NamedTuple):
    checks: list[str]
    counts: Counts
    proofs: list[Proof]
    broken: list[OldTest]
    weakened: list[OldTest]
    survivors: list[Survivor]
    notes: list[str]
    """What else was seen, or could not be. None of it calls for a person."""
    concerns: list[str]
    mendable: list[str]
    """Those of the concerns that the author may be able to do something about."""

    @property
    def untested_places(self) -> list[str]:
        return list(dict.fromkeys(f"{each.path}:{each.line}" for each in self.survivors))

    def public(self) -> dict[str, Any]:
        """As `--json` shows it."""
        return {
            "checks": self.checks,
            "counts": self.counts._asdict(),
            "criteria": [each._asdict() for each in self.proofs],
            "broken": [each.id for each in self.broken],
            "may_change": [each.id for each in self.broken if each.may_change],
            "weakened": [each.id for each in self.weakened],
            "untested": [each._asdict() for each in self.survivors],
            "notes": self.notes,
            "concerns": self.concerns,
        }


def encode_evidence(evidence: Evidence, mask: Callable[[str], str]) -> str:
    """One text, since an event's fields may not nest this deeply. Long lists are cut; the concerns give the counts."""

    def plain(value: Any, kept: int = _ITEMS_KEPT) -> Any:
        if isinstance(value, str):
            return shorten(mask(value), _TEXT_KEPT)
        if isinstance(value, list):
            return [plain(each, kept=5) for each in value[:kept]]
        if hasattr(value, "_asdict"):
            return {name: plain(each, kept) for name, each in value._asdict().items()}
        return value

    if len(evidence.proofs) > _PROOFS_KEPT:
        evidence = evidence._replace(
            notes=[f"the record lists only the first {_PROOFS_KEPT} criteria", *evidence.notes]
        )
    proofs = [plain(proof, kept=5) for proof in evidence.proofs[:_PROOFS_KEPT]]
    return json.dumps(plain(evidence._replace(proofs=[])) | {"proofs": proofs}, separators=(",", ":"))


def recorded_evidence(state: State, task: Task) -> Evidence | None:
    """Of the task's change as it is now. A worker wrote it, so one that is malformed counts as none."""
    return _decoded(evidence_text(state, task))


def log_line(evidence: Evidence, mask: Callable[[str], str]) -> str:
    """For the checks job to print. Encoded, so that neither a runner nor a terminal acts on a test's name."""
    from base64 import b64encode
    from zlib import compress

    return _LOG_LABEL + b64encode(compress(encode_evidence(evidence, mask).encode())).decode()


def evidence_in_log(log: str) -> Evidence | None:
    """What its last such line says. The pull request's own code could have printed that."""
    import zlib
    from base64 import b64decode

    _, label, rest = log.rpartition(_LOG_LABEL)
    with suppress(ValueError, IndexError, zlib.error):
        packed = b64decode(rest.split(maxsplit=1)[0]) if label else b""
        return _decoded(zlib.decompressobj().decompress(packed, DOCUMENT_LIMIT).decode())
    return None


def _decoded(text: str | None) -> Evidence | None:
    with suppress(Refusal, ValueError, TypeError, RecursionError):
        return _decode(Fields(dict(json.loads(text)))) if text else None
    return None


def _decode(table: Fields) -> Evidence:
    counts = table.table("counts")
    return Evidence(
        checks=table.lines("checks"),
        counts=Counts(*(counts.integer(name, 0) for name in Counts._fields)),
        proofs=[_proof(each) for each in table.tables("proofs")],
        broken=[_old_test(each) for each in table.tables("broken")],
        weakened=[_old_test(each) for each in table.tables("weakened")],
        survivors=[
            Survivor(each.line("path"), each.integer("line"), each.line("what")) for each in table.tables("survivors")
        ],
        notes=table.lines("notes"),
        concerns=table.lines("concerns"),
        mendable=table.lines("mendable"),
    )


def _proof(table: Fields) -> Proof:
    return Proof(
        table.integer("number"),
        table.line("criterion", ""),
        table.lines("tests"),
        table.flag("shown"),
        table.line("how"),
    )


def _old_test(table: Fields) -> OldTest:
    return OldTest(
        table.line("id"), table.line("file", ""), table.line("name", ""), table.line("what"), table.flag("may_change")
    )

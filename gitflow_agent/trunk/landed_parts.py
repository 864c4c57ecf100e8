"""The commits of a range that are only a part of a change, which has landed whole."""

from __future__ import annotations

from contextlib import suppress

from gitflow_agent.git.history import branch_tips
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.trunk.attributions import Attribution
from gitflow_agent.trunk.gate import Gate, Judgement
from gitflow_agent.trunk.provenance import attributions_of
from gitflow_agent.trunk.stretches import stretch_around


class LandedParts:
    """For a range of `branch` from `old`, which `gate` judges."""

    def __init__(self, ledger: Ledger, gate: Gate, branch: str, old: CommitId) -> None:
        self._ledger = ledger
        self._gate = gate
        self._branch = branch
        self._old = old
        self._judged: dict[CommitId, tuple[CommitId, Judgement]] = {}

    def among(self, commits: list[CommitId]) -> dict[CommitId, list[Attribution]]:
        """A range can cut through a change only at its ends, so the search goes inwards from both."""
        found: dict[CommitId, list[Attribution]] = {}
        for inwards in (commits, commits[:0:-1]):
            for commit in inwards:
                if commit in found or not (parts := self._parts_of(commit)):
                    break
                found[commit] = parts
        return found

    def _parts_of(self, commit: CommitId) -> list[Attribution]:
        """Empty unless all of them are approved, and have landed."""
        with suppress(Refusal):
            parts = attributions_of(self._ledger, commit)
            if all((part.approved_by or part.exemption) and self._came_with(commit, part.landing) for part in parts):
                return parts
        return []

    def _came_with(self, commit: CommitId, landing: CommitId | None) -> bool:
        """Any worker can record any commit as a landing, also one that was pushed past the gate, or never."""
        ledger = self._ledger
        repository = ledger.repository
        if landing is None or repository.is_ancestor(landing, self._old):
            return False
        tips = [tip for tip in branch_tips(repository, self._branch) if repository.is_ancestor(commit, tip)]
        if not tips or not all(repository.is_ancestor(landing, tip) for tip in tips):
            return False
        if landing not in self._judged:
            start = stretch_around(ledger, landing, []).revisions[0].id
            self._judged[landing] = start, self._gate.judge(start, landing)
        start, judgement = self._judged[landing]
        is_refused = any(each.commit in (commit, landing) for each in judgement.unexplained)
        return not is_refused and repository.is_ancestor(commit, landing) and not repository.is_ancestor(commit, start)

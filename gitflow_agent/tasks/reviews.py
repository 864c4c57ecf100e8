"""The reviews that a task has had, read from its events: their findings, and which change each of them saw."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gitflow_agent.changes.measure import (
    branch_base,
    branch_head,
    change_between,
    is_at_hand,
    is_same_change,
    judged_tree,
    origin_tree,
    replay_change,
)
from gitflow_agent.changes.resolutions import holds_change
from gitflow_agent.git.history import message_of
from gitflow_agent.ledger.log import events_of
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.authorship import DOUBTFUL
from gitflow_agent.rules.documents import decode, parse_verdict
from gitflow_agent.rules.errors import EnvironmentFault, Refusal
from gitflow_agent.rules.events import parse_message
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.ids import CommitId, TreeId
from gitflow_agent.rules.phase_rules import read_change, read_clues
from gitflow_agent.rules.review_phases import is_in_review, review_phases
from gitflow_agent.rules.reviewed import has_been_reviewed
from gitflow_agent.rules.state import Change, Clues, Task, have_same_trees
from gitflow_agent.rules.workflows import Phase

if TYPE_CHECKING:
    from gitflow_agent.rules.findings import Findings, Outcome, ReviewFinding


class Review(NamedTuple):
    """A report or a verdict that was handed in."""

    event: CommitId
    step: str
    phase: Phase
    document: bytes
    change: Change
    clues: Clues
    request: dict[str, str]
    """What had been asked for by then: the blob of each planning phase, and the task's text where it was edited."""
    is_doubtful: bool
    """Nothing shows that it is another's than the author's."""
    is_called_back: bool = False
    """Somebody has since asked for this phase to be done again."""
    is_of_subtasks: bool = False
    """Its subtasks' reviews stood in for it, and its findings are theirs."""

    @property
    def text(self) -> str:
        return decode(self.document, self.phase.artifact)

    @property
    def fails(self) -> bool:
        return self.phase.verdict and parse_verdict(self.text, self.phase.artifact) == "fail"


class _LaterEdit(NamedTuple):
    """Made after a round's hunts, by a later review or by the pass that mends. The referee sees it."""

    before: Change
    after: Change
    mends: bool


def findings_of(ledger: Ledger, task: Task) -> list[ReviewFinding]:
    """Of every round, in the order in which they were found."""
    return Reviews(ledger, task).findings(task.change) if task.change and has_been_reviewed(ledger.state, task) else []


def standing_review(ledger: Ledger, task: Task) -> Review | None:
    """If there is one, `advance` needs no new document, and nobody need be asked to write one."""
    if not is_in_review(ledger.state, task) or task.artifact_name not in task.artifacts:
        return None
    change = change_on_branch(ledger, task)
    return change and Reviews(ledger, task).standing(change)


def last_reviewed(ledger: Ledger, task: Task) -> TreeId | None:
    """A diff from this tree to the branch is what has changed since its phase last looked, and nothing of the trunk's.

    None where the phase has to look at the whole change.
    """
    if not is_in_review(ledger.state, task) or task.artifact_name not in task.artifacts:
        return None
    change = change_on_branch(ledger, task)
    return change and Reviews(ledger, task).last_seen(change["commit"])


def change_on_branch(ledger: Ledger, task: Task) -> Change | None:
    """A conflict may have been resolved since the change was recorded. None where this clone cannot tell."""
    head = branch_head(ledger, task)
    with suppress(EnvironmentFault):
        if head:
            return change_between(ledger.repository, branch_base(ledger, task, head), ledger.repository.tree(head))
    return None


class Reviews:
    def __init__(self, ledger: Ledger, task: Task) -> None:
        self._ledger = ledger
        self.task = task
        self._phases = ledger.state.phases(task)
        self._request: dict[str, str] = {}
        self._all: list[Review] = []
        self.passes: dict[str, list[int]] = {}
        """The minor findings that each pass was to mend, by the step that it began."""
        self.called_back: set[str] = set()
        """The phases that somebody has asked to be done again, and that have not been since."""
        self._answered_since: set[CommitId] = set()
        self._handed_in: Change | None = None
        self._edits: list[_LaterEdit] = []
        for entry in events_of(ledger, task.id):
            if not entry.void and entry.kind in ("answer", "resume"):
                self._answered_since |= {review.event for review in self._all if review.phase.verdict}
            if not entry.void and entry.kind in ("advance", "submit", "reject", "reopen", "edit"):
                event = CommitId(entry.id)
                self._take(event, entry.kind, Fields(parse_message(message_of(ledger.repository, event))[2]))

    @property
    def phase(self) -> Phase:
        return self._phases[self.task.position]

    @property
    def of_this_phase(self) -> list[Review]:
        return [review for review in self._all if review.phase.name == self.task.phase]

    @property
    def has_any_of_its_own(self) -> bool:
        return any(not review.is_of_subtasks for review in self._all)

    def last_of(self, phase: str) -> Review | None:
        return next((review for review in reversed(self._all) if review.phase.name == phase), None)

    def findings(self, change: Change) -> list[ReviewFinding]:
        return self._read()[0].of(change) if self._all else []

    def with_one_more(self, text: str, change: Change) -> tuple[Outcome, list[ReviewFinding]]:
        """What a document of the present phase would find, and all findings as they would then be."""
        findings = self._read()[0]
        outcome = findings.read(text, self.phase.name, change, self._may_answer(self.phase))
        return outcome, findings.of(change)

    def standing(self, change: Change) -> Review | None:
        """This phase's last word, if it was on this very change and request, and not against it."""
        review = next(reversed(self.of_this_phase), None)
        if review is None or review.is_called_back or review.is_of_subtasks or review.step == self.task.step:
            return None
        if review.fails or (review.is_doubtful and review.phase.verdict) or not self.is_about(review, change):
            return None
        outcome = self._outcomes[review.event]
        if outcome.blocking or (outcome.unclear and not review.phase.verdict):
            return None
        is_overtaken = review.phase.verdict and any(finding.blocks for finding in self.findings(change))
        return None if is_overtaken else review

    def standing_but_for_later_edits(self, change: Change) -> Review | None:
        """This phase's last report, if only what follows it in a round has changed the work since."""
        review = self.last_of(self.task.phase)
        if review is None or review.phase.verdict or not self.standing(review.change):
            return None
        return review if self._has_grown_into(review, change) else None

    def _has_grown_into(self, review: Review, change: Change) -> bool:
        grown = review.change
        for edit in self._edits:
            if self.is_same(grown, edit.before):
                grown = edit.after
        return review.request == self._request and grown != review.change and self.is_same(grown, change)

    def standing_objection(self, change: Change) -> Review | None:
        """This phase's last word, if it sent this very change back. A verdict yields once a person has had a say."""
        review = self.last_of(self.task.phase)
        if review is None or review.is_called_back or review.event in self._answered_since:
            return None
        if not review.fails and not self.has_sent_back(review):
            return None
        is_seen = self.is_about(review, change) or (not review.phase.verdict and self._has_grown_into(review, change))
        return review if is_seen else None

    def before_mending(self, change: Change) -> TreeId | None:
        """The whole tree as it was, if this change is what a pass has left."""
        edit = next((each for each in reversed(self._edits) if each.mends), None)
        if edit is None or not self.is_same(edit.after, change):
            return None
        return self._carried_over(edit.before, change["commit"])

    def is_about(self, review: Review, change: Change) -> bool:
        if review.request != self._request:
            return False
        return self.is_same(review.change, change) or self._is_resolution(review, change)

    def has_sent_back(self, review: Review) -> bool:
        """By its findings. A verdict that fails has done so by itself."""
        return not review.phase.verdict and bool(self._outcomes[review.event].blocking)

    def is_same(self, earlier: Change, later: Change) -> bool:
        """Also after a rebase, or a merge from the trunk."""
        if have_same_trees(earlier, later):
            return True
        repository = self._ledger.repository
        if earlier["commit"] == later["commit"] or not self._is_at_hand(later):
            return False
        self._is_at_hand(earlier)
        before = origin_tree(repository, later)
        after = judged_tree(repository, later)
        return bool(before and after and is_same_change(repository, earlier, before, after))

    def last_seen(self, base: CommitId) -> TreeId | None:
        """What this phase last reviewed, carried over to `base`, if that was for the same request and is here."""
        review = next(reversed(self.of_this_phase), None)
        if review is None or review.is_called_back or review.is_doubtful or review.request != self._request:
            return None
        return self.seen_by(review, base)

    def latest(self) -> Review | None:
        """Of the phase that the task is in, or else of any. The author's own do not count."""
        others = [review for review in self._all if not review.is_doubtful]
        own = [review for review in others if review.phase.name == self.task.phase]
        return next(reversed(own or others), None)

    def seen_by(self, review: Review, base: CommitId) -> TreeId | None:
        """The change that it reviewed, carried over to `base`. None if this clone lacks that change."""
        return self._carried_over(review.change, base)

    def _carried_over(self, change: Change, base: CommitId) -> TreeId | None:
        repository = self._ledger.repository
        if not self._is_at_hand(change):
            return None
        tree = replay_change(repository, change, repository.tree(base)).tree
        repository.objects.flush()
        return tree

    def _is_resolution(self, review: Review, change: Change) -> bool:
        """Whether no more has happened since than a conflict in free paths."""
        repository = self._ledger.repository
        if not self._ledger.policy.free or not self._is_at_hand(change):
            return False
        before = origin_tree(repository, change)
        after = judged_tree(repository, change)
        return bool(before and after and holds_change(self._ledger, review.change, before, after))

    def _is_at_hand(self, change: Change) -> bool:
        clues = next((review.clues for review in self._all if review.change == change), self.task.clues)
        return is_at_hand(self._ledger.repository, change, clues)

    @cached_property
    def _outcomes(self) -> dict[CommitId, Outcome]:
        return self._read()[1]

    def _read(self) -> tuple[Findings, dict[CommitId, Outcome]]:
        from gitflow_agent.rules.findings import Findings

        findings = Findings(self.is_same)
        outcomes = {}
        for review in self._all:
            # An author who could close a finding would keep it from the reviewer who comes after.
            may_answer = self._may_answer(review.phase) and not review.is_doubtful
            text = "" if review.is_of_subtasks else review.text
            outcomes[review.event] = findings.read(text, review.phase.name, review.change, may_answer)
        return findings, outcomes

    def _may_answer(self, phase: Phase) -> bool:
        """Where there is a referee, no finding is closed without it."""
        return phase.verdict or not any(each.verdict for each in self._phases)

    def _take(self, event: CommitId, kind: str, fields: Fields) -> None:
        if kind == "edit":
            self._request |= {"": fields.text("text", "")} if "text" in fields else {}
        elif kind in ("reject", "reopen"):
            self._take_going_back(event, kind, fields)
        else:
            self._take_change(fields)
            if "blob" in fields:
                self._take_document(event, fields)

    def _take_going_back(self, event: CommitId, kind: str, fields: Fields) -> None:
        """A person who rejects the work has overruled the verdict, wherever they send it."""
        names = {fields.line("to"), *(phase.name for phase in self._phases if phase.verdict and kind == "reject")}
        self.called_back |= names
        self._all = [each._replace(is_called_back=True) if each.phase.name in names else each for each in self._all]
        # The fold does not read this field, so it may hold anything.
        with suppress(Refusal, ValueError):
            self.passes[event] = [int(label.removeprefix("F")) for label in fields.lines("mends")]

    def _take_change(self, fields: Fields) -> None:
        change = read_change(fields)
        name = fields.line("file", "").rpartition("/")[2] if "blob" in fields else ""
        reviews = review_phases(self._ledger.state, self.task)
        is_by_a_review = any(phase.artifact == name and phase.edit != "nothing" for phase in reviews)
        mends = "mends" in fields and bool(self.passes.get(fields.line("step")))
        if change and self._handed_in and change != self._handed_in and (mends or is_by_a_review):
            self._edits.append(_LaterEdit(self._handed_in, change, mends))
        self._handed_in = change

    def _take_document(self, event: CommitId, fields: Fields) -> None:
        """The fold does not check an event's `phase`, so its document's name says which it was."""
        name = fields.line("file", "").rpartition("/")[2]
        state = self._ledger.state
        blob = fields.object_id("blob")
        if any(phase.artifact == name for phase in self._phases[: state.work_position(self.task)]):
            self._request[name] = blob
        phase = next((phase for phase in review_phases(state, self.task) if phase.artifact == name), None)
        change = read_change(fields)
        spared = fields.values.get("spared")
        if phase is None or change is None or spared not in (None, "subtasks"):
            return
        self.called_back.discard(phase.name)
        document = self._ledger.repository.objects.content(blob)
        credit = fields.values.get("reviewer")
        is_doubtful = isinstance(credit, dict) and credit.get("independence") in DOUBTFUL
        step = fields.line("step")
        review = Review(event, step, phase, document, change, read_clues(fields), {**self._request}, is_doubtful)
        self._all.append(review._replace(is_of_subtasks=spared == "subtasks"))

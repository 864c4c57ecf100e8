"""The witness's look at one open pull request: what it signs, and what it then tells the forge."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from gitflow_agent.changes.backers import awaited_for_record
from gitflow_agent.forges.api import ChecksRun, ForgeApi, ForgeComment, ForgeReview, Pull
from gitflow_agent.forges.witness import task_approvals
from gitflow_agent.forges.witness.counting import (
    WeighedReview,
    count_reviews,
    latest_reviews,
    objection_to_reviewer,
)
from gitflow_agent.forges.witness.makers import Makers, holders_of
from gitflow_agent.forges.witness.named_task import named_task, open_tasks_in
from gitflow_agent.forges.witness.reports import PullSighting, report_open
from gitflow_agent.forges.witness.standing import (
    GateAnswer,
    GateStatus,
    PullStanding,
    ask_gate,
    reason_to_run_again,
    status_of,
)
from gitflow_agent.forges.witness.unseen import unseen_part
from gitflow_agent.forges.witness.work import is_its_change, work_of
from gitflow_agent.git.diffs import changed_files
from gitflow_agent.guard.permit import is_protected
from gitflow_agent.ledger.guarded_branches import Tips
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.evidence import evidence_in_log
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.pulls import EXEMPTION, pull_record
from gitflow_agent.rules.state import Task
from gitflow_agent.tasks.approval_request import ApprovalRequest
from gitflow_agent.tasks.approve import submitted_request
from gitflow_agent.tasks.blanks import spec_of
from gitflow_agent.tasks.showing import Showing, showing_of, showing_of_task

MARKER = "<!-- git automaton -->"
_WITH_DOCUMENT = f"{MARKER}<!-- a document -->"

WriteComment = Callable[[PullStanding], tuple[str, bool]]
"""Gives the Markdown, and whether that holds the whole of the document."""


class Visit:
    def __init__(
        self, ledger: Ledger, api: ForgeApi, pull: Pull, tip: CommitId, guarded: Tips, report_only: bool
    ) -> None:
        self._guarded = guarded
        self._ledger = ledger
        self._api = api
        self._pull = pull
        self._work = work = work_of(ledger, pull, tip, guarded)
        self._history = history = api.history(pull)
        self._last = pull_record(ledger.state, pull.url)
        run = api.checks_run(pull.head, pull)
        self._rerun = reason_to_run_again(ledger, run, pull, history, report_only) if run else ""
        self._checks = None if self._rerun else run
        self._comment: ForgeComment | None = api.own_comment(pull, MARKER)
        task = named_task(ledger, pull, work)
        makers = Makers(ledger, pull, work, history)
        logins = makers.logins(open_tasks_in(ledger, pull, work))
        count = count_reviews(ledger, pull, work, history, logins, self._last)
        self._reviews = count.reviews
        is_overruled = self._last is not None and EXEMPTION in self._last["spent"]
        self._seen = PullSighting(
            pull=pull,
            change=count.change,
            task=task.id if task else None,
            makers=logins,
            reviews=count.counted,
            exemption=None if work.edited_jobs or is_overruled else makers.exemption(),
            checks=self._checks.outcome if self._checks else "",
            shown=task_approvals.still_shown(
                self._last, self._comment, task_approvals.awaited_document(ledger.state, task)
            ),
            spent=count.outlived,
        )

    @property
    def _task(self) -> Task | None:
        return self._ledger.state.task(self._seen.task) if self._seen.task else None

    def record(self) -> None:
        """Brings the ledger into line with the forge."""
        ledger = self._ledger
        of_document = self._reviews_of_a_document()
        if of_document:
            self._use_for_document(of_document)
        report_open(ledger, self._seen)
        task_approvals.take_back_approvals(ledger, self._pull.url, self._history)
        if task := self._task:
            task_approvals.approve_change(ledger, self._pull, self._work, task, self._seen.reviews)

    def tell(self, write: WriteComment) -> tuple[GateStatus | None, str]:
        """Keeps the comment up to date. Returns the status, which an unguarded target has none of, and a link."""
        standing = self._standing()
        markdown, has_document = write(standing)
        body = f"{_WITH_DOCUMENT if has_document else MARKER}\n{markdown}"
        comment = self._comment or self._first_comment(body)
        # Forges store line ends as they like.
        if comment.body.splitlines() != body.splitlines():
            comment = self._api.write_comment(self._pull, body, comment)
        subject = task_approvals.awaited_document(self._ledger.state, self._task)
        shown = task_approvals.shown_in(comment, subject, self._seen.shown) if subject and has_document else None
        report_open(self._ledger, self._seen._replace(shown=shown))
        return standing.status if standing.gate else None, comment.url

    def _first_comment(self, body: str) -> ForgeComment:
        """If another run has just written one too, only the earlier is kept up to date. The other must not mislead."""
        written = self._api.write_comment(self._pull, body, None)
        first = self._api.own_comment(self._pull, MARKER) or written
        if first.id != written.id:
            self._api.write_comment(self._pull, "Two runs wrote at once. See the earlier comment.", written)
        return first

    def _reviews_of_a_document(self) -> list[ForgeReview]:
        """The new approvals of a draft that shows documents. One may be seen only after it was marked as ready."""
        last = self._last
        awaits_one = task_approvals.awaited_document(self._ledger.state, self._task) is not None
        has_shown_one = bool(last and last["has_shown"])
        # The ledger does not know of it after a closing, or if the run that wrote it could not push.
        is_in_comment = self._comment is not None and self._comment.body.startswith(_WITH_DOCUMENT)
        if not ((self._pull.is_draft and (awaits_one or has_shown_one)) or (last and last["shown"]) or is_in_comment):
            return []
        known = {*last["spent"], *(review["id"] for review in last["reviews"])} if last else set()
        return [each for each in latest_reviews(self._history) if each.verdict == "approved" and each.id not in known]

    def _use_for_document(self, reviews: list[ForgeReview]) -> None:
        """Whether or not they approve it, they approve nothing else."""
        seen = self._seen
        objections = {review.id: self._objection_for_document(review) for review in reviews}
        if task := self._task:
            standing = [review for review in reviews if not objections[review.id]]
            task_approvals.approve_document(self._ledger, self._pull, task, standing)
        spent = {review: objection or "it was for a document" for review, objection in objections.items()}
        others = [review for review in seen.reviews if review.id not in spent]
        self._seen = seen._replace(reviews=others, spent=seen.spent | spent)

    def _objection_for_document(self, review: ForgeReview) -> str:
        task = self._task
        makers = [*self._seen.makers, *(holders_of(self._ledger.state, task) if task else [])]
        if objection := objection_to_reviewer(self._ledger.policy, review, makers):
            return objection
        shown = self._seen.shown
        if shown is None or review.time <= shown["since"]:
            return "when it was given in the draft, no document stood here as the witness had written it"
        return ""

    def _standing(self) -> PullStanding:
        ledger = self._ledger
        pull = self._pull
        work = self._work
        task = self._task
        gate = ask_gate(ledger, pull.target, self._guarded, work.head) if pull.target in self._guarded else None
        document = self._document(task)
        signed = self._signed_evidence(task)
        awaits_a_review = gate and gate.objection and not document
        return PullStanding(
            pull=pull,
            work=work,
            status=self._status(gate, document),
            gate=gate,
            reviews=self._reviews_as_they_stand(),
            task=task,
            request=spec_of(ledger, task) if task and not document else "",
            document=document,
            lacking=self._lacking(),
            signed_evidence=signed,
            reported_evidence=None if document else self._reported_evidence(self._checks),
            difference=unseen_part(ledger, pull, work, task, self._history) if awaits_a_review else None,
            protected=[path for path in work.paths if is_protected(ledger.policy.protected, [], path)],
        )

    def _status(self, gate: GateAnswer | None, document: ApprovalRequest | None) -> GateStatus:
        if document:
            return GateStatus("pending", f"waits for a review of {document.heading}")
        if gate is None:
            return GateStatus("pending", f"{self._pull.target} is not guarded")
        status = status_of(self._ledger, gate, self._checks, self._rerun)
        return GateStatus("pending", "it is a draft") if self._pull.is_draft and status.outcome == "passed" else status

    def _reviews_as_they_stand(self) -> list[WeighedReview]:
        """Some were spent after they had been weighed."""
        record = pull_record(self._ledger.state, self._pull.url)
        spent = record["spent"] if record else {}
        return [WeighedReview(review, spent.get(review.id, objection)) for review, objection in self._reviews]

    def _lacking(self) -> list[str]:
        state = self._ledger.state
        pull = pull_record(state, self._pull.url)
        record = state.approved_change(pull["record"]) if pull and pull["record"] else None
        return [each.reason for each in awaited_for_record(self._ledger, record)] if record else []

    def _document(self, task: Task | None) -> ApprovalRequest | None:
        if not task or not self._pull.is_draft or task_approvals.awaited_document(self._ledger.state, task) is None:
            return None
        with suppress(Refusal):
            return submitted_request(self._ledger, task)._replace(since_last_approval=None)
        return None

    def _signed_evidence(self, task: Task | None) -> Showing | None:
        """Only if it is of this very change."""
        is_current = task and task.change and is_its_change(self._ledger, self._work, task.change)
        return showing_of_task(self._ledger, task) if task and is_current else None

    def _reported_evidence(self, run: ChecksRun | None) -> Showing | None:
        """It decides nothing, so a log that cannot be had stops nothing."""
        change = self._work.change
        if run is None or run.outcome != "passed" or not run.job or change is None:
            return None
        with suppress(Refusal):
            if evidence := evidence_in_log(self._api.log_of(run)):
                repository = self._ledger.repository
                return showing_of(repository, "", evidence, changed_files(repository, change["base"], change["result"]))
        return None

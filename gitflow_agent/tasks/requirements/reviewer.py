"""Reviewers are not the author. Who wrote the code and each review goes on record, and doubt goes to a person."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from gitflow_agent.ledger.screening import Screen
from gitflow_agent.rules.authorship import (
    AUTHORS_KEPT,
    BY_HAND,
    Contributor,
    Independence,
    ReviewCredit,
    authorship,
    distinct,
    last_credit,
)
from gitflow_agent.rules.errors import Refusal, WorkFault
from gitflow_agent.rules.review_phases import is_in_review
from gitflow_agent.rules.state import Task
from gitflow_agent.system.files import read_if_present
from gitflow_agent.tasks.documents import as_understood
from gitflow_agent.tasks.requirements.protocol import Met, Work

if TYPE_CHECKING:
    from gitflow_agent.tasks.writers import Sighting, Writers

RUNS_CODE = False
_REMEDY = "have a fresh sub-agent run `git automaton brief --reviewer` and write it anew, then advance again"


def applies(work: Work) -> bool:
    return not work.is_planning


def evaluate(work: Work) -> Met:
    from gitflow_agent.tasks.hunts import put_away_early_reports
    from gitflow_agent.tasks.writers import Writers, forget_closed_tasks

    state = work.ledger.state
    writers = Writers(work.ledger, work.task)
    recorded = authorship(state, work.task)
    is_review = is_in_review(state, work.task)
    authors = writers.of_code({file.path for file in work.files})
    if not is_review:
        # The command that hands the code in may have written it just before.
        authors += writers.at_work()
        authors = distinct([*authors, *_unseen_authors(work, writers, authors)])
        forget_closed_tasks(work.ledger)
    if not is_review or work.phase.edit != "nothing":
        put_away_early_reports(work.ledger, work.task)
    fields: dict[str, object] = {}
    if added := [author for author in authors if author not in recorded.authors]:
        fields["authors"] = [_for_ledger(work, author) for author in added[-AUTHORS_KEPT:]]
    reviews = [review for review in recorded.reviews if review.phase != work.phase.name]
    if is_review and (review := _credit(work, writers, distinct([*recorded.authors, *authors]))):
        fields["reviewer"] = {**_for_ledger(work, review.writer), "independence": review.independence}
        reviews.append(review)
    return Met(concerns=_concerns(work, reviews), fields=fields)


def is_by_a_new_call(work: Work) -> bool:
    """Whether a run's call was seen to write the report in this round."""
    from gitflow_agent.tasks.writers import Writers

    sighting = _sighting(work, Writers(work.ledger, work.task))
    return sighting is not None and sighting.writer.kind == "call" and sighting.step == work.task.step


def _unseen_authors(work: Work, writers: Writers, seen: list[Contributor]) -> list[Contributor]:
    """Where no hook has watched whoever hands the code in, it may have written any of it."""
    present = writers.present
    if not seen:
        return [present or BY_HAND] if present or not work.task.children else []
    is_loops_own = seen[-1].kind == "call" and not (present and present.kind == "call")
    if present is None or not present.context or is_loops_own:
        return []
    return [present] if present.kind == "call" or not writers.has_seen(present) else []


def _credit(work: Work, writers: Writers, authors: list[Contributor]) -> ReviewCredit | None:
    if not (work.change and work.blob):
        return None
    if work.spared:
        return work.spared.credit
    sighting = _sighting(work, writers)
    earlier = None if sighting and sighting.is_aimed else _earlier_credit(work)
    if earlier and earlier.independence != "independent":
        return earlier._replace(change=work.change)
    seen = earlier or sighting
    writer = seen.writer if seen else writers.present or BY_HAND
    if work.standing and not seen:
        # Whoever hands it in again did not write it.
        writer = writer._replace(context="")
    independence = _independence(writer, authors)
    is_sure = earlier or (sighting and sighting.is_aimed) or writer.kind == "call"
    # Its shell may have started a reviewer that no hook watches.
    if independence == "author" and not is_sure:
        independence = "not shown"
    # To hand a report in is not to have written it.
    if independence == "independent" and not seen and not _is_known_as_reviewer(work, writers, writer):
        independence = "not shown"
    if independence == "author" and not earlier and not work.phase.verdict:
        _check_no_report_is_lost(work, writers, authors)
    return ReviewCredit(work.phase.name, writer, independence, work.blob, work.change)


def _is_known_as_reviewer(work: Work, writers: Writers, writer: Contributor) -> bool:
    path = work.task.artifact or ""
    return writer.kind == "call" or writers.was_briefed_for(writer, path, work.document or b"")


def _check_no_report_is_lost(work: Work, writers: Writers, authors: list[Contributor]) -> None:
    """A verdict makes up for an author's report, but cannot weigh a finding that the author has taken out."""
    path = work.task.artifact or ""
    if any(_independence(editor, authors) == "independent" for editor in writers.editors_of(path)):
        message = f"{path} was a reviewer's, and a context that wrote the code has changed it since"
        raise WorkFault("report_overwritten", message, _REMEDY)


def _sighting(work: Work, writers: Writers) -> Sighting | None:
    """Of the words as their writer left them, where we have reworded the report since."""
    path = work.task.artifact or ""
    document = work.document or b""
    previous = read_if_present(work.ledger.repository.root / f"{path.removesuffix('.md')}.previous.md")
    sighting = writers.of_report(path, document)
    with suppress(Refusal):
        if previous and previous != document and as_understood(previous, work.phase) == document:
            return writers.of_report(path, previous) or sighting
    return sighting


def _earlier_credit(work: Work) -> ReviewCredit | None:
    """A report that is handed in once more is still by whoever wrote it, also in another clone."""
    credit = last_credit(work.ledger.state, work.task)
    if credit is None or credit.blob != work.blob:
        return None
    is_same_change = work.change and credit.change["result"] == work.change["result"]
    return credit if work.task.submitted or work.standing or is_same_change else None


def _independence(writer: Contributor, authors: list[Contributor]) -> Independence:
    if writer == BY_HAND:
        return "by hand"
    if not writer.context:
        return "not shown"
    if any(author.context == writer.context for author in authors):
        return "author"
    # A session lives long, so it may be an author that we cannot name.
    unnamed = [author for author in authors if author != BY_HAND and not author.context]
    may_be_one = not authors or any(author.harness in ("", writer.harness) for author in unnamed)
    return "not shown" if may_be_one and writer.kind == "session" else "independent"


def _concerns(work: Work, reviews: list[ReviewCredit]) -> tuple[str, ...]:
    """Only those of the last phase count. A verdict that can be trusted has weighed the reports before it."""
    if not work.task.is_in_last_phase:
        return ()
    phases = {phase.name: phase for phase in work.ledger.state.phases(work.task)}
    concerns: list[str] = []
    for review in reviews:
        phase = phases[review.phase]
        if phase.verdict:
            concerns = []
        if review.is_doubtful:
            concerns.append(_concern(work.task, review, phase.artifact, is_open=phase == work.phase))
    return tuple(concerns)


def _concern(task: Task, review: ReviewCredit, report: str, is_open: bool) -> str:
    doubt = f"nothing shows that {report} was written by a context that wrote none of the code"
    if review.independence == "author":
        doubt = f"{report} was written by a context that wrote the code"
    going_back = "" if is_open else f"run `git automaton reopen {task.id} --to {review.phase}`, "
    return f"{doubt}; to need no person for that, {going_back}{_REMEDY}"


def _for_ledger(work: Work, writer: Contributor) -> dict[str, str]:
    """Nobody could take a credential out of a model's name, so it is masked and not refused."""
    return writer._replace(model=writer.model and Screen(work.ledger.repository).masked(writer.model)).fields()

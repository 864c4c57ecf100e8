"""A review is new and its findings are clear. A blocking one sends the work back, and no verdict passes it over."""

from __future__ import annotations

from gitflow_agent.rules.documents import decode
from gitflow_agent.tasks.requirements.protocol import Met, Work
from gitflow_agent.tasks.requirements.reviewer import is_by_a_new_call

RUNS_CODE = False


def applies(work: Work) -> bool:
    return work.reviews is not None


def evaluate(work: Work) -> Met:
    from gitflow_agent.tasks.review_checks import CheckedReview, check_review

    if work.reviews is None or work.change is None:
        return Met()
    task = work.task
    name = work.phase.artifact
    fields: dict[str, object] = {"stands": work.standing and work.standing.event}
    if work.spared:
        checked = CheckedReview([], [each for each in work.reviews.findings(work.change) if each.blocks])
        fields |= {"spared": work.spared.case, "rests_on": work.spared.sources}
    else:
        checked = check_review(work.reviews, decode(work.document or b"", name), work.change, is_by_a_new_call(work))
    # Without a referee to answer them, they are left to a person.
    left_open = checked.blocking if task.is_in_last_phase else []
    notices = [f"a blocking finding sends {task.id} back: {each.describe()}" for each in checked.sending_back]
    if work.standing:
        notices.append(f"this very change has been reviewed in {task.phase}, so that {name} stands")
    return Met(
        concerns=tuple(f"a blocking finding has no answer: {each.describe()}" for each in left_open),
        fields=fields,
        notices=tuple(notices),
        sends_back=bool(checked.sending_back),
    )

"""Work that is handed in, and its approval."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from gitflow_agent.rules.documents import decode, marked_lines, parse_verdict
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.review_phases import review_phases
from gitflow_agent.rules.text import counted, shorten, some
from gitflow_agent.rules.workflows import Phase
from gitflow_agent.tasks.wording.protocol import Happening

_SEVERITY = r"(?i)block|critical|major|high|severe|must|minor"
_CONCERN_LENGTH = 100
_WORK = {
    "spec": "the spec",
    "decompose": "the plan of subtasks",
    "design": "the design",
    "test_design": "the test plan",
    "reproduce": "the failing test",
    "implement": "the code",
    "bug_find": "the bug report",
    "adversarial_bug_find": "the adversarial bug report",
    "doc_review": "the review of the docs",
    "referee": "the verdict",
}
_SPARED = {
    "no_docs": "the project has no documentation",
    "subtasks": "its subtasks' reviews saw this very change",
    "later_edits": "only later reviews and the mending of minor findings have changed it",
    "objection": "it came back unchanged, and the last one's objection stands",
}


def handed_in(event: Happening) -> str:
    fields = event.fields
    if tests := fields.table("reproduction").lines("tests"):
        what = "a failing test" if len(tests) == 1 else counted(len(tests), "failing test")
        return f"reproduced it with {what}: {some(tests, 3)}"
    work = _work_of(fields)
    review = _review_phase(event)
    if review is None:
        return f"handed in {work}{', with minor findings mended' if 'mends' in fields else ''}{_what_passes(fields)}"
    if why := _SPARED.get(fields.line("spared", "")):
        return f"had no new {'verdict' if review.verdict else 'review'} in {review.name}, since {why}"
    text = decode(event.ledger.repository.objects.content(fields.object_id("blob")), review.artifact)
    again = ", as before, since the change is the same" if "stands" in fields else ""
    if review.verdict and parse_verdict(text, review.artifact) == "pass":
        return f"passed it{_what_passes(fields)}{again}"
    # The readers of reviews take as long as the rest of the command, so they get only what may hold a finding.
    if not review.verdict and not any(re.search(_SEVERITY, line) for _, line, _ in marked_lines(text)):
        return f"handed in {work}{again}"
    from gitflow_agent.tasks.wording import reviews

    return reviews.failure(text) if review.verdict else reviews.report(text, work) + again


def submitted(event: Happening) -> str:
    concerns = event.fields.lines("concerns")
    reasons = some([shorten(concern, _CONCERN_LENGTH) for concern in concerns], 3)
    return handed_in(event) + (f"; needs a person: {reasons}" if concerns else "")


def approved(event: Happening) -> str:
    is_of_change = "change" in event.fields or event.fields.line("phase") in ("implement", "referee")
    return f"approved {'the change' if is_of_change else _work_of(event.fields)}"


def _work_of(fields: Fields) -> str:
    phase = fields.line("phase", "its phase")
    return _WORK.get(phase) or f"the work of {phase}"


def _review_phase(event: Happening) -> Phase | None:
    """The fold does not check an event's `phase`, so its document's name says which it was."""
    if "file" not in event.fields or "change" not in event.fields:
        return None
    state = event.ledger.state
    name = event.fields.line("file").rpartition("/")[2]
    phases = review_phases(state, state.task(event.fields.task("task")))
    return next((phase for phase in phases if phase.artifact == name), None)


def _what_passes(fields: Fields) -> str:
    """The fold stores the evidence unread, so it may be anything."""
    with suppress(Refusal, ValueError, TypeError, RecursionError):
        evidence = Fields(dict(json.loads(fields.values.get("evidence", "{}"))))
        if passed := evidence.table("counts").integer("passed", 0):
            return f", with {counted(passed, 'test')} passing"
    return ", with the checks passing" if fields.lines("checks") else ""

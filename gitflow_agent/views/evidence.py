"""The one screen of a change's evidence, for a terminal, as Markdown and for the report."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from click import style

from gitflow_agent.rules.evidence import Evidence, Proof
from gitflow_agent.rules.text import one_line, shorten, some
from gitflow_agent.views.markdown import fenced, folded, inline
from gitflow_agent.views.terminal import diff_text, quoted

if TYPE_CHECKING:
    from gitflow_agent.tasks.showing import Showing

SHOWN = "shown"
NEEDS_A_PERSON = "needs a person"
_REQUEST_SHOWN = 20_000


class ScreenItem(NamedTuple):
    text: str
    detail: str = ""
    mark: str = ""


class ScreenSection(NamedTuple):
    title: str
    items: list[ScreenItem]


def tally(evidence: Evidence) -> list[str]:
    """What was run, a sentence each."""
    counts = evidence.counts
    if not counts.passed:
        return [f"Ran {check}" for check in evidence.checks] or ["Nothing was run."]
    lines = [f"Tests that pass: {counts.passed:,}"]
    if counts.new:
        lines.append(f"New or rewritten: {counts.new:,}, of which {counts.new_failing_before:,} fail on the old code")
    if counts.mutants:
        lines.append(f"Faults put into the new code: {counts.mutants}, of which tests notice {counts.noticed}")
    if excused := [test.id for test in evidence.broken if test.may_change]:
        lines.append(f"Old tests that no longer hold, as the spec allows: {some(excused)}")
    return lines


def outcome(showing: Showing) -> str:
    if showing.reasons:
        return "A person must look."
    if showing.evidence.proofs and all(proof.shown for proof in showing.evidence.proofs):
        return "Every criterion is shown, and what worked still works."
    return "Nothing that was run calls for a person."


def sections(showing: Showing) -> list[ScreenSection]:
    """Between the request and the excerpts. Every view shows these, in this order."""
    evidence = showing.evidence
    items = {
        "Criteria": [_proof_item(proof) for proof in evidence.proofs],
        "What was run": [ScreenItem(line) for line in (*tally(evidence), *evidence.notes, *showing.people)],
        "Findings of the reviews": [ScreenItem(line) for line in showing.findings],
        "Untested": [
            ScreenItem(f"{line.place}  {line.code}".strip(), f"not noticed: {', '.join(line.faults)}")
            for line in showing.untested
        ],
        "Needs your eyes": [ScreenItem(_briefly(reason, evidence), mark=NEEDS_A_PERSON) for reason in showing.reasons],
    }
    return [ScreenSection(title, each) for title, each in items.items() if each]


def showing_text(showing: Showing, with_request: bool = True) -> str:
    parts = (
        [f"{style('The request', bold=True)}\n{quoted(showing.request)}"] if with_request and showing.request else []
    )
    parts += ["\n".join([style(title, bold=True), *map(_item_text, items)]) for title, items in sections(showing)]
    parts += [f"{one_line(each.heading)}:\n{diff_text(each.diff)}" for each in showing.excerpts if each.diff]
    return "\n\n".join(parts)


def showing_markdown(showing: Showing) -> str:
    request = fenced(shorten(showing.request, _REQUEST_SHOWN), "markdown")
    parts = [folded("The request", request)] if showing.request else []
    parts += [f"**{title}**\n\n" + "\n".join(map(_item_markdown, items)) for title, items in sections(showing)]
    parts += [f"{inline(each.heading)}:\n\n{fenced(each.diff, 'diff')}" for each in showing.excerpts if each.diff]
    return "\n\n".join(parts)


def _briefly(reason: str, evidence: Evidence) -> str:
    """Why a criterion is not shown stands with the criterion already."""
    headings = (f"criterion {proof.number} is not shown" for proof in evidence.proofs if not proof.shown)
    return next((heading for heading in headings if reason.startswith(f"{heading}: ")), reason)


def _proof_item(proof: Proof) -> ScreenItem:
    grounds = f"{some(proof.tests, 3)}: {proof.how}" if proof.tests else proof.how
    return ScreenItem(f"{proof.number}. {proof.criterion}", grounds, SHOWN if proof.shown else "not shown")


def _item_text(item: ScreenItem) -> str:
    mark = style(f"{item.mark}: ", fg="green" if item.mark == SHOWN else "yellow") if item.mark else ""
    detail = f"\n      {style(one_line(item.detail), dim=True)}" if item.detail else ""
    return f"  {mark}{one_line(item.text)}{detail}"


def _item_markdown(item: ScreenItem) -> str:
    mark = f"{'✅' if item.mark == SHOWN else '⚠️'} {item.mark.capitalize()}: " if item.mark else ""
    detail = f"\n  - {inline(item.detail)}" if item.detail else ""
    return f"- {mark}{inline(item.text)}{detail}"

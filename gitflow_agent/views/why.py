"""The answer of `why`, as one screen and as JSON."""

from __future__ import annotations

import time

from click import style

from gitflow_agent.git.commit_facts import CommitFacts
from gitflow_agent.rules.evidence import Evidence
from gitflow_agent.rules.state import phrase
from gitflow_agent.rules.text import counted, one_line, shorten, some
from gitflow_agent.rules.workflows import CANCELLED
from gitflow_agent.trunk.attributions import Attribution, Signature
from gitflow_agent.trunk.why import Explanation, LineHistory
from gitflow_agent.views.terminal import facts, quoted

_REQUEST_LINES = 8
_WIDTH = 110
_CRITERIA_SHOWN = 4
_STANDINGS = {
    "uncommitted": "This line is not committed yet.",
    "before-init": "This is older than the ledger, so no task or approval is on record.",
    "free": "This needed no approval: the policy leaves its paths free.",
    "merge": "This merge adds nothing of its own. Ask about one of the commits that it brings.",
    "unsigned": "Nobody approved this: it is part of no task and of no signed change.",
    "unconfirmed": "The ledger records a landing here, but this clone lacks what was judged, and cannot confirm it.",
}


def explanation_data(explanation: Explanation) -> dict[str, object]:
    first, *others = map(_story_data, explanation.stories)
    commit = explanation.commit
    place = explanation.written_at
    return {
        **first,
        "commit": commit.id if commit else None,
        "subject": commit.subject if commit else None,
        "author": commit.author if commit else None,
        "written_at": place._asdict() if place else None,
        "skipped": explanation.skipped.id if explanation.skipped else None,
        "also": others,
    }


def _story_data(story: LineHistory) -> dict[str, object]:
    attribution = story.attribution
    subtask = attribution.subtask
    return {
        "kind": attribution.kind,
        "task": attribution.task.id if attribution.task else None,
        "title": attribution.title or None,
        "phase": attribution.task.phase if attribution.task else None,
        "spec": story.spec,
        "subtask": {"id": subtask.id, "title": subtask.approved_title, "spec": story.subtask_spec} if subtask else None,
        "approved_by": attribution.approved_by,
        "signatures": [each.public() for each in attribution.signatures],
        "exemption": attribution.exemption,
        **story.people.public(),
        "evidence": story.evidence.public() if story.evidence else None,
        "landing": attribution.landing,
        "found_by": attribution.found_by,
        "claimed": [task.id for task in attribution.claimed],
    }


def explanation_text(explanation: Explanation) -> str:
    asked = explanation.asked
    written_at = explanation.written_at
    top = []
    if asked:
        code = shorten(asked.text.decode(errors="replace").strip(), _WIDTH)
        top.append(f"{style(one_line(f'{asked.place.path}:{asked.place.line}'), bold=True)}  {one_line(code)}")
    pairs = [
        ("commit", explanation.commit and _commit(explanation.commit)),
        ("then in", written_at.path if asked and written_at and written_at.path != asked.place.path else ""),
        ("skipped", explanation.skipped and f"{_commit(explanation.skipped)}, as blame.ignoreRevsFile asks"),
    ]
    top.append(facts(pairs))
    is_brief = len(explanation.stories) > 1
    stories = [_story_text(story, is_brief) for story in explanation.stories]
    if is_brief:
        top.append(f"It has {len(stories)} parts.")
    return "\n\n".join(["\n".join(filter(None, top)), *stories])


def _story_text(story: LineHistory, is_brief: bool) -> str:
    attribution = story.attribution
    task = attribution.task
    if task is None and attribution.kind != "change":
        return "\n".join(map(one_line, _without_approval(attribution)))
    subtask = attribution.subtask
    pairs = [
        ("task", task and f"{task.id}  {attribution.title}"),
        ("change", "" if task else f"{attribution.title} (signed outside any task)"),
        ("link", task and task.link),
        ("subtask", subtask and f"{subtask.id}  {subtask.approved_title}"),
        ("landed", f"with {attribution.landing[:12]}" if attribution.landing else _not_landed(attribution)),
        ("approved" if attribution.is_approved else "signed so far", _signatures(attribution) or "by nobody"),
        ("written by", task and (some([each.describe() for each in story.people.authors], 3) or "not recorded")),
        ("reviewed by", some([f"{each.writer.describe()} in {each.phase}" for each in story.people.reviews], 3)),
        ("evidence", _evidence(story.evidence) if story.evidence else ""),
    ]
    parts = [facts(pairs)]
    if task and not is_brief:
        requests = {"The subtask": story.subtask_spec, "The request": story.spec}
        parts += [f"{style(title, bold=True)}\n{_opening(text)}" for title, text in requests.items() if text]
        parts.append(_criteria(story.evidence) if story.evidence else "")
        parts.append(f"more: `git automaton show {task.id}`, `git automaton diff {task.id}`")
    return "\n\n".join(filter(None, parts))


def _without_approval(attribution: Attribution) -> list[str]:
    if seen := attribution.exemption:
        return [f"This needed no approval: a witness saw the bot {seen['name']} write it, in {seen['pull']}."]
    if attribution.kind == "bot":
        return [f"This needed no approval: the bot {attribution.title} signed it, within the paths that it may change."]
    lines = [_STANDINGS[attribution.kind]]
    if attribution.title:
        lines.append(f"The bot {attribution.title} may change these paths, but only CI knew whether it was the author.")
    for task in attribution.claimed:
        if attribution.kind == "unconfirmed":
            lines.append(f"That landing is of {task.id}: see `git automaton show {task.id}`.")
        else:
            where = f"landed with {task.landing[:12]}" if task.landing else f"is {phrase(task)}"
            lines.append(f"Its message names {task.id}, which {where}. A copy or a mention carries no approval.")
    return lines


def _not_landed(attribution: Attribution) -> str:
    task = attribution.task
    if task is None:
        return "not yet"
    if task.phase == CANCELLED:
        return "no: the task was cancelled"
    return f"not yet: the task is {phrase(task)}" + (
        "" if attribution.is_approved else ", and this is work on its branch"
    )


def _signatures(attribution: Attribution) -> str:
    return "; ".join(dict.fromkeys(map(_signature, attribution.signatures)))


def _signature(signature: Signature) -> str:
    return f"{signature.signed} by {signature.approver}" + (f", {_day(signature.time)}" if signature.time else "")


def _evidence(evidence: Evidence) -> str:
    counts = evidence.counts
    shown = sum(1 for proof in evidence.proofs if proof.shown)
    parts = [
        f"{shown} of {len(evidence.proofs)} criteria shown" if evidence.proofs else "",
        f"{counted(counts.passed, 'test')} passed" if counts.passed else f"ran {some(evidence.checks, 2) or 'nothing'}",
        f"{counts.noticed} of {counts.mutants} faults noticed" if counts.mutants else "",
        f"{counted(len(evidence.concerns), 'concern')} for a person" if evidence.concerns else "",
    ]
    return "; ".join(filter(None, parts))


def _criteria(evidence: Evidence) -> str:
    """By number, since the request lists them. A check without results by test is named already."""
    proofs = [proof for proof in evidence.proofs if evidence.counts.passed or not proof.shown][:_CRITERIA_SHOWN]
    lines = [f"  {each.number}. {some(each.tests, 2) if each.shown else f'not shown: {each.how}'}" for each in proofs]
    title = style("What shows the criteria", bold=True)
    return "\n".join([title, *(one_line(shorten(line, _WIDTH)) for line in lines)]) if lines else ""


def _opening(text: str) -> str:
    lines = [shorten(line, 2 * _WIDTH) for line in text.split("\n") if line.strip()]
    rest = lines[_REQUEST_LINES:]
    return quoted("\n".join(lines[:_REQUEST_LINES])) + (f"\n… {counted(len(rest), 'more line')}" if rest else "")


def _commit(commit: CommitFacts) -> str:
    return f"{commit.id[:12]}  {shorten(commit.subject, 72)} ({commit.author}, {_day(commit.time)})"


def _day(seconds: int) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(seconds))

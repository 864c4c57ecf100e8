"""Hunts that run side by side. The later one's report is written ahead, and waits in the task's folder for its turn."""

from __future__ import annotations

from dataclasses import replace
from itertools import count, pairwise

from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.review_phases import hunts_ahead, review_phases
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import one_line, visible
from gitflow_agent.rules.workflows import Phase
from gitflow_agent.system.templates import fill, find_template
from gitflow_agent.tasks.artifacts import unsaved_drafts


def as_if_in(task: Task, phase: Phase) -> Task:
    """For briefing that phase's reviewer. It is never saved."""
    return replace(task, phase=phase.name, artifact_name=phase.artifact, submitted=False)


def is_drafted(ledger: Ledger, task: Task, phase: Phase) -> bool:
    folder = ledger.repository.root / task.folder
    return phase.artifact in unsaved_drafts(folder) and bool((folder / phase.artifact).read_bytes().strip())


def form_of_report(ledger: Ledger, task: Task) -> str:
    """For a hunter who writes ahead, and so finds no template in the task's folder."""
    form = find_template(f"artifacts/{task.artifact_name}", ledger.repository.project) or "# {title}"
    template = fill(form, {"title": one_line(task.title), "task": task.id})
    lines = "\n".join(f"    {line}".rstrip() for line in visible(template).splitlines())
    return f"The other hunt runs beside yours, so do not wait for its report. Yours has this form:\n\n{lines}"


def put_away_early_reports(ledger: Ledger, task: Task) -> None:
    """As the code is handed in: what was written ahead before that is about another change."""
    for phase, following in pairwise(review_phases(ledger.state, task)):
        if following in hunts_ahead(ledger.state, as_if_in(task, phase)):
            put_away_report(ledger, task, following)


def put_away_report(ledger: Ledger, task: Task, phase: Phase) -> None:
    """As NAME.early-1.md, or the next number."""
    if is_drafted(ledger, task, phase):
        report = ledger.repository.root / task.folder / phase.artifact
        names = (report.with_name(f"{report.stem}.early-{number}.md") for number in count(1))
        report.rename(next(name for name in names if not name.exists()))

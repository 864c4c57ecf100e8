"""Hunts that run side by side. The later one's report is written ahead, and waits in the task's folder for its turn."""

from __future__ import annotations

from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path

from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.review_phases import hunts_ahead, review_phases
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import visible
from gitflow_agent.rules.workflows import Phase
from gitflow_agent.tasks.artifacts import template_for, unsaved_drafts


def as_if_in(task: Task, phase: Phase) -> Task:
    """For briefing that phase's reviewer. It is never saved."""
    return replace(task, phase=phase.name, artifact_name=phase.artifact, submitted=False)


def is_drafted(ledger: Ledger, task: Task, phase: Phase) -> bool:
    folder = ledger.repository.root / task.folder
    return phase.artifact in unsaved_drafts(folder) and bool((folder / phase.artifact).read_bytes().strip())


def form_of_report(ledger: Ledger, task: Task) -> str:
    """For a hunter who writes ahead, and so finds no template in the task's folder."""
    template = template_for(ledger, task, task.artifact_name)
    lines = "\n".join(f"    {line}".rstrip() for line in visible(template).splitlines())
    return f"The other hunt runs beside yours, so do not wait for its report. Yours has this form:\n\n{lines}"


def early_reports(ledger: Ledger, task: Task) -> list[Path]:
    """Those that were written ahead, and not handed in."""
    state = ledger.state
    pairs = pairwise(review_phases(state, task))
    seconds = [following for phase, following in pairs if following in hunts_ahead(state, as_if_in(task, phase))]
    return [Path(task.folder, phase.artifact) for phase in seconds if is_drafted(ledger, task, phase)]


def put_away_early_reports(ledger: Ledger, task: Task) -> None:
    """As the code is handed in, since they are about another change. Each becomes NAME.early-1.md, or the next."""
    for path in early_reports(ledger, task):
        report = ledger.repository.root / path
        names = (report.with_name(f"{report.stem}.early-{number}.md") for number in count(1))
        report.rename(next(name for name in names if not name.exists()))

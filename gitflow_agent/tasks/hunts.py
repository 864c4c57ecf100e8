"""Reports that wait in the task's folder for their turn, as the later of two hunts that run side by side does."""

from __future__ import annotations

from dataclasses import replace
from itertools import count
from pathlib import Path

from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.review_phases import review_phases
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import visible
from gitflow_agent.rules.workflows import Phase


def as_if_in(task: Task, phase: Phase) -> Task:
    """For briefing that phase's reviewer. It is never saved."""
    return replace(task, phase=phase.name, artifact_name=phase.artifact, submitted=False)


def is_drafted(ledger: Ledger, task: Task, phase: Phase) -> bool:
    folder = ledger.repository.root / task.folder
    # Every brief asks, and mostly there is no such file, so the hook is spared the import.
    if not (folder / phase.artifact).exists():
        return False
    from gitflow_agent.tasks.artifacts import unsaved_drafts

    return phase.artifact in unsaved_drafts(folder) and bool((folder / phase.artifact).read_bytes().strip())


def form_of_report(ledger: Ledger, task: Task) -> str:
    """For a hunter who writes ahead, and so finds no template in the task's folder."""
    from gitflow_agent.tasks.artifacts import template_for

    template = template_for(ledger, task, task.artifact_name)
    lines = "\n".join(f"    {line}".rstrip() for line in visible(template).splitlines())
    return f"The other hunt runs beside yours, so do not wait for its report. Yours has this form:\n\n{lines}"


def early_reports(ledger: Ledger, task: Task) -> list[Path]:
    """Those of later phases that were not handed in: they were written ahead, or before the task went back."""
    later = [phase for phase in review_phases(ledger.state, task) if phase.name in task.phases[task.position + 1 :]]
    return [Path(task.folder, phase.artifact) for phase in later if is_drafted(ledger, task, phase)]


def last_put_away(ledger: Ledger, task: Task) -> Path | None:
    """The latest report of its present phase that was put away."""
    found = (ledger.repository.root / task.folder).glob(f"{task.artifact_name.removesuffix('.md')}.early-*.md")
    return max((Path(task.folder, path.name) for path in found), key=lambda path: (len(path.name), path), default=None)


def put_away_early_reports(ledger: Ledger, task: Task) -> None:
    """As edits are handed in, since they are about another change. Each becomes NAME.early-1.md, or the next."""
    for path in early_reports(ledger, task):
        report = ledger.repository.root / path
        names = (report.with_name(f"{report.stem}.early-{number}.md") for number in count(1))
        report.rename(next(name for name in names if not name.exists()))

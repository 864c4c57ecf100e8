"""What an import brought in, and what it could not."""

from __future__ import annotations

from typing import TypedDict

from gitflow_agent.importing.new_tasks import Imported
from gitflow_agent.importing.plans import ImportPlan
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.state import USUAL_PRIORITY
from gitflow_agent.rules.text import counted, one_line
from gitflow_agent.views.terminal import next_line, table

_SHOWN = 20


class ImportedTask(TypedDict):
    id: TaskId
    title: str
    parent: TaskId | None
    closed: str | None
    after: list[TaskId]
    priority: int


class LeftOut(TypedDict):
    what: str
    where: list[str]
    fault: bool


class ImportReport(TypedDict):
    format: str
    dry_run: bool
    created: list[ImportedTask]
    existing: list[TaskId]
    left_out: list[LeftOut]


def import_report(plan: ImportPlan, imported: Imported, dry_run: bool) -> ImportReport:
    created: list[ImportedTask] = [
        {
            "id": fields["task"],
            "title": fields["title"],
            "parent": fields["parent"],
            "closed": fields["closed"],
            "after": fields["after"] or [],
            "priority": USUAL_PRIORITY if fields["priority"] is None else fields["priority"],
        }
        for fields in imported.created
    ]
    return {
        "format": plan.format,
        "dry_run": dry_run,
        "created": created,
        "existing": imported.existing,
        "left_out": [
            {"what": what, "where": places, "fault": what in plan.faults} for what, places in plan.left_out.items()
        ],
    }


def import_text(report: ImportReport) -> str:
    created = report["created"]
    lines = []
    if report["dry_run"] or len(created) <= _SHOWN:
        lines.append(table([_task_row(task) for task in created]))
    lines += _left_out_lines(report["left_out"])
    lines.append(_outcome(report))
    if created:
        step = "run it again without `--dry-run`" if report["dry_run"] else "run `git automaton list --tree`"
        lines.append(next_line(step))
    return "\n".join(filter(None, lines))


def _task_row(task: ImportedTask) -> list[str]:
    return [task["id"], f"P{task['priority']}", task["closed"] or "open", one_line(task["title"])]


def _left_out_lines(left_out: list[LeftOut]) -> list[str]:
    """Every place of a fault. What merely has no counterpart here can be on every line of a plan."""
    lines = []
    if plain := [each for each in left_out if not each["fault"]]:
        has_more = any(len(each["where"]) > 1 for each in plain)
        lines.append("not carried over (`--json` gives every place):" if has_more else "not carried over:")
    for each in plain:
        more = f", and {len(each['where']) - 1:,} more" if len(each["where"]) > 1 else ""
        lines.append(one_line(f"  {each['what']}: {each['where'][0]}{more}"))
    if faults := [each for each in left_out if each["fault"]]:
        lines.append("dropped or changed, so check these:")
    for each in faults:
        lines += [one_line(f"  {each['what']}:"), *(one_line(f"    {place}") for place in each["where"])]
    return lines


def _outcome(report: ImportReport) -> str:
    verb = "would import" if report["dry_run"] else "imported"
    outcome = f"{verb} {counted(len(report['created']), 'task')} ({report['format']})"
    if closed := [task for task in report["created"] if task["closed"]]:
        outcome += f", {len(closed):,} of them closed"
    if report["existing"]:
        outcome += f"; {len(report['existing']):,} here already"
    return outcome

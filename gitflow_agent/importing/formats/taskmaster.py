"""Taskmaster's `tasks.json`, with or without tags."""

from __future__ import annotations

import re
from pathlib import Path

from gitflow_agent.importing.faults import broken
from gitflow_agent.importing.fields import FieldReader
from gitflow_agent.importing.formats.protocol import PlanInput
from gitflow_agent.importing.json_files import fields_of, read_document
from gitflow_agent.importing.plans import ImportPlan, Item
from gitflow_agent.rules.workflows import CANCELLED

NAME = "taskmaster"
IS_FOLDER = False
_FILES = ("tasks.json", "tasks/tasks.json", ".taskmaster/tasks/tasks.json")
_SECTIONS = {"details": "Details", "acceptancecriteria": "Acceptance criteria", "teststrategy": "Test strategy"}
_BOOKKEEPING = ("meta", "metadata")
_DERIVED = ("parentid", "parenttask", "parenttaskid", "issubtask")


def find(folder: Path) -> list[Path]:
    return [folder / name for name in _FILES if (folder / name).is_file()]


def recognises(source: PlanInput) -> bool:
    if source.is_named_json_lines or not source.body.startswith("{"):
        return False
    return bool(re.search(r'(?<!\\)"tasks"\s*:\s*\[', source.body, re.IGNORECASE))


def read(source: PlanInput) -> ImportPlan:
    plan = ImportPlan(NAME)
    name = source.name
    document = read_document(source.text, name)
    top = fields_of(document, name)
    tags = {"master": document} if isinstance(top.get("tasks"), list) else document
    for tag, values in tags.items():
        if not isinstance(values, dict) or "tasks" not in (group := fields_of(values, name)):
            raise broken(top.place, f"`{tag}` is not a Taskmaster tag with `tasks`", "name the right `--format`")
        prefix = "" if tag.casefold() == "master" else f"{tag}/"
        for task in (fields_of(each, group.place) for each in group.many("tasks")):
            _add_task(plan, task, prefix)
        group.leave_out_unread(plan, _BOOKKEEPING)
    if tags is document:
        top.leave_out_unread(plan, [tag.strip().casefold() for tag in tags])
    return plan


def _add_task(plan: ImportPlan, task: FieldReader, prefix: str) -> None:
    parent = _add(plan, task, prefix + task.text("id"))
    parent.after = [prefix + other for other in task.texts("dependencies")]
    subtasks = [fields_of(each, task.place) for each in task.many("subtasks")]
    siblings = {subtask.text("id") for subtask in subtasks}
    for subtask in subtasks:
        own = subtask.text("id")
        item = _add(plan, subtask, prefix + own if "." in own else f"{parent.key}.{own}")
        item.parent = parent
        if item.priority is None:
            item.priority = parent.priority
        # A plain number is a sibling if there is one, and otherwise a top-level task.
        item.after = [
            f"{parent.key}.{other}" if other in siblings and other != own and "." not in other else prefix + other
            for other in subtask.texts("dependencies")
        ]
        # Taskmaster offers no more subtasks of a task that has ended, whatever their own status says.
        if parent.closed and not item.closed:
            plan.leave_out("an unfinished subtask of a closed task (it comes in as cancelled)", item.place)
            item.closed = CANCELLED
        subtask.leave_out_unread(plan, _DERIVED)
    task.leave_out_unread(plan, _DERIVED)


def _add(plan: ImportPlan, task: FieldReader, key: str) -> Item:
    priority = plan.priority(task.text("priority"), task.place)
    closed = plan.ending(task.text("status"), task.place)
    item = Item(task.place, key, task.text("title"), task.sections("description", _SECTIONS), priority, closed)
    return plan.add(item)

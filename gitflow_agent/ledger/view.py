"""The tree of each event: the state, readable with `git log -p`. For people; a replay never trusts it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from gitflow_agent.git.objects import MissingObject, Objects
from gitflow_agent.git.trees import FILE, FOLDER, Store, TreeEditor, write_tree
from gitflow_agent.ledger.index import Index
from gitflow_agent.rules.state import Record, Task, decode_record

POLICY_FILE = "policy.toml"
# A commit's id depends on its tree, so the view cannot show fields that may hold the id of the event being written.
_EVENT_IDS = ("event", "id", "step")
# The view's bytes are part of the format, so it leaves out what later releases have added to a record.
_NOT_IN_FORMAT_1 = ("clues", "keys", "distrusted")
_FOLDERS = {"loop": "loops", "change": "changes", "manual": "manual"}
_encode = json.JSONEncoder(ensure_ascii=False).encode


def task_folder(task_id: str) -> str:
    """Fanned out by the id's random end: every event rewrites the folders above it, so they have to stay small."""
    return f"tasks/{task_id[-3]}/{task_id[-2]}/{task_id[-1]}/{task_id}"


def is_shown(key: str) -> bool:
    return key.partition("/")[0] in ("policy", "task", *_FOLDERS)


def update_view(editor: TreeEditor, store: Store, changed: Mapping[str, Record]) -> str:
    for key, record in changed.items():
        kind, _, name = key.partition("/")
        if isinstance(record, Task):
            files = {**record.artifacts, "task.toml": store("blob", _toml(_task_values(record)))}
            entries = {file.encode(): (FILE, bytes.fromhex(blob)) for file, blob in files.items()}
            editor.put(task_folder(name), (FOLDER, bytes.fromhex(write_tree(store, entries))))
        elif kind == "policy":
            editor.put(POLICY_FILE, (FILE, bytes.fromhex(record["blob"])))
        elif kind in _FOLDERS:
            fan = "" if kind == "loop" else f"{name[0]}/{name[1]}/"
            shown = {field: value for field, value in record.items() if field not in _NOT_IN_FORMAT_1}
            editor.put(f"{_FOLDERS[kind]}/{fan}{name}.toml", (FILE, bytes.fromhex(store("blob", _toml(shown)))))
    return editor.write(store)


def true_view(index: Index, objects: Objects, store: Store, changed: Mapping[str, Record]) -> tuple[TreeEditor, str]:
    """Builds on the last view that this clone wrote, never on the tip's, which is how a lie gets repaired."""

    def build(base: str | None, rows: list[tuple[str, str]]) -> tuple[TreeEditor, str]:
        editor = TreeEditor(objects, base)
        behind = {key: decode_record(key, text) for key, text in rows if is_shown(key)}
        return editor, update_view(editor, store, {**behind, **changed})

    if last := index.get("view"):
        rows = index.query("SELECT key, value FROM unviewed LEFT JOIN records USING (key)")
        with suppress(MissingObject):
            if all(text is not None for key, text in rows if is_shown(key)):
                return build(last, rows)
    return build(None, index.query("SELECT key, value FROM records"))


def _task_values(task: Task) -> dict[str, Any]:
    return {
        "title": task.title,
        "workflow": task.workflow,
        "phases": task.phases,
        "phase": task.phase,
        "waiting": task.waiting,
        "priority": task.priority,
        "scope": task.scope,
        "after": task.after,
        "parent": task.parent,
        "mandate": task.mandate,
        "branch": task.branch,
        "onto": task.onto,
        "claimed_by": task.claim and task.claim["name"],
        "approved": [f"{given['phase']} by {given['person']}" for given in task.approvals],
        "change": task.change and f"{task.change['base']}..{task.change['result']}",
        "checks_passed": task.checks,
        "concerns": task.concerns,
        "verdict": task.verdict,
        "questions": [question["text"] for question in task.questions],
        "parked": task.parked and task.parked["text"],
        "cost_usd": task.cost_usd or None,
        "landing": task.landing,
        "text": task.text,
    }


def _toml(values: Mapping[str, Any]) -> bytes:
    """By hand, because these bytes are part of the format and must not vary with a library's version."""
    return "".join([f"{pair}\n" for pair in _pairs(values)]).encode()


def _pairs(values: Mapping[str, Any]) -> list[str]:
    return [
        f"{name if name.isascii() and name.isidentifier() else _value(name)} = {_value(value)}"
        for name, value in values.items()
        if value not in (None, "", []) and name not in _EVENT_IDS
    ]


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_pairs(value)) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join([_value(item) for item in value if item is not None]) + "]"
    return _encode(value).replace("\x7f", "\\u007f")

"""Finding tasks in the index, at a cost that follows the answer and not the ledger."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.state import Task, decode_record
from gitflow_agent.rules.text import some


class Filter(NamedTuple):
    """A condition on tasks. `&` asks for both."""

    sql: str
    values: tuple[object, ...] = ()

    def __and__(self, other: Filter) -> Filter:
        return Filter(f"{self.sql} AND {other.sql}", self.values + other.values)


class Row(NamedTuple):
    """As much of a task as a card on the board shows."""

    id: TaskId
    title: str
    phase: str
    waiting: str | None
    priority: int
    claimed: int | None


EVERY = Filter("1")
OPEN = Filter("phase NOT IN ('landed', 'cancelled')")
CLOSED = Filter("phase IN ('landed', 'cancelled')")
UNFINISHED = OPEN & Filter("phase != 'complete'")
COMPLETE = Filter("phase = 'complete'")
UNLANDED = Filter("phase != 'landed'")
WAITING = Filter("waiting IS NOT NULL")
CLAIMED = Filter("claimed IS NOT NULL")
TOP_LEVEL = Filter("parent IS NULL")
SUBTASK = Filter("parent IS NOT NULL")
FINISHED = Filter("(phase = 'complete' OR waiting = 'approval')")
"""Also some that only wait for the approval of a document; see `Task.is_finished`."""
DEPENDENT = Filter("after != '[]'")
STACKED = OPEN & Filter(
    "EXISTS (SELECT 1 FROM records WHERE key = 'task/' || tasks.id AND json_extract(value, '$.stack') IS NOT NULL)"
)
WORKABLE = UNFINISHED & Filter(
    "waiting IS NULL AND (after = '[]' OR NOT EXISTS ("
    "SELECT 1 FROM json_each(tasks.after) JOIN tasks AS other ON other.id = value"
    " WHERE other.phase NOT IN ('landed', 'complete') AND other.waiting IS NOT 'approval'))"
)
"""Also some that are blocked, since only a task's record says whether it is built on those that it waits for."""
_ORDER = "ORDER BY priority, created, rowid"
_PAGE = 50


def in_phases(phases: Sequence[str]) -> Filter:
    return Filter(f"phase IN ({', '.join('?' * len(phases))})", tuple(phases))


def waiting_for(what: str) -> Filter:
    return Filter("waiting = ?", (what,))


def among(task_ids: Sequence[TaskId]) -> Filter:
    return Filter("id IN (SELECT value FROM json_each(?))", (json.dumps(task_ids),))


def beginning_with(prefix: str) -> Filter:
    return Filter("substr(id, 1, ?) = ?", (len(prefix), prefix))


def containing(ledger: Ledger, text: str) -> Filter:
    """All of its words, in the id, title, description or spec. Matched here, since SQLite folds only ASCII's case."""
    from gitflow_agent.git.blobs import read_blobs

    words = text.casefold().split()
    # The spec is the artifact of the workflow's first phase.
    rows = ledger.index.query(
        "SELECT id, id || ' ' || title || ' ' || coalesce(json_extract(task.value, '$.text'), ''),"
        " json_extract(task.value, '$.artifacts.\"' || name || '\"')"
        " FROM tasks JOIN records AS task ON task.key = 'task/' || id JOIN ("
        "SELECT key, json_extract(value, '$.phases[0][1]') AS name FROM records"
        " WHERE key > 'workflow/' AND key < 'workflow0' GROUP BY key"
        ") AS workflow ON workflow.key = json_extract(task.value, '$.definition')"
    )
    found = []
    lacking: dict[str, list[tuple[TaskId, list[str]]]] = {}
    for task, written, spec in rows:
        folded = written.casefold()
        missing = [word for word in words if word not in folded]
        if not missing:
            found.append(task)
        elif spec:
            lacking.setdefault(spec, []).append((task, missing))
    for spec, content in read_blobs(ledger.repository, lacking):
        folded = content.decode(errors="replace").casefold()
        found += [task for task, missing in lacking[spec] if all(word in folded for word in missing)]
    return among(found)


def find_task(ledger: Ledger, prefix: str) -> Task:
    """By its id, or a prefix of exactly one id."""
    prefix = prefix.encode(errors="replace").decode()
    statement = "SELECT id FROM tasks WHERE id >= ? AND id < ? ORDER BY id LIMIT 6"
    found = [row[0] for row in ledger.index.query(statement, (prefix, prefix + "\x7f"))] if prefix else []
    if len(found) > 1 and prefix not in found:
        raise Refusal("ambiguous_task", f"`{prefix}` could be {some(found)}", "give more of the id")
    if found:
        return ledger.state.task(found[0])
    project = ledger.repository.project
    if project and prefix.replace("-", "").isalnum() and (project / ".automaton" / "tasks" / prefix[:200]).is_dir():
        message = f"the folder .automaton/tasks/{prefix} belongs to no task in the ledger"
        raise Refusal("unknown_task", message, 'run `git automaton new "TITLE"`, and move its files to the new folder')
    hint = "run `git automaton list --all`" + (", after `git automaton sync` if it is new" if ledger.remote else "")
    raise Refusal("unknown_task", f"there is no task `{prefix}`", hint)


def summaries(ledger: Ledger, where: Filter = EVERY, limit: int = -1) -> list[str]:
    """Each matching task's JSON, ready to print, most urgent first."""
    statement = f"SELECT summary FROM tasks WHERE {where.sql} {_ORDER} LIMIT {limit}"
    return [row[0] for row in ledger.index.query(statement, where.values)]


def count(ledger: Ledger, where: Filter = EVERY) -> int:
    return int(ledger.index.query(f"SELECT count(*) FROM tasks WHERE {where.sql}", where.values)[0][0])


def tasks(ledger: Ledger, where: Filter = EVERY) -> Iterator[Task]:
    """Whole tasks, most urgent first. Read in growing pages, so that taking the first few is cheap."""
    state = ledger.state
    offset = 0
    size = _PAGE
    while rows := ledger.index.query(
        f"SELECT id FROM tasks WHERE {where.sql} {_ORDER} LIMIT {size} OFFSET {offset}", where.values
    ):
        yield from (state.task(task_id) for (task_id,) in rows)
        if len(rows) < size:
            return
        offset += size
        size *= 8


def records(ledger: Ledger, kind: str) -> dict[str, Any]:
    """Every record whose key begins with `kind/`, by the rest of its key."""
    rows = ledger.index.query("SELECT key, value FROM records WHERE key > ? AND key < ?", (f"{kind}/", f"{kind}0"))
    return {key.partition("/")[2]: decode_record(key, text) for key, text in rows}


def latest_records(ledger: Ledger, kind: str, start: str = "", limit: int = -1, **fields: str) -> list[Any]:
    """In the order of their keys, from `kind/start` on: the last `limit` whose fields have these values."""
    filters = "".join(f" AND json_extract(value, '$.{name}') = ?" for name in fields)
    statement = f"SELECT value FROM records WHERE key > ? AND key < ?{filters} ORDER BY key DESC LIMIT {limit}"
    rows = ledger.index.query(statement, (f"{kind}/{start}", f"{kind}0", *fields.values()))
    return list(json.loads(f"[{','.join(text for (text,) in reversed(rows))}]"))


def ids(ledger: Ledger, where: Filter = EVERY) -> list[TaskId]:
    """Oldest first."""
    rows = ledger.index.query(f"SELECT id FROM tasks WHERE {where.sql} ORDER BY rowid", where.values)
    return [row[0] for row in rows]


def board_rows(ledger: Ledger) -> list[Row]:
    """Those that ended last come first, and then the most urgent."""
    statement = f"SELECT {', '.join(Row._fields)} FROM tasks ORDER BY ended DESC, priority, created, rowid"
    return list(map(Row._make, ledger.index.query(statement)))


def sources(ledger: Ledger) -> dict[TaskId, str]:
    """Of the tasks that name where they came from, oldest first."""
    statement = (
        "SELECT id, json_extract(value, '$.source') AS source FROM tasks JOIN records ON key = 'task/' || id"
        " WHERE source != '' ORDER BY tasks.rowid"
    )
    return dict(ledger.index.query(statement))


def records_from(ledger: Ledger, kind: str, start: str = "", end: str = "~", limit: int = -1) -> dict[str, Any]:
    """The last `limit` from `kind/start` to `kind/end`, by the rest of their keys and in that order."""
    statement = f"SELECT key, value FROM records WHERE key > ? AND key < ? ORDER BY key DESC LIMIT {limit}"
    rows = ledger.index.query(statement, (f"{kind}/{start}", f"{kind}/{end}"))
    return {key.partition("/")[2]: json.loads(text) for key, text in reversed(rows)}

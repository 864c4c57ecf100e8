"""The replayed state, in SQLite. Only a cache: deleting it at any time changes nothing.

Its write transaction is also the lock on the ledger, since the system releases that when a process dies.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakMethod

from gitflow_agent import __version__
from gitflow_agent.rules.errors import Unreadable
from gitflow_agent.rules.state import Record, Task, decode_record, encode_record
from gitflow_agent.rules.workflows import COMPLETE, LANDED

# Raise the number when the schema or any rule changes: an index made by other code is rebuilt, and a
# checkpoint is passed over.
RULES_VERSION = f"11 {__version__}"
_LOCK_SECONDS = 180
_TABLES = {
    "meta": "(key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID",
    "records": "(key TEXT PRIMARY KEY, value TEXT)",
    # What each record was at the savepoint, if it has changed since.
    "saved": "(key TEXT PRIMARY KEY, value TEXT)",
    # Records that changed since this clone last wrote a view.
    "unviewed": "(key TEXT PRIMARY KEY) WITHOUT ROWID",
    "events": "(seq INTEGER PRIMARY KEY, id TEXT UNIQUE, kind TEXT, task TEXT, signer TEXT, time INTEGER,"
    " summary TEXT, void TEXT, key TEXT, digest BLOB UNIQUE)",
    # In an index that began at a checkpoint: the events before it that are off the first-parent line.
    "sides": "(id TEXT PRIMARY KEY) WITHOUT ROWID",
    "tasks": "(id TEXT PRIMARY KEY, phase TEXT, waiting TEXT, priority INTEGER, created INTEGER, ended INTEGER,"
    " claimed INTEGER, parent TEXT, after TEXT, title TEXT, summary TEXT)",
    # What can explain a difference on the trunk: finished top-level tasks, and approved changes.
    "changes": "(key TEXT PRIMARY KEY, event TEXT, origin TEXT, tally INTEGER, landing TEXT, ended INTEGER)",
}
_INDEXES = (
    "events_by_task ON events (task)",
    "merges ON events (kind) WHERE kind = 'merge'",
    "void_events ON events (seq) WHERE void IS NOT NULL",
    "open_tasks ON tasks (priority, created) WHERE phase NOT IN ('landed', 'cancelled')",
    "tasks_by_phase ON tasks (phase, ended)",
    "waiting_tasks ON tasks (waiting) WHERE waiting IS NOT NULL",
    "changes_by_landing ON changes (landing)",
    "changes_by_end ON changes (ended) WHERE ended > 0",
    "tallies ON changes (tally, ended)",
    "claimed_tasks ON tasks (claimed) WHERE claimed IS NOT NULL",
)
UNPUBLISHED = (
    "kind != 'merge' AND seq > coalesce("
    "(SELECT seq FROM events WHERE id = (SELECT value FROM meta WHERE key = 'savepoint')), 0)"
)
UNREPORTED = "unreported"
"""A file beside the index: own events that a sync found void, until the user has been told."""


class Entry(NamedTuple):
    """One commit of the ledger, as judged. `signer` is a person's name or a worker's fingerprint."""

    id: str
    kind: str
    task: str | None
    signer: str | None
    time: int
    summary: str
    void: str | None
    key: str | None

    def public(self) -> dict[str, Any]:
        """The event as `--json` shows it."""
        return {name: value for name, value in self._asdict().items() if name != "key"}


class Index:
    def __init__(self, path: Path | None) -> None:
        """With no path, a throw-away index."""
        self._path = path
        self._database: sqlite3.Connection
        self._meta: dict[str, str] | None = None
        self._refill: WeakMethod[Callable[[], None]] | None = None
        try:
            self.reopen()
        except Damaged:
            self.reopen()

    def refill_with(self, refill: Callable[[], None]) -> None:
        """A method to call when the file turns out to be damaged in the middle of reading."""
        self._refill = WeakMethod(refill)

    def query(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._database.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            problem = self._explain(error)
        if not isinstance(problem, Damaged) or self._database.in_transaction or not (refill := self._refill):
            raise problem from None
        self._refill = None
        self.reopen()
        if owner := refill():
            owner()
        return self.query(statement, values)

    def insert_all(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        try:
            self._database.executemany(statement, rows)
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from None

    def load(self, key: str) -> str | None:
        rows = self.query("SELECT value FROM records WHERE key = ?", (key,))
        return rows[0][0] if rows else None

    def get(self, name: str) -> str:
        """`tip`, `root`, `savepoint` or `view`; from a checkpoint also `began_at`, `vouchers` and `vouched`.

        Empty if unset.
        """
        meta = dict(self.query("SELECT * FROM meta")) if self._meta is None else self._meta
        return meta.get(name, "")

    def set(self, name: str, value: str) -> None:
        assert self._meta is not None, "the index is not locked"
        self._meta[name] = value

    def knows(self, commit: str) -> bool:
        return bool(self.query("SELECT 1 FROM events WHERE id = ?", (commit,)))

    def has_seen(self, digest: bytes) -> bool:
        return bool(self.query("SELECT 1 FROM events WHERE digest = ?", (digest,)))

    def length(self) -> int:
        return int(self.query("SELECT coalesce(max(seq), 0) FROM events")[0][0])

    def entries(self, condition: str = "1", values: Sequence[Any] = ()) -> list[Entry]:
        statement = f"SELECT {', '.join(Entry._fields)} FROM events WHERE {condition} ORDER BY seq"
        return [Entry(*row) for row in self.query(statement, values)]

    def void_among(self, events: Iterable[str]) -> list[Entry]:
        return self.entries("id IN (SELECT value FROM json_each(?)) AND +void IS NOT NULL", (json.dumps(list(events)),))

    @contextmanager
    def locked(self, keep: bool = True) -> Iterator[None]:
        """All or nothing, and one process at a time. Without `keep`, a trial that leaves no trace."""
        self.query("BEGIN IMMEDIATE")
        try:
            self._meta = dict(self.query("SELECT * FROM meta"))
            yield
            for item in self._meta.items():
                self.query("INSERT OR REPLACE INTO meta VALUES (?, ?)", item)
            self.query("COMMIT" if keep else "ROLLBACK")
        finally:
            self._meta = None
            if self._database.in_transaction:
                self._database.rollback()

    def record(self, entry: Entry, digest: bytes | None, changed: Mapping[str, Record]) -> None:
        self.query("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*entry, digest))
        for key, record in changed.items():
            if self.get("savepoint"):
                self.query(
                    "INSERT OR IGNORE INTO saved VALUES (?, (SELECT value FROM records WHERE key = ?))", (key, key)
                )
            self.store(key, record)

    def set_savepoint(self) -> None:
        """Makes the present state the one that `roll_back` returns to."""
        self.query("DELETE FROM saved")
        self.set("savepoint", self.get("tip"))

    def roll_back(self) -> None:
        for key, text in self.query("SELECT key, value FROM saved"):
            self.query("DELETE FROM changes WHERE key = ?", (key,))
            if text is not None:
                self.store(key, decode_record(key, text))
            else:
                self.query("DELETE FROM records WHERE key = ?", (key,))
                self.query("DELETE FROM tasks WHERE id = ?", (key.removeprefix("task/"),))
                self._mark_unviewed(key)
        self.query("DELETE FROM saved")
        self.query("DELETE FROM events WHERE seq > (SELECT seq FROM events WHERE id = ?)", (self.get("savepoint"),))
        self.set("tip", self.get("savepoint"))

    def clear(self) -> None:
        for table in _TABLES:
            self.query(f"DELETE FROM {table}")
        self._meta = {"version": RULES_VERSION}

    def detach(self) -> None:
        """Goes on with a private copy, where the file cannot be written."""
        copy = sqlite3.connect("", isolation_level=None)
        self._database.backup(copy)
        self._database = copy
        self._path = None

    def store(self, key: str, record: Record) -> None:
        upsert = "INSERT INTO records VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value"
        self.query(upsert, (key, encode_record(record)))
        self._mark_unviewed(key)
        if isinstance(record, Task):
            row = (
                *(record.id, record.phase, record.waiting, record.priority, record.created, record.ended),
                *(record.claim and record.claim["active"], record.parent, json.dumps(record.after), record.title),
                json.dumps(record.summary()),
            )
            # Keeping the row's number keeps tasks in their order of creation.
            self.query(
                "INSERT OR REPLACE INTO tasks (rowid, id, phase, waiting, priority, created, ended, claimed, parent,"
                f" after, title, summary) VALUES ((SELECT rowid FROM tasks WHERE id = ?){', ?' * len(row)})",
                (record.id, *row),
            )
            if record.change and not record.parent:
                is_finished = record.phase in (COMPLETE, LANDED)
                found = (record.step, record.change["commit"], record.clues.get("tally"), record.landing)
                self._list_change(key, (*found, record.ended if record.landing else 0) if is_finished else None)
        elif key.startswith("change/"):
            found = (record["event"], record["change"]["commit"], record["clues"].get("tally"), record["landing"])
            self._list_change(key, (*found, record["ended"]) if record["people"] or "exemption" in record else None)

    def _list_change(self, key: str, row: tuple[object, ...] | None) -> None:
        if row:
            self.query("INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?)", (key, *row))
        else:
            self.query("DELETE FROM changes WHERE key = ?", (key,))

    def _mark_unviewed(self, key: str) -> None:
        if self.get("view"):
            self.query("INSERT OR IGNORE INTO unviewed VALUES (?)", (key,))

    def reopen(self) -> None:
        try:
            if self._path:
                self._path.parent.mkdir(exist_ok=True)
            self._database = sqlite3.connect(self._path or "", timeout=_LOCK_SECONDS, isolation_level=None)
            self.query("PRAGMA synchronous = NORMAL")
            if not self._is_current():
                self._create()
        except (OSError, sqlite3.OperationalError, ReadOnly):
            if self._path is None:
                raise
            self._path = None
            self.reopen()

    def _is_current(self) -> bool:
        return (
            bool(self.query("SELECT 1 FROM sqlite_master WHERE name = 'meta'")) and self.get("version") == RULES_VERSION
        )

    def _create(self) -> None:
        self.query("BEGIN IMMEDIATE")
        if not self._is_current():
            # Another version may have left tables that this one does not know.
            for (name,) in self.query(
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
            ):
                self.query(f'DROP TABLE "{name}"')
            for name, columns in _TABLES.items():
                self.query(f"CREATE TABLE {name} {columns}")
            for definition in _INDEXES:
                self.query(f"CREATE INDEX {definition}")
            self.query("INSERT INTO meta VALUES ('version', ?)", (RULES_VERSION,))
        self.query("COMMIT")

    def _explain(self, error: sqlite3.DatabaseError) -> Exception:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) and self._path:
            self._path.unlink(missing_ok=True)
            return Damaged("index_damaged", "the index was damaged and has been dropped", "run the command again")
        if name.startswith("SQLITE_BUSY"):
            message = f"another command has held the ledger for {_LOCK_SECONDS} seconds"
            return Unreadable("busy", message, "let it finish or end it, then try again")
        if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_PERM")):
            return ReadOnly("cannot_write", f"cannot write {self._path}: {error}", _CANNOT_WRITE)
        return error


class Damaged(Unreadable):
    """The index was corrupt, and its file has been deleted."""


class ReadOnly(Unreadable):
    """The index cannot be written: a read-only git directory, or a full disk."""


_CANNOT_WRITE = "free some disk space, or run it where the git directory is writable (in a sandbox, use the MCP tools)"

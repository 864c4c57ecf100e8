"""Who wrote a task's code and its reports, from the local log and from the environment of this command."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from gitflow_agent.git.diffs import changed_paths
from gitflow_agent.guard.traces import Traces
from gitflow_agent.guard.writing_log import ANY_PATH, LOG_PREFIX, checksum, stamp_of
from gitflow_agent.harnesses import shells_caller
from gitflow_agent.harnesses.facts import Caller
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.authorship import Contributor, authorship, distinct
from gitflow_agent.rules.state import Task

_UNAIMED, _UNFINISHED_EDIT, _MENTION, _EDIT = range(4)
"""How sure it is that a call, and not another that ran beside it, wrote the report."""


class Sighting(NamedTuple):
    """A call during which a report changed."""

    writer: Contributor
    certainty: int
    began: int
    """Its line in the log."""
    step: str

    @property
    def is_finished_edit(self) -> bool:
        return self.certainty == _EDIT

    @property
    def is_aimed(self) -> bool:
        return self.certainty > _UNAIMED


class _Entry(NamedTuple):
    event: str
    by: Caller
    paths: str = ""
    call: str = ""
    step: str = ""
    aims: dict[str, str] = {}  # noqa: RUF012
    stamps: dict[str, str] = {}  # noqa: RUF012


class _ToolUse(NamedTuple):
    began: int
    begin: _Entry
    end: _Entry | None


class Writers:
    def __init__(self, ledger: Ledger, task: Task) -> None:
        self._root = ledger.repository.root
        self._task = task
        entries = _read_log(ledger, task)
        self._entries = [entry for entry in entries if entry.event not in ("session", "briefed")]
        self._briefings = [entry for entry in entries if entry.event == "briefed" and entry.step == task.step]
        caller = shells_caller(os.environ)
        sessions = {entry.call: entry.by for entry in reversed(entries) if entry.event == "session"}
        for each in filter(None, [caller, *(entry.by for entry in self._entries)]):
            if each.loop and (session := sessions.get(each.id)):
                each.id = session.id
                each.model = each.model or session.model
        self.present = self._as_seen(writer_of(caller)) if caller else None
        """The agent that runs this command, if one does."""

    def of_code(self, paths: set[str]) -> list[Contributor]:
        """Of any of `paths`."""
        wanted = {ANY_PATH, *paths}
        found = []
        for entry in self._entries:
            if entry.event == "code" and not wanted.isdisjoint(entry.paths.split("\0")):
                found.append(entry.by)
        return self._with_parents(found)

    def at_work(self) -> list[Contributor]:
        """The context whose call runs this command, if the hooks have seen that begin."""
        running = [use.begin.by for use in self._tool_uses() if not use.end and use.begin.step == self._task.step]
        return self._with_parents(running[-1:] if self.present else [])

    def _with_parents(self, callers: list[Caller]) -> list[Contributor]:
        """Whoever set a sub-agent to work answers for that work too."""
        parents = {_digest(caller.parent): caller.harness for caller in callers if caller.parent}
        sessions = [self._as_seen(Contributor("session", harness, "", context)) for context, harness in parents.items()]
        return distinct([*map(writer_of, callers), *sessions])

    def has_seen(self, writer: Contributor) -> bool:
        """Whether the hooks run in that context."""
        return any(writer.context in (_digest(entry.by.id), _digest(entry.by.parent)) for entry in self._entries)

    def was_briefed_for(self, writer: Contributor, path: str, content: bytes) -> bool:
        """Whether it asked for a reviewer's brief before these words were there."""
        own = [entry for entry in self._briefings if _digest(entry.by.id) == writer.context and path in entry.stamps]
        return any(not entry.stamps[path].startswith(f"{checksum(content)} ") for entry in own)

    def editors_of(self, path: str) -> list[Contributor]:
        """Those who have written that report in turn, each over the one before. A new template ends the row."""
        behind: dict[str, list[Contributor]] = {}
        editors: list[Contributor] = []
        for use in self._tool_uses():
            stamp = use.end.stamps.get(path, "") if use.end else stamp_of(str(self._root / path))
            is_current = use.end or use.begin.step == self._task.step
            if is_current and stamp and path in use.begin.aims and _differs(use, path, stamp):
                editors = [*behind.get(use.begin.stamps.get(path, ""), []), _sighting(use, path).writer]
                behind[stamp] = editors
        return editors

    def of_report(self, path: str, content: bytes) -> Sighting | None:
        """Whoever last wrote these very words. Of calls that ran side by side, the one that most clearly did."""
        wanted = f"{checksum(content)} "
        uses = self._tool_uses()
        ended = [(use, use.end.stamps.get(path, "")) for use in uses if use.end]
        changed = [(use, stamp) for use, stamp in ended if stamp.startswith(wanted) and _differs(use, path, stamp)]
        sightings = [_sighting(use, path) for use, stamp in changed if stamp == changed[-1][1]]
        if (now := stamp_of(str(self._root / path))).startswith(wanted):
            # As when one command writes the report and hands it in. A call that was denied never ends either.
            running = [use for use in uses if not use.end and use.begin.step == self._task.step]
            unfinished = [_sighting(use, path) for use in running if _differs(use, path, now)]
            unfinished = [each for each in unfinished if each.is_aimed or self.present]
            is_newer = unfinished and changed and changed[-1][1] != now
            sightings = unfinished if is_newer else sightings + unfinished
        return max(sightings, key=lambda each: (each.certainty, each.began), default=None)

    def _tool_uses(self) -> list[_ToolUse]:
        """In the order in which they ended, with those that have not at the end."""
        ended = []
        running: dict[tuple[str, str], _ToolUse] = {}
        for line, entry in enumerate(self._entries):
            key = (entry.by.id, entry.call)
            if entry.event == "begin":
                running[key] = _ToolUse(line, entry, None)
            elif entry.event == "end" and key in running:
                ended.append(running.pop(key)._replace(end=entry))
        return [*ended, *running.values()]

    def _as_seen(self, writer: Contributor) -> Contributor:
        """With all that the log knows of it."""
        seen = [entry.by for entry in self._entries if writer.context and _digest(entry.by.id) == writer.context]
        return writer_of(seen[-1]) if seen else writer


def is_author(ledger: Ledger, task: Task, caller: Caller) -> bool:
    change = task.change
    paths = changed_paths(ledger.repository, change["base"], change["result"]) if change else []
    authors = [*authorship(ledger.state, task).authors, *Writers(ledger, task).of_code(set(paths))]
    return bool(caller.id) and any(author.context == _digest(caller.id) for author in authors)


def note_briefing(ledger: Ledger, task: Task, caller: Caller) -> None:
    """Where no hook runs, this is all that tells a reviewer from whoever only hands its report in."""
    path = task.artifact or ""
    stamps = {path: stamp_of(str(ledger.repository.root / path))}
    entry = {"event": "briefed", "by": vars(caller), "step": task.step, "stamps": stamps}
    Traces(str(ledger.repository.common_dir)).add_line(LOG_PREFIX + task.id, json.dumps(entry))


def writer_of(caller: Caller) -> Contributor:
    if caller.loop:
        return Contributor("call", caller.harness, caller.model, _digest(caller.id))
    return Contributor("sub-agent" if caller.parent else "session", caller.harness, caller.model, _digest(caller.id))


def forget_closed_tasks(ledger: Ledger) -> None:
    traces = Traces(str(ledger.repository.common_dir))
    for name in traces.names(LOG_PREFIX):
        task = ledger.state.find_task(name.removeprefix(LOG_PREFIX))
        if task and task.closed:
            traces.take(name)


def _digest(context: str) -> str:
    """A session's id may be all that it takes to open the session."""
    return context and sha256(context.encode(errors="replace")).hexdigest()[:12]


def _differs(use: _ToolUse, path: str, stamp: str) -> bool:
    return use.begin.stamps.get(path) != stamp


def _sighting(use: _ToolUse, path: str) -> Sighting:
    aim = use.begin.aims.get(path)
    certainty = _MENTION if aim else _UNAIMED
    if aim == "edit":
        certainty = _EDIT if use.end else _UNFINISHED_EDIT
    return Sighting(writer_of((use.end or use.begin).by), certainty, use.began, use.begin.step)


def _read_log(ledger: Ledger, task: Task) -> list[_Entry]:
    entries = []
    for line in Traces(str(ledger.repository.common_dir)).read(LOG_PREFIX + task.id).split("\n"):
        # A line that a crash cut short is passed over.
        with suppress(ValueError, TypeError, KeyError):
            values = json.loads(line)
            entries.append(_Entry(**{**values, "by": Caller(**values["by"])}))
    return entries

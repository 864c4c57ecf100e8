"""Events as `log` shows them."""

from __future__ import annotations

from typing import NotRequired, TypedDict, cast

from gitflow_agent.git.history import message_of
from gitflow_agent.ledger.index import Entry
from gitflow_agent.ledger.log import all_events, events_of
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.events import parse_message
from gitflow_agent.rules.ids import CommitId, TaskId
from gitflow_agent.rules.state import Task

# The kinds of event in which somebody says something, and the field that it is in.
_SPOKEN = {"comment": "text", "ask": "text", "answer": "text", "reject": "reason"}


class LoggedEvent(TypedDict):
    id: str
    kind: str
    task: TaskId | None
    signer: str | None
    time: int
    summary: str
    void: str | None
    text: NotRequired[str]
    """All that was said, of which `summary` may have only the beginning."""


def whole_log(ledger: Ledger) -> list[LoggedEvent]:
    return [_logged(entry) for entry in all_events(ledger)]


def task_log(ledger: Ledger, task: Task) -> list[LoggedEvent]:
    events = [_logged(entry) for entry in events_of(ledger, task.id)]
    for event in events:
        if event["kind"] in _SPOKEN and not event["void"]:
            _, _, fields = parse_message(message_of(ledger.repository, CommitId(event["id"])))
            event["text"] = str(fields.get(_SPOKEN[event["kind"]]))
    return events


def _logged(entry: Entry) -> LoggedEvent:
    return cast(LoggedEvent, entry.public())

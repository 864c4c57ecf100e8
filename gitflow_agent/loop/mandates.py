"""Putting a loop's terms into the ledger, with or without a mandate, and making a task under one."""

from __future__ import annotations

from gitflow_agent.ledger.screening import Screen
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.operator import Operator
from gitflow_agent.loop.terms import Mandate, Terms
from gitflow_agent.rules import mandate_rules
from gitflow_agent.rules.events import Event
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.loop_rules import Loop, find_loop, require_loop
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import shorten

_TITLE_LENGTH = 72


def record_unsigned(ledger: Ledger, terms: Terms) -> Loop:
    """A new loop that needs no mandate."""
    ledger.append("loop", _term_fields(terms))
    return require_loop(ledger.state, terms.loop)


def sign_mandate(ledger: Ledger, terms: Terms, operator: Operator) -> Loop:
    """Adds this clone to the workers."""
    old = find_loop(ledger.state, terms.loop)
    workers = old["workers"] if old else []
    if ledger.worker.key not in workers:
        workers = [*workers, ledger.worker.key]
    mandate = Mandate(terms, workers, old["event"] if old else None)
    fields = _mandate_fields(mandate)
    # A trial on a copy of the state refuses bad terms before anybody is asked to sign them.
    mandate_rules.mandate(ledger.state, Event("", "mandate", "", 0, Fields(fields)))
    ledger.append("mandate", fields, operator.consent(mandate))
    loop = require_loop(ledger.state, terms.loop)
    operator.publish()
    return loop


def make_task(ledger: Ledger, loop: Loop, title: str, text: str, key: str | None = None) -> Task:
    """`key` names what it is made for, so that no second task is made for the same."""
    from gitflow_agent.tasks.create import new_task_id

    # Masked first: neither a shortened title nor the id made from it would be recognised for a credential.
    title = shorten(Screen(ledger.repository).masked(" ".join(title.split())), _TITLE_LENGTH)
    task = new_task_id(title)
    fields = {"task": task, "title": title, "text": text, "workflow": loop["workflow"], "key": key}
    ledger.append("propose", {"loop": loop["name"], **fields})
    return ledger.state.task(task)


def _mandate_fields(mandate: Mandate) -> dict[str, object]:
    fields = _term_fields(mandate.terms)
    fields["workers"] = mandate.workers
    if mandate.previous:
        fields["previous"] = mandate.previous
    return fields


def _term_fields(terms: Terms) -> dict[str, object]:
    return {name: value for name, value in terms._asdict().items() if value is not None}

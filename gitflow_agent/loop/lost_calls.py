"""Calls that another machine began and never charged, because it was lost."""

from __future__ import annotations

from collections.abc import Iterator
from hashlib import sha256

from gitflow_agent.ledger.log import events_of
from gitflow_agent.ledger.reading import read
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.charges import record_spend
from gitflow_agent.loop.journal import Charge
from gitflow_agent.loop.run import Run
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.ids import TaskId


def charge_lost_calls(run: Run, ledger: Ledger, task_id: TaskId) -> None:
    """For a task that this clone has claimed. Each costs what any call of unknown cost does, once."""
    for reserved in _open_reservations(ledger, task_id):
        # Only its own machine may close a call, so the charge is another, whose id every clone works out alike.
        call = sha256(reserved.line("call").encode()).hexdigest()[:20]
        cost = min(run.limits.unknown_cost_usd, reserved.number("cost_usd"))
        if not cost or ledger.state.record(f"call/{call}"):
            continue
        loop = reserved.line("loop", "") or None
        record_spend(ledger, call, task_id, loop, [Charge("", cost, 0, assumed=True)])
        run.log.notice(f"another machine never said what its last call cost, so that is charged ${cost:.2f}", task_id)


def _open_reservations(ledger: Ledger, task_id: TaskId) -> Iterator[Fields]:
    for entry in events_of(ledger, task_id):
        if entry.kind == "reserve" and not entry.void and entry.key != ledger.worker.key:
            event = read(ledger.repository.objects, entry.id, ledger.root).event
            if not isinstance(event, Refusal) and ledger.state.record(f"call/{event.fields.line('call')}")["open"]:
                yield event.fields

"""Where am I, what may I change, what comes next, and what waits for a person."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from typing import Any

from gitflow_agent.changes.lost_landings import lost_landings
from gitflow_agent.guard.derive import next_step, renew_permit
from gitflow_agent.ledger import queries
from gitflow_agent.ledger.first_sync import ONLY_HERE, how_to_share, unchosen_remotes
from gitflow_agent.ledger.sharing import unpublished
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.lapses import awaited_renewals, is_in_force, record_signers
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.workflows import COMPLETE
from gitflow_agent.system.files import read_if_present
from gitflow_agent.tasks import claims
from gitflow_agent.tasks.lookup import current_task
from gitflow_agent.tasks.trunk_name import trunk_problem

_SHOWN = 10
_LANDINGS_CHECKED = 50


def status(ledger: Ledger) -> dict[str, Any]:
    task, permit = current_task(ledger), renew_permit(ledger)
    task = None if task and task.closed else task
    waiting = [json.loads(text) for text in queries.summaries(ledger, queries.WAITING, limit=_SHOWN)]
    stale = task is not None and _is_stale(ledger, task)
    if task:
        _refresh_folder(ledger, task)
    return {
        "branch": ledger.repository.branch or None,
        "task": task and task.summary(),
        "phases": task.phases if task else [],
        "may_change": permit.scopes,
        "manual_until": permit.manual_until if permit.manual_until > time.time() else None,
        "stale": stale,
        "remarks": [*task.feedback[-2:], *task.questions, *filter(None, [task.parked])] if task else [],
        "concerns": list(dict.fromkeys(task.concerns + awaited_renewals(ledger.state, task))) if task else [],
        "lost_landings": [each.id for each in lost_landings(ledger, _LANDINGS_CHECKED)],
        "waiting": waiting,
        "waiting_count": queries.count(ledger, queries.WAITING),
        "unpublished": unpublished(ledger),
        "unshared": f"{ONLY_HERE}; {how_to_share(remotes)}"
        if (remotes := unchosen_remotes(ledger.repository))
        else None,
        "trunk_problem": f"{problem.message}; {problem.hint}" if (problem := trunk_problem(ledger)) else None,
        "next": next_for(ledger, task, stale) if task else _next_without_task(ledger, waiting),
    }


def next_for(ledger: Ledger, task: Task, stale: bool = False) -> str:
    """What moves `task` on, from this work tree."""
    state = ledger.state
    if stale and task.phase == COMPLETE:
        from gitflow_agent.changes.judged import stale_remedy

        return stale_remedy(ledger, task)
    if task.phase == COMPLETE and awaited_renewals(state, task):
        return renewal(task)
    if stale:
        return f"run `git automaton advance {task.id}`"
    if task.closed or task.waiting or task.phase == COMPLETE or task.branch == ledger.repository.branch:
        return next_step(state, task)
    if blocker := state.blocker(task):
        drafts = task.artifact and not task.parent
        return f"write {task.artifact}, then run `git automaton advance {task.id}`" if drafts else blocker.hint
    is_plan = task.position == state.work_position(task) and state.open_children(task)
    return next_step(state, task) if is_plan else f"run `git automaton start {task.id}`"


def awaiting_renewal(ledger: Ledger) -> dict[str, str]:
    """Each open task and approved change that rests on a key which is no longer trusted, and what it needs."""
    state = ledger.state
    found: dict[str, str] = {}
    for task in queries.tasks(ledger, queries.OPEN & queries.TOP_LEVEL):
        if awaited_renewals(state, task):
            found[task.id] = renewal(task)
    for record in queries.records(ledger, "change").values():
        is_lapsed = record_signers(state.policy, record) != record["people"] and not is_in_force(state.policy, record)
        if is_lapsed and not record["landing"]:
            found[f"the change “{record['title']}”"] = "a person runs `git automaton approve --change RANGE`"
    return found


def renewal(task: Task) -> str:
    """What makes up for an approval whose key is no longer trusted."""
    if task.phase == COMPLETE:
        return f"a person runs `git automaton approve {task.id}`"
    again = f"`git automaton reopen {task.id} --to {task.phases[0]}` and `git automaton approve {task.id}`"
    return f"a person runs {again}, or else signs its change at the end"


def _is_stale(ledger: Ledger, task: Task) -> bool:
    if task.change is None or not (task.submitted or task.phase == COMPLETE):
        return False
    from gitflow_agent.changes.judged import is_stale

    return is_stale(ledger, task)


def _refresh_folder(ledger: Ledger, task: Task) -> None:
    """A person may have moved the task on from another clone. The usual case is seen without the slower imports."""
    project = ledger.repository.project
    if project and task.step.encode() not in (read_if_present(project / task.folder / ".known.json") or b""):
        from gitflow_agent.tasks.artifacts import materialise

        with suppress(OSError):
            materialise(ledger, task)


def _next_without_task(ledger: Ledger, waiting: list[dict[str, Any]]) -> str:
    first = (
        (ledger.state.task(waiting[0]["id"]) if waiting else None)
        or next(queries.tasks(ledger, queries.COMPLETE), None)
        or next((task for task in queries.tasks(ledger, queries.CLAIMED) if claims.is_mine(ledger, task)), None)
        or next(claims.ready_tasks(ledger), None)
    )
    return next_for(ledger, first) if first else 'run `git automaton new "TITLE" --start`'

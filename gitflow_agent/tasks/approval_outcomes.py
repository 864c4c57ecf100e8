"""What an approval comes to: none may be needed after all, and one may not be enough."""

from __future__ import annotations

from typing import TypedDict

from gitflow_agent.changes.backers import awaited_for_task
from gitflow_agent.checkouts.site import Site
from gitflow_agent.ledger import queries
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.backing import is_of_use
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.lapses import record_signers
from gitflow_agent.rules.phase_rules import approvals_needed, approvers, awaited_people, only_lacks_an_event
from gitflow_agent.rules.state import Change, State, Task, change_key
from gitflow_agent.rules.workflows import COMPLETE
from gitflow_agent.tasks.approval_request import ApprovalRequest
from gitflow_agent.tasks.approve import request_for_task
from gitflow_agent.tasks.blanks import has_criteria


class ChangeApproval(TypedDict):
    title: str
    change: Change
    approved_by: list[str]


def request_unless_complete(ledger: Ledger, task_id: TaskId, site: Site, person: str | None) -> ApprovalRequest | None:
    """Handing the last phase in may complete the task, with nothing left for a person to sign."""
    try:
        return request_for_task(ledger, ledger.state.task(task_id), site, person)
    except Refusal as refusal:
        if refusal.code == "nothing_to_approve" and ledger.state.task(task_id).phase == COMPLETE:
            return None
        raise


def waiting_for(ledger: Ledger, person: str | None) -> list[Task]:
    """Most urgent first, but each after those that it is built on. What `person` has signed already is left out."""
    state = ledger.state
    complete = ((task, awaited_for_task(ledger, task)) for task in queries.tasks(ledger, queries.COMPLETE))
    lapsed = [task for task, awaited in complete if awaited and is_of_use(person, awaited)]
    waiting = [task for task in queries.tasks(ledger, queries.WAITING) if _is_theirs(state, task, person)]
    return sorted(waiting + lapsed, key=lambda task: len(task.stacked_on))


def ready_drafts(ledger: Ledger) -> list[Task]:
    """Tasks that nobody has started, and whose text is fit to be signed as the spec, as an imported one's may be."""
    candidates = queries.tasks(ledger, queries.UNFINISHED & queries.TOP_LEVEL)
    untouched = (task for task in candidates if not (task.position or task.branch or task.waiting or task.artifacts))
    to_sign = (task for task in untouched if task.artifact and approvals_needed(ledger.state, task))
    return [task for task in to_sign if has_criteria(task.text)]


def _is_theirs(state: State, task: Task, person: str | None) -> bool:
    if task.waiting != "approval":
        return True
    if task.widening:
        return all(given["person"] != person for given in task.widening["approvals"])
    is_useful = state.policy.change_approvals > 1 or is_of_use(person, awaited_people(state, task))
    return is_useful and (person not in approvers(state, task) or only_lacks_an_event(state, task))


def approved_change(ledger: Ledger, change: Change, onto: str = "") -> ChangeApproval:
    record = ledger.state.record(change_key(change, onto))
    return {"title": record["title"], "change": record["change"], "approved_by": record_signers(ledger.policy, record)}

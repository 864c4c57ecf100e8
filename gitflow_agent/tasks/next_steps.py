"""What moves a task on."""

from __future__ import annotations

import os

from gitflow_agent.changes.backers import awaited_for_task
from gitflow_agent.guard.derive import after_a_teammate, next_step
from gitflow_agent.harnesses import shells_caller
from gitflow_agent.harnesses.facts import Caller
from gitflow_agent.ledger import queries
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.authorship import waits_for_doubt
from gitflow_agent.rules.backing import way_to_sign
from gitflow_agent.rules.lapses import awaited_renewals, is_in_force, record_signers
from gitflow_agent.rules.review_phases import is_in_review
from gitflow_agent.rules.state import State, Task
from gitflow_agent.rules.targets import onto_option
from gitflow_agent.rules.workflows import COMPLETE
from gitflow_agent.tasks.lookup import kept_elsewhere, works_on


def next_for(ledger: Ledger, task: Task, stale: bool = False, caller: Caller | None = None) -> str:
    """What moves `task` on, from this work tree. A hook names the `caller`, since its environment may not."""
    state = ledger.state
    if stale and task.phase == COMPLETE:
        from gitflow_agent.changes.revisions import stale_remedy

        return stale_remedy(ledger, task)
    if task.phase == COMPLETE:
        return step_of(ledger, task)
    if stale:
        return f"run `git automaton advance {task.id}`"
    is_here = works_on(ledger, task)
    if is_here and (step := _for_an_author(ledger, task, caller)):
        return step
    if task.waiting == "approval" and state.policy.witnesses:
        return next_step(state, task) + _on_the_forge(state, task)
    if is_here:
        return next_step(state, task) + (after_a_teammate(state, task) if ledger.remote else "")
    if task.closed or task.waiting:
        return next_step(state, task)
    if blocker := state.blocker(task):
        if task.artifact and not task.parent:
            return f"write {task.artifact}, then run `git automaton advance {task.id}`"
        return blocker.hint
    is_plan = task.position == state.work_position(task) and state.open_children(task)
    if is_plan:
        return next_step(state, task)
    if folder := kept_elsewhere(ledger, task):
        return f"go on in {folder}: {next_step(state, task)}"
    return f"run `git automaton start {task.id}`"


def step_of(ledger: Ledger, task: Task) -> str:
    """Wherever the task's work tree is."""
    if awaited := awaited_for_task(ledger, task):
        return way_to_sign(awaited, f"git automaton approve {task.id}")
    return next_step(ledger.state, task)


def _on_the_forge(state: State, task: Task) -> str:
    """A pull request names no subtask, and no review allows a plan's commands."""
    from gitflow_agent.rules.phase_rules import approval_subject

    if task.parent or (not task.widening and "proposed" in approval_subject(state, task)):
        return ""
    pull = "a draft pull request" if task.widening or state.is_planning(task) else "a pull request"
    return f"; or push its branch, have it reviewed in {pull}, and run `git automaton sync`"


def _for_an_author(ledger: Ledger, task: Task, caller: Caller | None) -> str | None:
    """In a review phase, an agent hears that the report is another's to write before it writes it."""
    state = ledger.state
    if not is_in_review(state, task):
        return None
    caller = caller or shells_caller(os.environ)
    if caller is None or caller.loop:
        return None
    review = f"have a fresh sub-agent, started as `git automaton brief` says, write {task.artifact}"
    if waits_for_doubt(state, task):
        return f"{review} anew, then run `git automaton advance`; or else {next_step(state, task)}"
    if task.waiting:
        return None
    from gitflow_agent.tasks.reviews import standing_review

    if standing_review(ledger, task):
        return "run `git automaton advance`, since the earlier review of this very change stands"
    return f"{review} unless one has, then run `git automaton advance`"


def awaiting_renewal(ledger: Ledger) -> dict[str, str]:
    """Each open task and approved change that the policy no longer lets pass as it was signed, and what it needs."""
    state = ledger.state
    found: dict[str, str] = {}
    for task in queries.tasks(ledger, queries.OPEN & queries.TOP_LEVEL):
        if awaited_for_task(ledger, task):
            found[task.id] = step_of(ledger, task)
        elif awaited_renewals(state, task):
            found[task.id] = renewal(task)
    for record in queries.records(ledger, "change").values():
        is_lapsed = record_signers(state.policy, record) != record["people"] and not is_in_force(state.policy, record)
        if is_lapsed and not record["landing"]:
            head = record["clues"].get("head")
            what = f"--change {record['change']['commit'][:12]}..{head[:12]}" if head else "--staged"
            onto = onto_option(state.policy, record.get("onto") or state.policy.trunk)
            found[f"the change “{record['title']}”"] = f"a person runs `git automaton approve {what}{onto}`"
    return found


def renewal(task: Task) -> str:
    """What makes up for an approval whose key is no longer trusted."""
    if task.phase == COMPLETE:
        return f"a person runs `git automaton approve {task.id}`"
    again = f"`git automaton reopen {task.id} --to {task.phases[0]}` and `git automaton approve {task.id}`"
    return f"a person runs {again}, or else signs its change at the end"

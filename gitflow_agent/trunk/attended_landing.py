"""Landings that somebody asks for in their own work tree, as against those that a loop makes."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from gitflow_agent.ledger import queries
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import EXIT_USAGE, Refusal, Unreadable
from gitflow_agent.rules.ids import CommitId, TaskId
from gitflow_agent.rules.proposed_commands import commands_of
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.workflows import COMPLETE
from gitflow_agent.settings import REBASE, load_settings
from gitflow_agent.tasks.lookup import at_work_tree_of
from gitflow_agent.trunk import landing
from gitflow_agent.trunk.messages import Wording
from gitflow_agent.trunk.methods import Manner
from gitflow_agent.trunk.tidying import tidy


class LandingOutcome(NamedTuple):
    task: Task
    refusal: Refusal | None = None


def land_and_leave(
    ledger: Ledger, task: Task, tell: Callable[[str], None], method: str | None = None, message: str = ""
) -> Task:
    lander = _Lander(ledger, tell, method, message)
    return lander.finish(lander.land(task), "it")


def land_with_foundations(ledger: Ledger, task: Task, tell: Callable[[str], None]) -> Task:
    """The complete tasks that it is built on land first, since it cannot land without them."""
    lander = _Lander(ledger, tell, None, "")
    below = [other for other in map(ledger.state.task, task.stacked_on) if not other.closed]
    if all(other.phase == COMPLETE for other in below):
        for other in _dependencies_first(below):
            lander.finish(lander.land(other), other.id)
    return lander.finish(lander.land(task), "it")


def complete_tasks(ledger: Ledger) -> list[Task]:
    landing.fetch_ledger(ledger)
    return list(queries.tasks(ledger, queries.COMPLETE))


def land_several(
    ledger: Ledger, tasks: list[Task], tell: Callable[[str], None], method: str | None
) -> list[LandingOutcome]:
    """In the order of their dependencies. One that cannot land keeps back only those that wait for it."""
    lander = _Lander(ledger, tell, method, "")
    ordered = _dependencies_first(tasks)
    outcomes: dict[TaskId, LandingOutcome] = {}
    for target in dict.fromkeys(map(ledger.state.target, ordered)):
        group = [task for task in ordered if ledger.state.target(task) == target]
        # The checks of all run with the set-up of the last, and are confined only if its own are.
        group = [task for task in group if commands_of(ledger.state, task) == commands_of(ledger.state, group[-1])]
        for landed in landing.land_together(ledger, group, partial(lander.test, group[-1]), lander.manner):
            outcomes[landed.task.id] = LandingOutcome(lander.finish(landed, landed.task.id))
    for task in (task for task in ordered if task.id not in outcomes):
        try:
            outcomes[task.id] = LandingOutcome(lander.finish(lander.land(task), task.id))
        except Unreadable:
            raise
        except Refusal as refusal:
            outcomes[task.id] = LandingOutcome(ledger.state.task(task.id), refusal)
    return [outcomes[task.id] for task in ordered]


class _Lander:
    def __init__(self, ledger: Ledger, tell: Callable[[str], None], method: str | None, message: str) -> None:
        if os.environ.get("AUTOMATON_ROLE"):
            hint = "finish your turn; the run goes on"
            raise Refusal("in_a_loop", "an agent in an unattended run does not land", hint)
        self._ledger = ledger
        self._tell = tell
        self._settings = load_settings(ledger.repository.project).land
        self.manner = Manner(method or self._settings.method, Wording(message, self._settings.message, asks_hook=True))
        if message and self.manner.method == REBASE:
            hint = "leave -m out, or land with --squash or --merge"
            raise Refusal("usage", "a rebase keeps the messages of the task's commits", hint, EXIT_USAGE)

    def land(self, task: Task) -> landing.Landed:
        return landing.land(self._ledger, task, partial(self.test, task), self.manner)

    def test(self, task: Task, commit: CommitId, checks: list[str]) -> None:
        from gitflow_agent.checkouts.site import Site
        from gitflow_agent.tasks.task_evidence import check_merged

        ledger = self._ledger
        there = at_work_tree_of(ledger, task)
        site = Site(announce=lambda message: self._tell(f"on the merged tree: {message}"))
        try:
            check_merged(there, task, commit, checks, site)
        finally:
            # Its reader runs in that work tree, which would seem to be in use.
            if there is not ledger:
                there.repository.objects.close()

    def finish(self, landed: landing.Landed, name: str) -> Task:
        ledger = self._ledger
        task, commit = landed
        share = "; push it to share that" if ledger.remote else ""
        self._tell(f"{name} landed on {ledger.state.target(task)} with {(commit or 'an import')[:12]}{share}")
        if branch := landing.leave_branch(ledger, task):
            self._tell(f"switched to {branch}")
        for notice in tidy(ledger, task, commit) if self._settings.tidy else ():
            self._tell(notice)
        return task


def _dependencies_first(tasks: list[Task]) -> list[Task]:
    """Otherwise as they were given."""
    left = {task.id: task for task in tasks}
    ordered: list[Task] = []

    def take(name: TaskId) -> None:
        if task := left.pop(name, None):
            for earlier in (*task.after, *task.stacked_on, *task.children):
                take(earlier)
            ordered.append(task)

    for task in tasks:
        take(task.id)
    return ordered

"""A landing that somebody asks for in their own work tree, as against one that a loop makes."""

from __future__ import annotations

import os
from collections.abc import Callable

from gitflow_agent.changes.measure import branch_base
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.tasks.lookup import at_work_tree_of
from gitflow_agent.trunk import landing


def land_and_leave(ledger: Ledger, task: Task, tell: Callable[[str], None]) -> Task:
    if os.environ.get("AUTOMATON_ROLE"):
        raise Refusal("in_a_loop", "an agent in an unattended run does not land", "finish your turn; the run goes on")

    def test(commit: CommitId, checks: list[str]) -> None:
        from gitflow_agent.checkouts.site import Site
        from gitflow_agent.evidence.passing import check_merged

        there = at_work_tree_of(ledger, task)
        site = Site(announce=lambda message: tell(f"on the merged tree: {message}"))
        check_merged(there.repository, ledger.policy, branch_base(ledger, task, commit), commit, checks, site)

    task, commit = landing.land(ledger, task, test)
    share = "; push it to share that" if ledger.remote else ""
    tell(f"it landed on {ledger.state.target(task)} with {(commit or 'an import')[:12]}{share}")
    if branch := landing.leave_branch(ledger, task):
        tell(f"switched to {branch}")
    return task

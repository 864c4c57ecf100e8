"""For a loop that keeps the checks passing. Elsewhere what fails on the base is excused; here it is the work."""

from __future__ import annotations

from typing import NamedTuple

from gitflow_agent.checkouts.checks import CheckFailed
from gitflow_agent.checkouts.site import Site
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.loop_rules import find_loop
from gitflow_agent.rules.state import State, Task


class FailingCheck(NamedTuple):
    check: str
    failure: CheckFailed


def mends_checks(state: State, task: Task) -> bool:
    loop = find_loop(state, task.mandate)
    return loop is not None and loop["source"] == "checks" and not task.parent


def first_failing(ledger: Ledger, base: CommitId, head: CommitId, site: Site) -> FailingCheck | None:
    from gitflow_agent.evidence.passing import require_exit_code_0
    from gitflow_agent.evidence.subject import subject_under, version_of

    repository = ledger.repository
    subject = subject_under(ledger.policy, repository, version_of(repository, base), version_of(repository, head))
    for check in subject.checks:
        try:
            require_exit_code_0(subject._replace(checks=[check]), site)
        except CheckFailed as failure:
            return FailingCheck(check, failure)
    return None

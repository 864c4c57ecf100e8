"""The branch has every subtask that has landed. One lands on a single clone's copy of it, which need not be ours."""

from __future__ import annotations

from gitflow_agent.changes.judged import has_judged_change
from gitflow_agent.git.diffs import changed_paths
from gitflow_agent.rules.errors import EnvironmentFault
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.tasks.requirements.protocol import Met, Work

RUNS_CODE = False


def applies(work: Work) -> bool:
    return work.task.position == work.ledger.state.work_position(work.task)


def evaluate(work: Work) -> Met:
    branch = work.task.branch
    for child in map(work.ledger.state.task, work.task.children):
        if work.head and _is_missing(work, child, work.head):
            hint = f"push {branch} from the clone where it landed, and pull it here"
            hint += f"; if the landing is lost, run `git automaton land {child.id}`"
            raise EnvironmentFault(
                "subtask_missing", f"{child.id} has landed, but {branch} does not have it here", hint
            )
    return Met()


def _is_missing(work: Work, child: Task, head: CommitId) -> bool:
    ledger = work.ledger
    repository = work.ledger.repository
    if not child.landing or not child.change or repository.is_ancestor(child.landing, head):
        return False
    # If the landing was here once, the branch has been squashed or rebased, and later work may overlap it.
    was_here = repository.objects.find(child.landing, 0) and has_judged_change(ledger, child)
    paths = {each.path for each in work.files}
    if was_here and paths.issuperset(changed_paths(repository, child.change["base"], child.change["result"])):
        return False
    from gitflow_agent.changes.arrivals import landing_in

    return not landing_in(ledger, child, head)

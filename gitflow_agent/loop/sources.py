"""Which tasks a run may take, in which order, and what keeps it from the others."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from gitflow_agent.changes.backers import is_ready_to_land
from gitflow_agent.git.worktree_links import WORKSPACE_PREFIX
from gitflow_agent.git.worktrees import checkout_of
from gitflow_agent.ledger import queries
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.run import Run
from gitflow_agent.loop.workspaces import Workspace
from gitflow_agent.rules.globs import matches
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.loop_rules import FINISHED, find_loop
from gitflow_agent.rules.state import State, Task
from gitflow_agent.rules.workflows import ENDED
from gitflow_agent.tasks import claims


def family(state: State, task_id: TaskId) -> list[Task]:
    """The task and everything below it."""
    found = [state.task(task_id)]
    for task in found:
        found += map(state.task, task.children)
    return found


def own_tasks(run: Run, state: State) -> list[Task] | None:
    """None where the run takes any ready task."""
    loop = find_loop(state, run.loop)
    if run.root:
        return family(state, run.root)
    if loop and loop["source"] in ("audit", "checks"):
        return [task for root in loop["tasks"] for task in family(state, root)]
    return None


def is_workable(state: State, task: Task) -> bool:
    if task.phase in ENDED or task.waiting or state.blocker(task) or state.is_spike(task):
        return False
    return state.is_planning(task) or not state.open_children(task)


def candidates(run: Run, ledger: Ledger) -> Iterator[Task]:
    """Work that is under way comes first, and then the most urgent."""
    state = ledger.state
    own = own_tasks(run, state)
    if own is None:
        begun = (task for task in queries.tasks(ledger, queries.CLAIMED) if _is_in_a_workspace(ledger, task))
        found: Iterator[Task] = chain(begun, claims.ready_tasks(ledger))
    else:
        found = iter(sorted(own, key=lambda task: (task.claim is None, task.priority)))
    return (task for task in found if is_workable(state, task) and not why_not(run, ledger, state, task))


def landable(run: Run, ledger: Ledger) -> list[Task]:
    """Subtasks always land on their parent. Only `--land` lands on the trunk."""
    state = ledger.state
    own = own_tasks(run, state)
    condition = queries.COMPLETE if run.land else queries.COMPLETE & queries.SUBTASK
    return [
        task
        for task in (queries.tasks(ledger, condition) if own is None else own)
        if is_ready_to_land(ledger, task)
        and (run.land or (task.parent and task.id != run.root))
        and not why_not(run, ledger, state, task)
        and not (task.stack and state.landing_blocker(task))
    ]


def why_not(run: Run, ledger: Ledger, state: State, task: Task) -> str:
    """Why this run leaves the task alone, if it does."""
    below = map(state.task, state.lineage(task)[-1].stacked_on)
    if other := next((other for other in below if not other.closed and not other.is_finished), None):
        return f"it is built on {other.id}, which has to be finished again first"
    return why_not_ours(run, ledger, state, task)


def why_not_ours(run: Run, ledger: Ledger, state: State, task: Task) -> str:
    owner = find_loop(state, task.mandate)
    loop = find_loop(state, run.loop)
    if task.id in run.skipped:
        return run.skipped[task.id]
    if owner and owner["name"] != run.loop and owner["state"] != FINISHED:
        return f"it belongs to the loop {owner['name']}"
    if loop and loop["scope"] and not task.mandate and not _lies_within(state, task, loop["scope"]):
        return "its scope is not within the loop's"
    is_own = task.claim is not None and task.claim["key"] == ledger.worker.key
    is_named = is_own and run.root is not None
    if task.claim and not (is_named or _is_in_a_workspace(ledger, task) or claims.has_lapsed(ledger, task)):
        way_out = f"; `git automaton release {task.id}` leaves it to runs" if is_own else ""
        return f"it is claimed by {task.claim['name']}{way_out}"
    return ""


def persons_checkout(ledger: Ledger, task: Task) -> Path | None:
    """The work tree that has the task's branch, unless that is a run's."""
    folder = checkout_of(ledger.repository, task.branch) if task.branch else None
    return None if folder is None or folder.name.startswith(WORKSPACE_PREFIX) else folder


def is_with_another_run(ledger: Ledger, task: Task) -> bool:
    """For a task that has no job in this one."""
    folder = checkout_of(ledger.repository, task.branch) if task.branch and _is_in_a_workspace(ledger, task) else None
    return folder is not None and Workspace(ledger.repository, folder.name).is_taken()


def _is_in_a_workspace(ledger: Ledger, task: Task) -> bool:
    claim = task.claim
    return claim is not None and claim["worktree"].startswith(WORKSPACE_PREFIX) and claim["key"] == ledger.worker.key


def _lies_within(state: State, task: Task, scope: list[str]) -> bool:
    """Each glob of one of its scopes is the loop's own, or names something from the root that the loop's covers."""

    def is_covered(glob: str) -> bool:
        is_rooted = "/" in glob.rstrip("/")
        path = glob.removeprefix("./").lstrip("/") + ("_" if glob.endswith("/") else "")
        return glob in scope or glob.startswith("!") or (is_rooted and matches(scope, path))

    return any(all(map(is_covered, own)) for own in state.scopes(task))

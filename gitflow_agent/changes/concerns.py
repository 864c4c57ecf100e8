"""What a change does that a signed spec cannot cover. `advance` and the trunk gate both work it out from the trees."""

from __future__ import annotations

from gitflow_agent.git.diffs import FileChange, added_bytes, patch
from gitflow_agent.guard.derive import named_protected
from gitflow_agent.guard.permit import is_protected
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal, WorkFault
from gitflow_agent.rules.globs import matches, within
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import one_line, some

_BYTES_A_LINE = 10_000


def concerns_of(ledger: Ledger, task: Task, changes: list[FileChange]) -> list[str]:
    outside = outside_scope(ledger, task, changes)
    found = protected_concerns(ledger, task, changes)
    if outside:
        found.append(f"it goes outside its scope: {some(outside)}")
    return [one_line(concern) for concern in found]


def outside_scope(ledger: Ledger, task: Task, changes: list[FileChange]) -> list[str]:
    state = ledger.state
    scopes = state.scopes(task)
    return [
        each.path for each in changes if not within(scopes, each.path) and not matches(state.policy.free, each.path)
    ]


def protected_concerns(ledger: Ledger, task: Task, changes: list[FileChange]) -> list[str]:
    state = ledger.state
    named = named_protected(state, task)
    protected = [change.path for change in changes if is_protected(state.policy.protected, named, change.path)]
    return [f"it changes protected paths: {some(protected)}"] if protected else []


def check_new_size(ledger: Ledger, task: Task, changes: list[FileChange]) -> None:
    """For work that is handed in. A binary file has no lines, and one line can be of any length, so bytes count too."""
    check_size(ledger, task, changes)
    for limit in (phase.max_lines * _BYTES_A_LINE for phase in ledger.state.phases(task) if phase.max_lines):
        sizes = {change.path: added_bytes(ledger.repository, change) for change in changes}
        if sum(sizes.values()) > limit:
            largest = max(sizes, key=lambda path: sizes[path])
            size = f"{sum(sizes.values()) // 1000:,} KB, most of it in {one_line(largest)}"
            raise _too_large(task, size, f"{limit // 1000:,} KB")


def check_size(ledger: Ledger, task: Task, changes: list[FileChange]) -> None:
    for phase in ledger.state.phases(task):
        if phase.max_files and len(changes) > phase.max_files:
            raise _too_large(task, f"{len(changes)} files", phase.max_files)
        if phase.max_lines:
            patches = [patch(ledger.repository, change) for change in changes]
            if (lines := sum(each.added + each.removed for each in patches)) > phase.max_lines:
                raise _too_large(task, f"{lines} lines", phase.max_lines)


def _too_large(task: Task, size: str, limit: int | str) -> Refusal:
    message = f"{task.id} changes {size}, and a {task.workflow} task may change {limit}"
    hint = f"make it smaller, or run `git automaton cancel {task.id}`, `new TITLE` and `start --here` to keep the work"
    return WorkFault("too_large", message, hint, mending="make it smaller")

"""How large a change is, and whether its workflow allows that. Generated files count only in bytes, and apart."""

from __future__ import annotations

from gitflow_agent.changes.measure import branch_head
from gitflow_agent.git import history
from gitflow_agent.git.diffs import FileChange, added_bytes, patch
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal, WorkFault
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import one_line

_BYTES_A_LINE = 10_000
_GENERATED_BYTES = 25_000_000


def check_new_size(ledger: Ledger, task: Task, changes: list[FileChange]) -> None:
    """For work that is handed in. A binary file has no lines, and one line can be of any length, so bytes count too."""
    phases = ledger.state.phases(task)
    if not any(phase.max_files or phase.max_lines for phase in phases):
        return
    generated = _generated(ledger, task, changes, branch_head(ledger, task))
    by_hand = [change for change in changes if change.path not in generated]
    if fault := _excess(ledger, task, by_hand):
        raise fault
    for limit in (phase.max_lines * _BYTES_A_LINE for phase in phases if phase.max_lines):
        _check_bytes(ledger, task, by_hand, limit)
        by_tools = [change for change in changes if change.path in generated]
        _check_bytes(ledger, task, by_tools, max(limit, _GENERATED_BYTES))


def check_size(ledger: Ledger, task: Task, changes: list[FileChange], trunk: CommitId | None = None) -> None:
    """For work that is on record. `trunk` is the commit that it lands on, by default the tip of its target."""
    if _excess(ledger, task, changes):
        generated = _generated(ledger, task, changes, None, trunk)
        if fault := _excess(ledger, task, [change for change in changes if change.path not in generated]):
            raise fault


def _generated(
    ledger: Ledger, task: Task, changes: list[FileChange], head: CommitId | None, trunk: CommitId | None = None
) -> set[str]:
    """A worker names the recorded base, so only what that shares with the target is believed."""
    from gitflow_agent.changes.generated import generated_paths

    repository = ledger.repository
    target = ledger.state.target(task)
    tips = [trunk] if trunk else history.branch_tips(repository, target) if target else []
    start = head or (task.change["commit"] if task.change else None)
    base = history.merge_base(repository, start, *tips) if tips and start and repository.find_tree(start) else None
    base = base or next(iter(tips), None)
    return generated_paths(repository, changes, repository.tree(base) if base else None)


def _excess(ledger: Ledger, task: Task, changes: list[FileChange]) -> Refusal | None:
    for phase in ledger.state.phases(task):
        if phase.max_files and len(changes) > phase.max_files:
            return _too_large(task, f"{len(changes)} files", phase.max_files)
        if phase.max_lines:
            patches = [patch(ledger.repository, change) for change in changes]
            if (lines := sum(each.lines for each in patches)) > phase.max_lines:
                return _too_large(task, f"{lines} lines", phase.max_lines)
    return None


def _check_bytes(ledger: Ledger, task: Task, changes: list[FileChange], limit: int) -> None:
    sizes = {change.path: added_bytes(ledger.repository, change) for change in changes}
    if sum(sizes.values()) > limit:
        largest = max(sizes, key=lambda path: sizes[path])
        size = f"{sum(sizes.values()) // 1000:,} KB, most of it in {one_line(largest)}"
        raise _too_large(task, size, f"{limit // 1000:,} KB")


def _too_large(task: Task, size: str, limit: int | str) -> Refusal:
    message = f"{task.id} changes {size}, and a {task.workflow} task may change {limit}"
    hint = f"make it smaller, or keep the work in a larger workflow: `git automaton edit {task.id} --workflow standard`"
    return WorkFault("too_large", message, hint, mending="make it smaller")

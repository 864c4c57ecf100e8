"""The pass that mends a round's minor findings, just before the referee. One that does harm is dropped."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitflow_agent.agents import prompts
from gitflow_agent.checkouts.excused import own_uncommitted
from gitflow_agent.git import staged_files
from gitflow_agent.git.diffs import changed_files, patch
from gitflow_agent.loop import brakes, snapshots
from gitflow_agent.loop.job import Job
from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.review_phases import review_phases
from gitflow_agent.rules.reviewed import has_been_reviewed
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import one_line, some
from gitflow_agent.rules.tick_rules import used_on
from gitflow_agent.tasks.artifacts import is_written
from gitflow_agent.tasks.reviews import Reviews, change_on_branch

if TYPE_CHECKING:
    from gitflow_agent.rules.findings import ReviewFinding

LINES = 100
"""No hunt sees what a pass changes, so it has to be small."""
_ITERATIONS_OF_ROOM = 3
_INSTRUCTIONS = f"""## This attempt only mends minor findings

The work is done and reviewed. Mend the findings below and change nothing else, in at most {LINES} changed lines.
Leave one alone if it is wrong, or would take more. If a check or an old test then fails, this attempt is dropped."""
_FOR_THE_REFEREE = "What was changed to mend minor findings. No other review has seen it, so judge it closely"


def open_pass(job: Job, task: Task) -> Task:
    """Takes a task that is about to meet its referee back to its edit phase, if a pass is due."""
    ledger = job.ledger
    if not _has_only_had_reports(job, task) or not _has_room(job, task) or is_written(ledger, task):
        return task
    reviews = Reviews(ledger, task)
    change = change_on_branch(ledger, task)
    if change is None or change != task.change or reviews.standing(change):
        return task
    tried = {number for numbers in reviews.passes.values() for number in numbers}
    due = [
        finding.number
        for finding in reviews.findings(change)
        if finding.severity == "minor" and not finding.is_answered and finding.phase != task.phase
        if finding.number not in tried
    ]
    if not due:
        return task
    to = task.phases[ledger.state.work_position(task)]
    ledger.append("reopen", {"task": task.id, "step": task.step, "to": to, "mends": [f"F{each}" for each in due]})
    job.tell(task, f"one pass mends its minor findings: {some([f'F{each}' for each in due])}")
    return ledger.state.task(task.id)


def findings_to_mend(job: Job, task: Task) -> list[ReviewFinding]:
    """Empty unless this tick is a pass. With other commits on the branch, it is an attempt like any other."""
    ledger = job.ledger
    if task.position != ledger.state.work_position(task) or not has_been_reviewed(ledger.state, task):
        return []
    reviews = Reviews(ledger, task)
    numbers = reviews.passes.get(task.step)
    if not numbers or task.change is None or change_on_branch(ledger, task) != task.change:
        return []
    return [finding for finding in reviews.findings(task.change) if finding.number in numbers]


def instructions(findings: list[ReviewFinding]) -> str:
    listed = "\n".join(f"- F{each.number}, from {each.phase}: {one_line(each.text)}" for each in findings)
    return f"{_INSTRUCTIONS}\n\n{prompts.section('The minor findings', listed)}"


def difference_section(job: Job, task: Task) -> str:
    """For a referee: what the pass of this round has changed, if there was one."""
    ledger = job.ledger
    if not ledger.state.phase(task).verdict or not has_been_reviewed(ledger.state, task):
        return ""
    change = change_on_branch(ledger, task)
    before = change and Reviews(ledger, task).before_mending(change)
    if not before:
        return ""
    repository = ledger.repository
    now = repository.tree(job.workspace.head)
    patches = [patch(repository, each) for each in changed_files(repository, before, now)]
    return prompts.section(_FOR_THE_REFEREE, "\n".join(f"--- {each.change.path}\n{each.text}" for each in patches))


def check_small(job: Job, began_at: CommitId) -> None:
    repository = job.workspace.repository
    files = changed_files(repository, repository.tree(began_at), repository.tree(job.workspace.head))
    patches = [patch(repository, each) for each in files]
    if sum(each.lines for each in patches) > LINES or any(each.binary for each in patches):
        raise WorkFault("too_large", f"it changed more than {LINES} lines, or a binary file", "change less")


def drop(job: Job, task: Task, began_at: CommitId, cause: str) -> None:
    """Puts the branch and the files back. What the pass had changed is kept in a snapshot."""
    workspace = job.workspace
    repository = workspace.repository
    staged_files.reset_keeping_files(repository, began_at)
    paths = sorted(own_uncommitted(repository))
    kept = f"; it is in {snapshots.set_aside(workspace, task.id, paths)}" if paths else ""
    job.tell(task, f"the mending of minor findings is dropped, since {cause}{kept}")


def _has_only_had_reports(job: Job, task: Task) -> bool:
    """Going back undoes nothing that would have to be paid for or signed again."""
    state = job.ledger.state
    if not state.phase(task).verdict:
        return False
    work, *between = state.phases(task)[state.work_position(task) : task.position]
    reports = [phase for phase in review_phases(state, task) if not phase.verdict]
    is_signed = any(given["phase"] in (phase.name for phase in (work, *between)) for given in task.approvals)
    return bool(between) and not is_signed and not work.artifact and all(phase in reports for phase in between)


def _has_room(job: Job, task: Task) -> bool:
    """A pass must leave enough for the referee, going by what the task's iterations have taken so far."""
    state = job.ledger.state
    used = used_on(state, task)
    share = _ITERATIONS_OF_ROOM / max(1, used["iterations"])
    needed = {"money": share * used["cost_usd"], "tokens": share * used["tokens"]}
    has_budget = all(each.left >= needed[each.unit] for each in brakes.budgets(job.run, state, task))
    return has_budget and used["iterations"] + _ITERATIONS_OF_ROOM <= job.run.limits.iterations

"""Several attempts at a hard subtask in one tick. The evidence picks among them."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from gitflow_agent.agents.models.sizing import size_model
from gitflow_agent.agents.protocol import Result
from gitflow_agent.agents.replies import without_reply
from gitflow_agent.checkouts.excused import own_uncommitted
from gitflow_agent.git import staged_files
from gitflow_agent.git.diffs import FileChange, patch
from gitflow_agent.git.operations import is_merging
from gitflow_agent.loop import brakes, commits, preflight
from gitflow_agent.loop.agent_work import judge_work
from gitflow_agent.loop.calls import call_agent
from gitflow_agent.loop.closing_remarks import keep_remarks
from gitflow_agent.loop.feedback import read_feedback
from gitflow_agent.loop.handover import NOT_SHOWN
from gitflow_agent.loop.job import Job
from gitflow_agent.loop.project_hooks import hook_settings
from gitflow_agent.loop.rivals import Rival, rival_of, set_attempt_aside
from gitflow_agent.loop.side_by_side import share_of_attempt
from gitflow_agent.rules.errors import Refusal, WorkFault
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import counted
from gitflow_agent.rules.tick_rules import effort_on
from gitflow_agent.tasks.requirements.evaluation import evaluate_commit
from gitflow_agent.tasks.requirements.protocol import Runner, Work

LARGE_LINES = 100


class _PassingAttempt(NamedTuple):
    """An attempt that meets the phase's requirements."""

    concerns: int
    lines: int
    number: int
    commit: CommitId


def wants_rivals(job: Job, task: Task) -> bool:
    run = job.run
    state = job.ledger.state
    repository = job.workspace.repository
    if run.settings.attempts < 2 or not _is_hard(job, task) or is_merging(repository) or own_uncommitted(repository):
        return False
    allowed = brakes.allowance(run, brakes.budgets(run, state, task))
    return bool(allowed and share_of_attempt(job, task, allowed, run.settings.attempts)) and not _is_local(job)


def attempt_with_rivals(job: Job, task: Task, values: Mapping[str, str]) -> Result:
    """Like `call_agent`. The task's work tree is left with the best attempt, or with its own if none passes."""
    began_at = job.workspace.head
    with ExitStack() as stack:
        rivals = _gather_rivals(job, task, stack)
        hooks = [(each, hook_settings(each.workspace)) for each in (job, *(rival.job for rival in rivals))]
        own = call_agent(job, "implement", task, values, rivals=rivals)
        for each, before in hooks:
            preflight.check_hooks_kept(job.run, each.workspace, before)
        now = job.ledger.state.task(task.id)
        results = [own, *(rival.result for rival in rivals if rival.result)]
        if len(results) == 1 or now.step != task.step or now.waiting or now.closed or job.stop.is_set():
            return own
        places = [(job, task), *((rival.job, replace(task, branch=rival.branch)) for rival in rivals)]
        made = [_committed(each, as_seen, began_at) for each, as_seen in places]
        passing = [
            candidate
            for number, (result, commit) in enumerate(zip(results, made, strict=True), 1)
            if (candidate := _judged(job, task, number, result, commit))
        ]
        if not passing:
            return next((result for result in results if result.question), own)
        best = min(passing)
        job.run.log.say("attempts", f"taking attempt #{best.number} of {len(results)}", task.id)
        if best.number > 1:
            _take(job, task, best.commit, began_at)
            keep_remarks(job.workspace.repository, task, without_reply(results[best.number - 1].text))
        return results[best.number - 1]


def _is_hard(job: Job, task: Task) -> bool:
    """A subtask whose code has failed, and is large, or has failed twice."""
    state = job.ledger.state
    failures = effort_on(state, task)["failures"]
    if not (task.parent and failures) or task.position != state.work_position(task) or task.children:
        return False
    # What is only not shown has passed its checks, and is told exactly what to mend.
    if read_feedback(job.run.repository, task.id).failure.startswith(NOT_SHOWN):
        return False
    return failures > 1 or _lines(job, _work(job, task).files) > LARGE_LINES


def _is_local(job: Job) -> bool:
    """One machine serves two requests no sooner than one after the other."""
    run = job.run
    implementer = run.roles["implement"]
    if run.settings.agent.billing == "local":
        return True
    return size_model(run.repository, run.settings, implementer.agent.name, implementer.model, load=False).is_local


def _gather_rivals(job: Job, task: Task, stack: ExitStack) -> list[Rival]:
    """The task's own attempt does not depend on them."""
    try:
        return [stack.enter_context(rival_of(job, task)) for _ in range(job.run.settings.attempts - 1)]
    except Refusal as refusal:
        if not job.stop.is_set():
            job.run.log.notice(f"{task.id} gets one attempt, since a further work tree failed: {refusal.message}")
        return []


def _committed(job: Job, task: Task, began_at: CommitId) -> CommitId | None:
    """None if there is nothing new to judge. Drift in any attempt parks the task, as it does in one."""
    paths = judge_work(job.run, job.workspace, task, began_at)
    try:
        commits.commit(job.run, job.workspace, task, paths)
    except WorkFault:
        return None
    repository = job.workspace.repository
    head = repository.commit("HEAD")
    return None if repository.tree(head) == repository.tree(began_at) else head


def _judged(job: Job, task: Task, number: int, result: Result, commit: CommitId | None) -> _PassingAttempt | None:
    def tell(text: str) -> None:
        job.run.log.say("attempts", f"attempt #{number} {text}", task.id)

    if result.outcome != "finished" or result.question or commit is None:
        tell("has a question" if result.question else "left no finished work")
        return None
    work = _work(job, task)
    try:
        evaluation = evaluate_commit(work, commit)
    except WorkFault as fault:
        tell("failed: " + fault.message.partition("\n")[0])
        return None
    if work.change is None:
        tell("left no change")
        return None
    candidate = _PassingAttempt(
        sum(len(met.concerns) for met in evaluation.met), _lines(job, work.files), number, commit
    )
    tell(f"passes, with {counted(candidate.concerns, 'concern')} and {counted(candidate.lines, 'line')}")
    return candidate


def _take(job: Job, task: Task, commit: CommitId, began_at: CommitId) -> None:
    workspace = job.workspace
    paths = sorted(own_uncommitted(workspace.repository))
    if paths or workspace.head != began_at:
        set_attempt_aside(job.run, workspace, task.id, paths)
    staged_files.reset_discarding_files(workspace.repository, commit)


def _work(job: Job, task: Task) -> Work:
    return Work(job.ledger, task, Runner(job.run.site(job.stop, task.id), pays_for_reviews=True))


def _lines(job: Job, files: list[FileChange]) -> int:
    patches = [patch(job.workspace.repository, each) for each in files]
    return sum(each.lines for each in patches)

"""The tick: one attempt at one phase of one task. The agent proposes; the trees, checks and rules decide."""

from __future__ import annotations

from gitflow_agent.agents.memory import Memory
from gitflow_agent.agents.protocol import Result
from gitflow_agent.loop import brakes, briefing, committing, judging, preflight, saving
from gitflow_agent.loop.briefing import Feedback
from gitflow_agent.loop.calls import Job, Stopped, call_agent
from gitflow_agent.loop.records import Verdict, begin_tick, record_tick, take_back_unverified, verdict_on
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.tick_rules import ASKED, FAILURE, PASSED, STOPPED, effort_on


def tick(job: Job, task: Task) -> None:
    began_at = begin_tick(job, task)
    result = Result("finished")
    try:
        with judging.watching_checkout(job, task):
            result = _work(job, task, began_at)
        verdict = _judge(job, task, result)
    except Stopped as stopped:
        verdict = Verdict(STOPPED, "it was stopped", brake=stopped.brake)
    except Refusal as refusal:
        verdict = verdict_on(job, refusal)
    take_back_unverified(job.ledger, job.workspace)
    if verdict.outcome in (PASSED, FAILURE):
        Memory(job.workspace.repository).record_attempt(result.usage, verdict.outcome == PASSED)
        briefing.keep_feedback(job.run.repository, task.id, verdict.feedback)
    if verdict.outcome == FAILURE:
        verdict = _with_next_hint(job, task, verdict)
    record_tick(job.run, job.ledger, job.workspace, verdict)


def _work(job: Job, task: Task, began_at: CommitId) -> Result:
    """Calls the agent and commits what it leaves, however the call ends."""
    run, workspace = job.run, job.workspace
    judging.clear_the_way(job, task)
    if _only_joins_subtasks(job, task):
        return Result("finished")
    stopped, hooks = None, preflight.hook_settings(workspace)
    try:
        result = call_agent(job, "implement", task, briefing.prompt_values(job, task))
    except Stopped as error:
        stopped = error
    # The agent may have run `advance` or `ask` itself, and a person may have done anything.
    now = job.ledger.state.task(task.id)
    paths = saving.judge_work(run, workspace, now, began_at if now.step == task.step else None)
    preflight.check_hooks_kept(workspace, hooks)
    try:
        saving.check_resolved(workspace)
        committing.commit(run, workspace, now, paths)
    except Refusal:
        if not stopped and result.outcome == "finished" and not result.question:
            raise
    if stopped:
        raise stopped
    return result


def _judge(job: Job, task: Task, result: Result) -> Verdict:
    state = job.ledger.state
    now, work = state.task(task.id), state.work_position(task)
    if now.closed or now.parked:
        raise Stopped
    if result.question or now.questions:
        return Verdict(ASKED, "the agent has a question", question=None if now.questions else result.question)
    has_moved = now.step != task.step or now.submitted
    if result.outcome != "finished" and not has_moved:
        cause = "the agent ran out of time" if result.outcome == "timed_out" else "the agent failed"
        return Verdict(FAILURE, cause, Feedback(result.detail or cause))
    if now.position < task.position and now.phase != task.phases[work]:
        return Verdict(STOPPED, f"it was sent back to {now.phase}")
    handover = judging.Handover(job, task)
    score = None
    if task.position == work and not (has_moved and now.position <= work and not now.submitted):
        verdict = judging.verify(job, task, None if has_moved else handover.evaluate())
        if verdict.outcome != PASSED:
            return verdict
        job.workspace.note(tick=job.workspace.notes["tick"] | {"verified": True})
        score = verdict.score
    now = now if has_moved else handover.advance()
    if now.position <= task.position and not now.submitted:
        return Verdict(FAILURE, f"it was sent back to {now.phase}", needs_hint=False)
    return Verdict(PASSED, "it waits for approval" if now.submitted else f"on to {now.phase}", score=score)


def _with_next_hint(job: Job, task: Task, verdict: Verdict) -> Verdict:
    """Asks the orchestrator, unless there will be no next attempt. If it fails, the failure speaks for itself."""
    run, state, feedback = job.run, job.ledger.state, verdict.feedback or Feedback()
    Memory(job.workspace.repository).record_lesson(task.title, feedback.failure)
    now = state.task(task.id)
    is_last = verdict.score is None and effort_on(state, now)["failures"] + 1 >= run.limits.failures
    if not verdict.needs_hint or is_last or now.position != task.position or brakes.task_brake(run, state, now):
        return verdict
    try:
        result = judging.consult(job, "orchestrate", now, briefing.prompt_values(job, now))
    except Stopped as stopped:
        return verdict._replace(brake=stopped.brake)
    except Refusal as refusal:
        return verdict_on(job, refusal)
    hint = "\n\n".join(dict.fromkeys(filter(None, [feedback.hint, result.next_hint])))
    briefing.keep_feedback(run.repository, task.id, feedback._replace(hint=hint))
    return verdict._replace(question=result.question)


def _only_joins_subtasks(job: Job, task: Task) -> bool:
    """Once its subtasks have landed, a parent is judged as it stands, and gets an agent only if that fails."""
    state = job.ledger.state
    if task.position != state.work_position(task) or not any(state.task(child).landing for child in task.children):
        return False
    was_sent_back = task.change is not None and any(task.feedback)
    return not was_sent_back and briefing.read_feedback(job.run.repository, task.id) == Feedback()

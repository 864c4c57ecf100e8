"""The tick: one attempt at one phase of one task. The trees, checks and rules decide, and never the agent."""

from __future__ import annotations

from contextlib import suppress

from gitflow_agent.agents import prompts
from gitflow_agent.agents.memory import Memory
from gitflow_agent.agents.protocol import Result
from gitflow_agent.git import files
from gitflow_agent.git.operations import is_merging
from gitflow_agent.loop import brakes, commits, mending, preflight
from gitflow_agent.loop.agent_work import (
    check_resolved,
    clear_the_way,
    judge_work,
    uncommit_protected,
    watching_checkout,
)
from gitflow_agent.loop.attempts import attempt_with_rivals, wants_rivals
from gitflow_agent.loop.broken_hooks import halt_for_own_breakage
from gitflow_agent.loop.calls import SecondHunt, call_agent
from gitflow_agent.loop.control import Brake
from gitflow_agent.loop.feedback import Feedback, keep_feedback, read_feedback
from gitflow_agent.loop.handover import Handover
from gitflow_agent.loop.job import Job, Stopped
from gitflow_agent.loop.need import is_only_subtask, needs_hint, needs_verifier
from gitflow_agent.loop.project_hooks import hook_settings
from gitflow_agent.loop.prompt_values import prompt_values
from gitflow_agent.loop.reviewers import consult, verify
from gitflow_agent.loop.side_by_side import has_its_report, hunt_beside
from gitflow_agent.loop.spec_scope import take_scope
from gitflow_agent.loop.tick_records import (
    Ruling,
    begin_tick,
    note_agents_done,
    note_verified,
    record_tick,
    ruling_on,
    take_back_unverified,
)
from gitflow_agent.loop.unjudged_work import has_unjudged_work
from gitflow_agent.loop.workspace_setup import keep_set_up
from gitflow_agent.rules.comments import without_comments
from gitflow_agent.rules.errors import Drift, Overtaken, Refusal, WorkFault
from gitflow_agent.rules.evidence import recorded_evidence
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.review_phases import is_in_review
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.tick_rules import ASKED, FAILURE, PASSED, STOPPED, effort_on
from gitflow_agent.tasks.artifacts import is_written
from gitflow_agent.tasks.blanks import spec_of
from gitflow_agent.tasks.comments import comments_for
from gitflow_agent.tasks.hunts import form_of_report
from gitflow_agent.tasks.reviews import standing_review
from gitflow_agent.tasks.spared_reviews import SparedReview, spared_review

_UNCHANGED = "Nothing was changed, so the verdict stands. Mend what it asks for, or ask a person if it is wrong."


def tick(job: Job, task: Task) -> None:
    # What keeps a pass from opening is met again below, where it has a ruling.
    with suppress(Overtaken, WorkFault):
        task = mending.open_pass(job, task)
    began_at = begin_tick(job, task)
    result = Result("finished")
    try:
        if findings := mending.findings_to_mend(job, task):
            ruling = _mend(job, task, began_at, mending.instructions(findings))
        else:
            spared = _spared(job, task)
            if not spared:
                result = _work(job, task, began_at)
            ruling = _judge(job, task, result, Handover(job, task, spared))
    except Stopped as stopped:
        ruling = Ruling(STOPPED, "it was stopped", brake=stopped.brake)
    except Refusal as refusal:
        halt = halt_for_own_breakage(job, task, refusal)
        ruling = Ruling(STOPPED, halt.text, brake=Brake(halt, "task")) if halt else ruling_on(job, refusal)
    if ruling.outcome == FAILURE and (fault := preflight.lack_of_room(job.workspace)):
        ruling = ruling_on(job, fault, has_finished=result.outcome == "finished")
    take_back_unverified(job.ledger, job.workspace.journal.open_tick)
    if ruling.outcome in (PASSED, FAILURE):
        Memory(job.workspace.repository).record_attempt(result.usage, ruling.outcome == PASSED)
        keep_feedback(job.run.repository, task.id, ruling.feedback)
    if ruling.outcome == FAILURE:
        ruling = _with_next_hint(job, task, ruling)
    record_tick(job.run, job.ledger, job.workspace.journal, ruling)


def _mend(job: Job, task: Task, began_at: CommitId, instructions: str) -> Ruling:
    """However the pass goes wrong, the work goes on to its referee as it was."""
    hooks = hook_settings(job.workspace)
    brake = None
    try:
        result = _work(job, task, began_at, instructions)
        mending.check_small(job, began_at)
        ruling = _judge(job, task, result, Handover(job, task, is_mending=True))
        if ruling.outcome == PASSED:
            return ruling
        cause = ruling.text
    except (WorkFault, Drift) as refusal:
        cause = refusal.message.partition("\n")[0]
    except Stopped as stopped:
        cause = "it was stopped"
        brake = stopped.brake if stopped.brake and stopped.brake.reach != "task" else None
    preflight.check_hooks_kept(job.run, job.workspace, hooks)
    if job.ledger.state.task(task.id).step != task.step:
        return Ruling(STOPPED, cause, brake=brake)
    mending.drop(job, task, began_at, cause)
    if job.stop.is_set():
        raise Stopped(brake)
    note_verified(job)
    note_agents_done(job, task)
    now = _past_needless_reviews(job, Handover(job, task).advance())
    return Ruling(PASSED, f"the mending is dropped, since {cause}; on to {now.phase}", brake=brake)


def _spared(job: Job, task: Task) -> SparedReview | None:
    """Not once it has been refused."""
    return spared_review(job.ledger, task) if read_feedback(job.run.repository, task.id) == Feedback() else None


def _past_needless_reviews(job: Job, task: Task) -> Task:
    """Reports that need no call need no tick. One that is refused is left to its own."""
    ledger = job.ledger
    with suppress(WorkFault, Overtaken, Stopped):
        while is_in_review(ledger.state, task) and not task.waiting and not ledger.state.phase(task).verdict:
            spared = spared_review(ledger, task)
            if not spared and (is_written(ledger, task) or not standing_review(ledger, task)):
                break
            task = Handover(job, task, spared).advance()
    return task


def _work(job: Job, task: Task, began_at: CommitId, instructions: str = "") -> Result:
    """Calls the agent and commits what it leaves, however the call ends."""
    run = job.run
    workspace = job.workspace
    clear_the_way(job, task)
    if not instructions and (_only_joins_subtasks(job, task) or has_its_report(job, task) or _merges_well(job, task)):
        return Result("finished")
    values = prompt_values(job, task)
    added = [instructions, mending.difference_section(job, task), _parents_spec(job, task)]
    values["task_brief"] = "\n\n".join(filter(None, [values["task_brief"], *added]))
    stopped = None
    keep_set_up(job, task)
    hooks = hook_settings(workspace)
    result = Result("finished")
    try:
        if instructions or not has_unjudged_work(run.repository, task):
            with watching_checkout(job, task):
                if not instructions and wants_rivals(job, task):
                    result = attempt_with_rivals(job, task, values)
                else:
                    result = call_agent(job, "implement", task, values, beside=_second_hunt(job, task))
    except Stopped as error:
        stopped = error
    # The agent may have run `advance` or `ask` itself, and a person may have done anything.
    now = job.ledger.state.task(task.id)
    commits_since = began_at if now.step == task.step else None
    if not job.ledger.state.is_planning(now) and not now.closed and (blocker := job.ledger.state.blocker(now)):
        # What it is built on was taken away meanwhile. The agent's edits are no drift, and stay for a later tick.
        uncommit_protected(run, workspace, now, commits_since)
        preflight.check_hooks_kept(run, workspace, hooks)
        raise stopped or blocker
    paths = judge_work(run, workspace, now, commits_since)
    preflight.check_hooks_kept(run, workspace, hooks)
    try:
        check_resolved(workspace)
        commits.commit(run, workspace, now, paths)
    except Refusal:
        if not stopped and result.outcome == "finished" and not result.question:
            raise
    if stopped:
        raise stopped
    take_scope(job.ledger, now, result.scope)
    return result


def _merges_well(job: Job, task: Task) -> bool:
    """Whether the merge that is under way has no conflict and meets the requirements. A clean one is committed."""
    repository = job.workspace.repository
    if not is_merging(repository) or files.conflicted(repository) or files.unstaged(repository):
        return False
    try:
        commits.commit(job.run, job.workspace, task, [])
        Handover(job, task).check_work()
    except WorkFault:
        return False
    return True


def _parents_spec(job: Job, task: Task) -> str:
    """The verdict on an only subtask may stand for the whole, so its referee is shown what the whole was to be."""
    state = job.ledger.state
    if not task.parent or not state.phase(task).verdict or not is_only_subtask(state, task):
        return ""
    spec = without_comments(spec_of(job.ledger, state.task(task.parent)))
    return prompts.section(f"This is the only subtask of {task.parent}. Fail it too if it falls short of this", spec)


def _second_hunt(job: Job, task: Task) -> SecondHunt | None:
    if (ahead := hunt_beside(job, task)) is None:
        return None
    values = prompt_values(job, ahead)
    values["task_brief"] += f"\n\n{form_of_report(job.ledger, ahead)}"
    return SecondHunt(ahead, values)


def _judge(job: Job, task: Task, result: Result, handover: Handover) -> Ruling:
    state = job.ledger.state
    now = state.task(task.id)
    work = state.work_position(task)
    if now.closed or now.parked:
        raise Stopped
    if result.question or now.questions:
        return Ruling(ASKED, "the agent has a question", question=None if now.questions else result.question)
    has_moved = now.step != task.step or now.submitted
    if result.outcome != "finished" and not has_moved:
        cause = "the agent ran out of time" if result.outcome == "timed_out" else "the agent failed"
        return Ruling(FAILURE, cause, Feedback(result.detail or cause))
    if now.position < task.position and now.phase != task.phases[work]:
        return Ruling(STOPPED, f"it was sent back to {now.phase}")
    score = None
    # An agent that ran `advance` itself has moved on, or has been sent back, in which case there is nothing to verify.
    was_sent_back = has_moved and now.position <= work and not now.submitted
    if task.position == work and not was_sent_back:
        base = None if has_moved else handover.check_work()
        if needs_verifier(job, task):
            ruling = verify(job, task, base, handover.evidence or recorded_evidence(state, now))
            if ruling.outcome != PASSED:
                return ruling
            score = ruling.score
        note_verified(job)
    note_agents_done(job, task)
    if not has_moved:
        now = handover.advance()
    if now.position <= task.position and not now.submitted:
        feedback = Feedback(_UNCHANGED) if handover.spared else None
        return Ruling(FAILURE, f"it was sent back to {now.phase}", feedback, needs_hint=False)
    now = _past_needless_reviews(job, now)
    return Ruling(PASSED, "it waits for approval" if now.submitted else f"on to {now.phase}", score=score)


def _with_next_hint(job: Job, task: Task, ruling: Ruling) -> Ruling:
    """Asks the orchestrator, unless there will be no next attempt. If it fails, the failure speaks for itself."""
    run = job.run
    state = job.ledger.state
    feedback = ruling.feedback or Feedback()
    Memory(job.workspace.repository).record_lesson(task.title, feedback.failure, feedback.hint)
    now = state.task(task.id)
    is_last = ruling.score is None and effort_on(state, now)["failures"] + 1 >= run.limits.failures
    if is_last or now.position != task.position or brakes.task_brake(run, state, now):
        return ruling
    if not needs_hint(job, now, ruling):
        return ruling
    try:
        result = consult(job, "orchestrate", now, prompt_values(job, now, "orchestrate"))
    except Stopped as stopped:
        return ruling._replace(brake=stopped.brake)
    except Refusal as refusal:
        return ruling_on(job, refusal)
    hint = "\n\n".join(dict.fromkeys(filter(None, [feedback.hint, result.next_hint])))
    keep_feedback(run.repository, task.id, feedback._replace(hint=hint))
    return ruling._replace(question=result.question)


def _only_joins_subtasks(job: Job, task: Task) -> bool:
    """Once its subtasks have landed, a parent is judged as it stands, and gets an agent only if that fails."""
    state = job.ledger.state
    if task.position != state.work_position(task) or not any(state.task(child).landing for child in task.children):
        return False
    was_sent_back = task.change is not None and any([*task.feedback, *comments_for(job.ledger, task, is_loop=True)])
    return not was_sent_back and read_feedback(job.run.repository, task.id) == Feedback()

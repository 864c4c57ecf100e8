"""The beginning and the end of a tick, written so that a crash between them counts it once."""

from __future__ import annotations

from typing import NamedTuple

from gitflow_agent.checkouts.machine_faults import MachineFault
from gitflow_agent.checkouts.setup_failures import SetupImpossible
from gitflow_agent.git.repository import GitFailed
from gitflow_agent.ledger.draft import Draft
from gitflow_agent.ledger.notes import add_note
from gitflow_agent.ledger.screening import Screen
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.charges import settle_unfinished
from gitflow_agent.loop.control import Brake, Halt, for_ledger
from gitflow_agent.loop.feedback import Feedback
from gitflow_agent.loop.ids import new_id
from gitflow_agent.loop.job import Job
from gitflow_agent.loop.journal import CrashJournal, OpenTick
from gitflow_agent.loop.rehearsals import doubt_the_setup
from gitflow_agent.loop.run import Run
from gitflow_agent.loop.unjudged_work import forget_unjudged, note_unjudged
from gitflow_agent.rules.errors import Drift, Overtaken, Refusal, Unreadable, WorkFault
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.loop_rules import DRIFT, HUMAN
from gitflow_agent.rules.state import State, Task
from gitflow_agent.rules.tick_rules import DRIFTED, FAILURE, STOPPED, effort_on, used_on
from gitflow_agent.rules.workflows import ENDED, LANDED


class Ruling(NamedTuple):
    """The loop's decision on one tick."""

    outcome: str
    text: str
    """For the ledger, so it has nothing that an agent or a check printed."""
    feedback: Feedback | None = None
    score: float | None = None
    question: str | None = None
    brake: Brake | None = None
    needs_hint: bool = True
    decision: str | None = None
    """For the loop's journal."""


def begin_tick(job: Job, task: Task | None) -> CommitId:
    """The commit at which it begins."""
    run = job.run
    tick = OpenTick(new_id(), run.loop, job.workspace.head)
    if task:
        tick = tick._replace(task=task.id, phase=task.phase, step=task.step, cost_usd=task.cost_usd)
        attempt = effort_on(job.ledger.state, task)["failures"] + 1
        used = used_on(job.ledger.state, task)
        run.worked[task.id] = None
        run.log.say("begin", f"{task.phase}, attempt {attempt}", task.id, phase=task.phase, attempt=attempt, **used)
    job.workspace.journal.tick = tick
    job.workspace.journal.save()
    return tick.head


def task_of(state: State, tick: OpenTick) -> Task | None:
    """None also where the event that made it has been voided since."""
    return state.find_task(tick.task) if tick.task else None


def ruling_on(job: Job, refusal: Refusal, has_finished: bool = True) -> Ruling:
    """What a refusal in the middle of a tick means for the task. `has_finished` is about its agent, if any ran."""
    cause = refusal.message.partition("\n")[0]
    if isinstance(refusal, Unreadable):
        raise refusal
    if isinstance(refusal, Drift):
        return Ruling(DRIFTED, cause, brake=Brake(Halt(DRIFT, cause), "task"))
    if job.stop.is_set():
        return Ruling(STOPPED, "it was stopped")
    if isinstance(refusal, Overtaken):
        return Ruling(STOPPED, cause)
    if isinstance(refusal, WorkFault):
        feedback = Feedback(f"{refusal.message}\n{refusal.mending}".strip())
        # What is not shown is named exactly, and no orchestrator is paid to say it again.
        return Ruling(FAILURE, cause, feedback, needs_hint=refusal.code != "not_shown")
    last_line = refusal.message.rpartition("\n")[2]
    told = f"{cause} ({last_line})" if isinstance(refusal, MachineFault) and last_line != cause else refusal.message
    job.run.log.notice(f"{told}; {refusal.hint}")
    cause = _outline(refusal)
    if isinstance(refusal, SetupImpossible | MachineFault) or refusal.code in ("checkout_lacks", "no_checkout"):
        # Every other task would be paid for, only to meet the same.
        doubt_the_setup(job.run)
        if has_finished:
            note_unjudged(job.run.repository, job.workspace.journal.open_tick)
        return Ruling(STOPPED, cause, brake=Brake(Halt(HUMAN, cause), "loop"))
    return Ruling(STOPPED, cause, brake=Brake(Halt(HUMAN, cause), "task"))


def _outline(refusal: Refusal) -> str:
    """For the ledger. The first line of some messages has words that a program printed."""
    if isinstance(refusal, MachineFault):
        return refusal.outline
    if isinstance(refusal, GitFailed):
        return "a git command failed"
    if refusal.code == "checkout_lacks":
        return "a check fails without the change too, in a checkout that lacks an ignored file or a submodule"
    return refusal.message.partition("\n")[0]


def note_verified(job: Job) -> None:
    """The verifier has passed the work, or has no say in it."""
    journal = job.workspace.journal
    journal.tick = journal.open_tick._replace(verified=True)
    journal.save()


def note_agents_done(job: Job, task: Task) -> None:
    """From here on a landing is not the doing of this tick's agents, so it raises no alarm."""
    if job.ledger.state.task(task.id).phase != LANDED:
        journal = job.workspace.journal
        journal.tick = journal.open_tick._replace(agents_are_done=True)
        journal.save()


def take_back_unverified(ledger: Ledger, tick: OpenTick) -> None:
    """An agent that runs `advance` itself does not get round the verifier. A person's approval stands."""
    task = task_of(ledger.state, tick)
    if task is None or task.closed or task.change_approvers or tick.verified:
        return
    state = ledger.state
    if tick.phase == task.phases[state.work_position(task)] and state.is_handed_in(task):
        ledger.append("reopen", {"task": task.id, "step": task.step, "to": tick.phase})


def record_tick(run: Run, ledger: Ledger, journal: CrashJournal, ruling: Ruling, is_ours: bool = True) -> None:
    """The tick with its question or its parking, all or nothing. One that stopped before any call is not counted."""
    settle_unfinished(ledger, journal)
    tick = journal.open_tick
    task = task_of(ledger.state, tick)
    is_recorded = ledger.state.record(f"tick/{tick.id}") is not None
    if task and task.phase == LANDED and not task.change_approvers and not is_recorded and not tick.agents_are_done:
        cause = f"{task.id} was landed, with {(task.landing or '')[:12]}, while its agent ran; look at that commit"
        ruling = Ruling(DRIFTED, cause, brake=Brake(Halt(DRIFT, cause), "loop"))
        run.log.notice(cause, task.id)
    counts = (tick.counts or ruling.outcome != STOPPED) and not is_recorded
    drafts = [_tick_event(tick, ruling)] if counts else []
    if task and ruling.outcome != STOPPED:
        forget_unjudged(run.repository, task.id)
    if task:
        drafts += _events_of_task(run, ledger, task, ruling)
    with run.meter.lock:
        ledger.append_all(drafts)
        if is_ours:
            run.meter.ticking -= 1
            if counts:
                run.meter.used["iterations"] += 1
    journal.tick = None
    journal.save()
    if ruling.brake and (ruling.brake.reach != "task" or task is None):
        _apply(run, ruling.brake)
    if counts:
        _tell(run, ledger, tick, task, ruling)


def _tick_event(tick: OpenTick, ruling: Ruling) -> Draft:
    fields = {
        "tick": tick.id,
        "task": tick.task,
        "loop": tick.loop,
        "phase": tick.phase,
        "outcome": ruling.outcome,
        "text": for_ledger(ruling.text),
        "score": ruling.score,
        "decision": ruling.decision and for_ledger(ruling.decision),
    }
    return Draft("tick", fields)


def _events_of_task(run: Run, ledger: Ledger, task: Task, ruling: Ruling) -> list[Draft]:
    halt = ruling.brake.halt if ruling.brake and ruling.brake.reach == "task" else None
    if task.phase in ENDED:
        if halt:
            run.log.notice(f"{task.id}: {halt.text}", task.id)
        return []
    drafts = []
    if ruling.question:
        drafts.append(Draft("ask", {"task": task.id, "text": Screen(ledger.repository).masked(ruling.question)}))
    if halt and not task.parked:
        drafts.append(Draft("park", {"task": task.id, "reason": halt.reason, "text": for_ledger(halt.text)}))
    return drafts


def _apply(run: Run, brake: Brake) -> None:
    """Other jobs finish their calls, which have their money already, unless a person is needed."""
    brake = brake._replace(reach="loop") if brake.reach == "task" else brake
    if brake.halt.reason in (HUMAN, DRIFT):
        run.end("halted", brake)
    run.brake = run.brake or brake


def _tell(run: Run, ledger: Ledger, tick: OpenTick, task: Task | None, ruling: Ruling) -> None:
    score = "" if ruling.score is None or ruling.outcome == FAILURE else f" (score {ruling.score:g})"
    line = f"{tick.phase} {ruling.outcome}{score}: {ruling.text}"
    detail = ruling.feedback.failure if ruling.feedback else ""
    run.log.say("tick", line, task.id if task else "", outcome=ruling.outcome, detail=detail[-2000:])
    # Only on the task's own commits: before its first, the branch is at a commit of its target.
    head = task and task.branch and ledger.repository.resolve(f"refs/heads/{task.branch}")
    if task and head and (head != tick.head or task.change):
        if cost := task.cost_usd - tick.cost_usd:
            line += f", ${cost:.2f}"
        with run.notes_lock:
            add_note(ledger.repository, head, {"Tick": f"{task.id} {line}"})

"""The beginning and the end of a tick, written so that a crash between them counts it once."""

from __future__ import annotations

from typing import Any, NamedTuple

from gitflow_agent.ledger.notes import add_note
from gitflow_agent.ledger.screening import Screen
from gitflow_agent.ledger.store import Draft, Ledger
from gitflow_agent.loop.briefing import Feedback
from gitflow_agent.loop.calls import Job
from gitflow_agent.loop.charging import settle_unfinished
from gitflow_agent.loop.control import Halt, for_ledger
from gitflow_agent.loop.run import Brake, Run, new_id
from gitflow_agent.loop.workspaces import Workspace
from gitflow_agent.rules.errors import Drift, Overtaken, Refusal, Unreadable, WorkFault
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.loop_rules import DRIFT, HUMAN
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.tick_rules import DRIFTED, FAILURE, STOPPED, effort_on, used_on
from gitflow_agent.rules.workflows import ENDED, LANDED


class Verdict(NamedTuple):
    outcome: str
    text: str
    """For the ledger, so it holds nothing that an agent or a check printed."""
    feedback: Feedback | None = None
    score: float | None = None
    question: str | None = None
    brake: Brake | None = None
    needs_hint: bool = True
    decision: str | None = None
    """For the loop's journal."""


def begin_tick(job: Job, task: Task | None) -> CommitId:
    """The commit at which it begins."""
    run, head = job.run, job.workspace.head
    noted: dict[str, Any] = {"id": new_id(), "loop": run.loop, "head": head, "counts": False}
    noted |= {"task": None, "phase": "explore"}
    if task:
        noted |= {"task": task.id, "phase": task.phase, "step": task.step, "cost_usd": task.cost_usd}
        attempt, used = effort_on(job.ledger.state, task)["failures"] + 1, used_on(job.ledger.state, task)
        run.worked[task.id] = None
        run.say("begin", f"{task.phase}, attempt {attempt}", task.id, phase=task.phase, attempt=attempt, **used)
    job.workspace.note(tick=noted)
    return head


def verdict_on(job: Job, refusal: Refusal) -> Verdict:
    """What a refusal in the middle of a tick means for the task."""
    cause = refusal.message.partition("\n")[0]
    if isinstance(refusal, Unreadable):
        raise refusal
    if isinstance(refusal, Drift):
        return Verdict(DRIFTED, cause, brake=Brake(Halt(DRIFT, cause), "task"))
    if job.stop.is_set():
        return Verdict(STOPPED, "it was stopped")
    if isinstance(refusal, Overtaken):
        return Verdict(STOPPED, cause)
    if isinstance(refusal, WorkFault):
        return Verdict(FAILURE, cause, Feedback(f"{refusal.message}\n{refusal.mending}".strip()))
    job.run.notice(f"{refusal.message}; {refusal.hint}")
    return Verdict(STOPPED, cause, brake=Brake(Halt(HUMAN, cause), "task"))


def take_back_unverified(ledger: Ledger, workspace: Workspace) -> None:
    """An agent that runs `advance` itself does not get round the verifier. A person's approval stands."""
    noted, state = workspace.notes["tick"], ledger.state
    task: Task | None = state.record(f"task/{noted['task']}")
    if task is None or task.closed or task.change_approvers or noted.get("verified"):
        return
    work = state.work_position(task)
    if noted["phase"] == task.phases[work] and (task.position > work or (task.position == work and task.submitted)):
        ledger.append("reopen", {"task": task.id, "step": task.step, "to": noted["phase"]})


def record_tick(run: Run, ledger: Ledger, workspace: Workspace, verdict: Verdict, is_ours: bool = True) -> None:
    """The tick with its question or its parking, all or nothing. One that stopped before any call is not counted."""
    settle_unfinished(ledger, workspace)
    noted, state = workspace.notes["tick"], ledger.state
    task: Task | None = state.record(f"task/{noted['task']}")
    if task and task.phase == LANDED and not task.change_approvers and not state.record(f"tick/{noted['id']}"):
        cause = f"{task.id} was landed, with {(task.landing or '')[:12]}, while its agent ran; look at that commit"
        verdict = Verdict(DRIFTED, cause, brake=Brake(Halt(DRIFT, cause), "loop"))
        run.notice(cause, task.id)
    brake = verdict.brake
    counts = (noted["counts"] or verdict.outcome != STOPPED) and not state.record(f"tick/{noted['id']}")
    fields = {"tick": noted["id"], "task": noted["task"], "loop": noted["loop"], "phase": noted["phase"]}
    fields |= {"outcome": verdict.outcome, "text": for_ledger(verdict.text), "score": verdict.score}
    drafts = [Draft("tick", fields | {"decision": verdict.decision and for_ledger(verdict.decision)})] * counts
    if task and task.phase not in ENDED:
        if verdict.question:
            question = Screen(ledger.repository).masked(verdict.question)
            drafts.append(Draft("ask", {"task": task.id, "text": question}))
        if brake and brake.reach == "task" and not task.parked:
            drafts.append(
                Draft("park", {"task": task.id, "reason": brake.halt.reason, "text": for_ledger(brake.halt.text)})
            )
    elif task and brake and brake.reach == "task":
        run.notice(f"{task.id}: {brake.halt.text}", task.id)
    with run.lock:
        ledger.append_all(drafts)
        run.used["iterations"] += counts and is_ours
        run.ticking -= is_ours
    workspace.note(tick=None)
    if brake and (brake.reach != "task" or task is None):
        _apply(run, brake)
    if counts:
        _tell(run, ledger, noted, task, verdict)


def _apply(run: Run, brake: Brake) -> None:
    """Other jobs finish their calls, which have their money already, unless a person is needed."""
    brake = brake._replace(reach="loop") if brake.reach == "task" else brake
    if brake.halt.reason in (HUMAN, DRIFT):
        run.end("halted", brake)
    run.brake = run.brake or brake


def _tell(run: Run, ledger: Ledger, noted: dict[str, Any], task: Task | None, verdict: Verdict) -> None:
    score = "" if verdict.score is None or verdict.outcome == FAILURE else f" (score {verdict.score:g})"
    line = f"{noted['phase']} {verdict.outcome}{score}: {verdict.text}"
    detail = verdict.feedback.failure if verdict.feedback else ""
    run.say("tick", line, task.id if task else "", outcome=verdict.outcome, detail=detail[-2000:])
    # Only on the task's own commits: before its first, the branch is at a commit of its target.
    head = task and task.branch and ledger.repository.resolve(f"refs/heads/{task.branch}")
    if task and head and (head != noted["head"] or task.change):
        cost = task.cost_usd - noted["cost_usd"]
        with run.noting:
            add_note(ledger.repository, head, {"Tick": f"{task.id} {line}" + f", ${cost:.2f}" * bool(cost)})

"""After a crash: charging the call that was under way, saving its work, and counting its tick, each once."""

from __future__ import annotations

from contextlib import suppress

from gitflow_agent.checkouts.excused import own_uncommitted
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop import saving, snapshots, workspaces
from gitflow_agent.loop.charging import settle_unfinished
from gitflow_agent.loop.control import Halt
from gitflow_agent.loop.occupying import vacate
from gitflow_agent.loop.records import Verdict, record_tick, take_back_unverified
from gitflow_agent.loop.run import Brake, Run
from gitflow_agent.loop.workspaces import Workspace
from gitflow_agent.rules.errors import Drift, Refusal
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.loop_rules import DRIFT
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import some
from gitflow_agent.rules.tick_rules import DRIFTED, PASSED, STOPPED


def recover(run: Run, ledger: Ledger) -> list[TaskId]:
    """The tasks whose ticks were cut short. Nothing that their agents claimed counts, apart from what they cost."""
    found: list[TaskId] = []
    with workspaces.arranging(ledger.repository):
        for workspace in workspaces.unattended(ledger.repository):
            if not workspace.path.exists():
                workspaces.forget_deleted(ledger.repository, workspace)
            elif (workspace.path / ".git").exists():
                with suppress(Refusal):
                    workspace.open()
            is_open = "ledger" in vars(workspace)
            if "tick" in workspace.notes:
                found += filter(None, [workspace.notes["tick"]["task"]])
                _close_tick(run, ledger, workspace, is_open)
            if is_open and workspace.repository.branch:
                vacate(run, workspace)
    return found


def _close_tick(run: Run, ledger: Ledger, workspace: Workspace, is_open: bool) -> None:
    noted, facts = workspace.notes["tick"], []
    if (cost := settle_unfinished(ledger, workspace)) is not None:
        facts.append(f"its last call is charged ${cost:.2f}")
    take_back_unverified(ledger, workspace)
    task: Task | None = ledger.state.record(f"task/{noted['task']}")
    verdict = Verdict(STOPPED, "the run ended unexpectedly")
    if task and noted["phase"] in task.phases and (task.position > task.phases.index(noted["phase"]) or task.submitted):
        verdict = Verdict(PASSED, "the run ended unexpectedly after that")
    if task and is_open:
        verdict = _save(run, workspace, task, facts) or verdict
    what = f"{task.id} in {noted['phase']}" if task else noted["loop"]
    run.notice("; ".join([f"an earlier run ended unexpectedly while working on {what}", *facts]), noted["task"] or "")
    record_tick(run, ledger, workspace, verdict, is_ours=False)


def _save(run: Run, workspace: Workspace, task: Task, facts: list[str]) -> Verdict | None:
    noted, repository = workspace.notes["tick"], workspace.repository
    workspace.clear_locks()
    try:
        saving.judge_work(run, workspace, task, noted["head"] if task.step == noted["step"] else None)
    except Drift as refusal:
        return Verdict(DRIFTED, refusal.message, brake=Brake(Halt(DRIFT, refusal.message), "task"))
    if paths := list(own_uncommitted(repository)):
        facts.append(
            f"its work on {some(paths)} is in {workspace.path}, and in {snapshots.snapshot(workspace, task.id)}"
        )
    return None

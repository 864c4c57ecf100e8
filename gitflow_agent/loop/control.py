"""Stopping and restarting tasks and loops."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.signers import Signer
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.loop_rules import Loop, require_loop
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import one_line

_LINE_LENGTH = 600


class Halt(NamedTuple):
    reason: str
    text: str
    """Goes into the ledger, so it has nothing that an agent or a check printed."""


Reach = Literal["task", "loop", "run"]


class Brake(NamedTuple):
    halt: Halt
    reach: Reach
    """It parks the task, halts the loop until it is resumed, or only ends this run."""
    is_daily_limit: bool = False


def for_ledger(text: str) -> str:
    """Cut between words: the ledger masks a credential, but would not recognise the first half of one."""
    line = one_line(" ".join(text.split()))
    return line if len(line) <= _LINE_LENGTH else line[:_LINE_LENGTH].rpartition(" ")[0] + "…"


def park(ledger: Ledger, task: Task, halt: Halt) -> Task:
    ledger.append("park", {"task": task.id, "reason": halt.reason, "text": for_ledger(halt.text)})
    return ledger.state.task(task.id)


def resume(ledger: Ledger, task: Task, signer: Signer) -> Task:
    """Lifts the halt that `task` shows, and none that has come since."""
    ledger.append("resume", {"task": task.id, "halt": task.parked["id"] if task.parked else "none"}, signer)
    return ledger.state.task(task.id)


def pause_loop(ledger: Ledger, name: str) -> Loop:
    """A run of the loop sees this within a second, and ends its agents."""
    ledger.append("pause", {"loop": require_loop(ledger.state, name)["name"]})
    return require_loop(ledger.state, name)


def halt_loop(ledger: Ledger, name: str, halt: Halt) -> None:
    ledger.append("halt", {"loop": name, "reason": halt.reason, "text": for_ledger(halt.text)})


def resume_loop(ledger: Ledger, loop: Loop, signer: Signer) -> Loop:
    ledger.append("resume-loop", {"loop": loop["name"], "halt": loop["halt"]["id"] if loop["halt"] else "none"}, signer)
    return require_loop(ledger.state, loop["name"])


def goal_task(loop: Loop) -> TaskId | None:
    return loop["tasks"][0] if loop["source"] == "goal" and loop["tasks"] else None


@contextmanager
def ticking(repository: Repository, loop: str | None, seconds: float = 0) -> Iterator[bool]:
    """The loop's lock, if it can be had within `seconds`. The system releases it when a process dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(repository.private_dir / "loop" / f"{loop}.lock")
    try:
        if loop:
            lock.acquire(timeout=seconds)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()

"""How a run ended: what was done, what failed, what it cost, and what to type next."""

from __future__ import annotations

from itertools import islice
from typing import Any, NamedTuple

from gitflow_agent.guard.derive import next_step
from gitflow_agent.ledger import queries
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop import sources
from gitflow_agent.loop.briefing import read_feedback
from gitflow_agent.loop.run import Run
from gitflow_agent.rules.errors import EXIT_HALTED, EXIT_INTERRUPTED, EXIT_TIME_LIMIT, EXIT_WAITING
from gitflow_agent.rules.loop_rules import DRIFT, HUMAN, find_loop
from gitflow_agent.rules.state import State, Task, phrase
from gitflow_agent.rules.tick_rules import effort_on
from gitflow_agent.rules.workflows import CANCELLED, COMPLETE, ENDED

_EXITS = {
    "waiting": EXIT_WAITING,
    "halted": EXIT_HALTED,
    "time_limit": EXIT_TIME_LIMIT,
    "interrupted": EXIT_INTERRUPTED,
}
_BLOCKED_SHOWN = 10


class Summary(NamedTuple):
    """None of it is escaped yet."""

    outcome: str
    reason: str | None
    message: str
    iterations: int = 0
    cost_usd: float = 0.0
    tokens: int = 0
    task: str | None = None
    branch: str | None = None
    loop: str | None = None
    tasks: tuple[dict[str, Any], ...] = ()
    """Those that it worked on."""
    blocked: tuple[dict[str, Any], ...] = ()
    """The first few of those that it could not."""
    notices: tuple[str, ...] = ()
    next: str = ""

    @property
    def exit_code(self) -> int:
        return _EXITS.get(self.outcome, 0)


def summarise(run: Run, ledger: Ledger) -> Summary:
    state = ledger.state
    own = sources.own_tasks(run, state)
    worked = list(map(state.task, run.worked))
    waiting = queries.tasks(ledger, queries.UNFINISHED) if own is None else iter(own)
    rest = (task for task in waiting if task.phase not in ENDED and task.id not in run.worked)
    stuck = (
        task
        for task in islice(rest, 500)
        if not sources.is_workable(state, task) or sources.why_not(run, ledger, state, task)
    )
    blocked = [_entry(run, ledger, state, task) for task in islice(stuck, _BLOCKED_SHOWN)]
    main = state.task(run.root) if run.root else worked[-1] if worked else None
    outcome, reason, message, step = _ending(run, state, main) or _standing(
        run, state, own if run.root and own else worked, blocked
    )
    return Summary(
        outcome,
        reason,
        message,
        **run.used,
        task=main.id if main else None,
        branch=main.branch if main else None,
        loop=run.loop,
        tasks=tuple(_entry(run, ledger, state, task) for task in worked),
        blocked=tuple(blocked),
        notices=tuple(run.notices),
        next=step,
    )


def _ending(run: Run, state: State, main: Task | None) -> tuple[str, str | None, str, str] | None:
    """Where something cut the run short."""
    loop = find_loop(state, run.loop)
    again = "run the same command to go on"
    if run.ending == "interrupted":
        return "interrupted", HUMAN, "it was interrupted, and the work so far is saved", again
    if run.ending == "time_limit":
        return "time_limit", "time_limit", "the time is up, and the work so far is saved", again
    if run.ending != "halted" or run.brake is None:
        return None
    if loop and loop["halt"]:
        again = f"a person runs `git automaton loop resume {loop['name']}`, which renews its allowance"
    elif main and main.parked:
        again = next_step(state, main)
    elif run.brake.halt.text.startswith("today"):
        again = "wait for tomorrow, or raise `daily_cost_usd` with `git automaton policy edit`"
    elif run.brake.halt.reason not in (HUMAN, DRIFT):
        again += ", with a higher limit if need be"
    return "halted", *run.brake.halt, again


def _standing(
    run: Run, state: State, tasks: list[Task], blocked: list[dict[str, Any]]
) -> tuple[str, str | None, str, str]:
    """Where the run had nothing more that it could do. `tasks` are those that its outcome speaks for."""
    root = tasks[0] if run.root else tasks[-1] if run.once and tasks else None
    for need in ("resume", "answer", "approval"):
        if task := next((each for each in tasks if each.waiting == need), None):
            if task.parked:
                reason = effort_on(state, task)["reason"]
                text = task.parked["text"].removeprefix(f"{reason}: ")
                drop = f", or `git automaton cancel {task.id}` to go on without it" if task.parent else ""
                return "halted", reason, f"{task.id} is parked: {text}", next_step(state, task) + drop
            others = sum(bool(each.waiting) for each in tasks) - 1
            message = f"{task.id} waits for {need}" + f", and {others} more for a person" * bool(others)
            return "waiting", need, message, next_step(state, task)
    if root and root.phase in ENDED and root.phase != CANCELLED:
        return "complete", None, f"{root.id} is {phrase(root)}", next_step(state, root)
    if root and root.phase == CANCELLED:
        return "halted", HUMAN, f"{root.id} is cancelled", next_step(state, root)
    if run.once and (run.worked or run.used["iterations"]) and not run.known.get("explored"):
        return "progress", None, f"{root.id} is {phrase(root)}" if root else "it looked for its next task", ""
    ready = next((next_step(state, task) for task in tasks if task.phase == COMPLETE), "")
    if blocked or root or any(task.phase not in ENDED for task in tasks):
        blocker = next(filter(None, (state.blocker(task) for task in tasks if task.phase not in ENDED)), None)
        step = (blocker and blocker.hint) or ready or next((each["next"] for each in blocked if each["next"]), "")
        first = (
            f"{blocked[-1]['id']}: {blocked[-1]['why']}"
            if root and blocked
            else "no task is ready, and the rest are blocked"
        )
        return "idle", "blocked", blocker.message if blocker else first, step
    message = run.known.get("explored") or "nothing is left to do"
    return "complete" if tasks else "idle", "nothing_left", message, ready


def _entry(run: Run, ledger: Ledger, state: State, task: Task) -> dict[str, Any]:
    blocker = state.blocker(task) if task.phase not in ENDED else None
    remark = task.parked or next(iter(task.questions), None)
    children = task.phase not in ENDED and not state.is_planning(task) and state.open_children(task)
    why = (remark and remark["text"]) or (blocker and blocker.message) or sources.why_not(run, ledger, state, task)
    return task.summary() | {
        "why": why or ("its subtasks have not all landed" if children else None),
        "last_failure": read_feedback(ledger.repository, task.id).failure[-2000:] or None,
        "next": blocker.hint if blocker else next_step(state, task) if task.waiting or task.phase == COMPLETE else "",
    }

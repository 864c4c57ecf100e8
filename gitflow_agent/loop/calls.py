"""One call of an agent: set money aside, call, charge. A rate limit is waited out here, so it costs no iteration."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from gitflow_agent.agents.prompts import render
from gitflow_agent.agents.protocol import Call, Message, Result, Role
from gitflow_agent.guard.derive import renew_permit
from gitflow_agent.install.harnesses.connect import last_heard
from gitflow_agent.ledger.sharing import exchange
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop import brakes
from gitflow_agent.loop.charging import REFUSED, SO_FAR, charges, settle
from gitflow_agent.loop.control import Halt
from gitflow_agent.loop.messages import Said
from gitflow_agent.loop.run import Brake, Run, new_id
from gitflow_agent.loop.workspaces import Workspace
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.loop_rules import BUDGET, HUMAN
from gitflow_agent.rules.spend_rules import PRECISION
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import shorten
from gitflow_agent.rules.tick_rules import effort_on
from gitflow_agent.system.files import write_atomically

_WAITS = 8
_LONGEST_WAIT = 12 * 3600
_FIRST_WAIT = 15
_CALLED = {"implement": "the agent", "verify": "the verifier", "orchestrate": "the orchestrator"}


class Job(NamedTuple):
    run: Run
    workspace: Workspace
    stop: Event
    """Set when the run ends, or a person stops this job's task."""

    @property
    def ledger(self) -> Ledger:
        return self.workspace.ledger


class Stopped(Exception):
    """The tick cannot go on. Without a brake, it was told to stop."""

    def __init__(self, brake: Brake | None = None) -> None:
        self.brake = brake


def call_agent(job: Job, role: Role, task: Task | None, values: Mapping[str, str], template: str = "") -> Result:
    """A result that is `finished`, `failed` or `timed_out`. Anything else raises `Stopped`."""
    run, member, name = job.run, job.run.crew[role], task.id if task else ""
    prompt = render(template or member.prompt, values, member.agent.name)
    for waits in range(_WAITS + 1):
        result = _call_once(job, role, task, prompt)
        if result.outcome != "rate_limited":
            break
        seconds = max(1.0, result.retry_at - time.time()) if result.retry_at else _FIRST_WAIT * 2**waits
        if waits == _WAITS or seconds > _LONGEST_WAIT:
            run.notice(f"{member.agent.name}: {result.detail}", name)
            raise Stopped(Brake(Halt(HUMAN, f"{member.agent.name} stays rate limited"), "run"))
        run.say("wait", f"rate limited; waiting {seconds:.0f} s", name)
        if job.stop.wait(seconds):
            raise Stopped
    if result.outcome == "unauthorised":
        run.notice(f"{member.agent.name}: {result.detail}", name)
        raise Stopped(Brake(Halt(HUMAN, f"{member.agent.name} is not authorised: check its key or login"), "run"))
    if result.outcome == "interrupted":
        raise Stopped
    return result


def _call_once(job: Job, role: Role, task: Task | None, prompt: str) -> Result:
    run, workspace, member, call_id = job.run, job.workspace, job.run.crew[role], new_id()
    name, assumed = task.id if task else "", run.limits.unknown_cost_usd if run.billed else None
    stamp = time.strftime("%Y%m%d-%H%M%S")
    folder = run.repository.private_dir / "transcripts" / (name or run.loop or "") / f"{stamp}-{call_id[6:]}-{role}"
    noted = {"id": call_id, "task": name or None, "loop": run.loop, "folder": str(folder), "assumed": assumed}
    workspace.note(call=noted)
    try:
        dollars, tokens = _reserve(job, task, call_id, role)
        folder.mkdir(mode=0o700, parents=True)
        write_atomically(folder / "prompt.md", prompt.encode(errors="replace"), mode=0o600)
        renew_permit(job.ledger)
        run.say(
            "call",
            f"calling {_CALLED[role]} ({member.model or member.agent.name})",
            name,
            role=role,
            folder=str(folder),
        )
        began = time.time()
        result = member.agent.run(
            Call(
                role=role,
                task=name,
                phase=task.phase if task else "explore",
                prompt=prompt,
                worktree=workspace.path,
                artifact=workspace.path / task.artifact if task and task.artifact and role == "implement" else None,
                folder=folder,
                env=run.env,
                model=member.model,
                failures=effort_on(job.ledger.state, task)["failures"] if task else 0,
                seconds=run.caps.agent_seconds or run.limits.agent_minutes * 60,
                max_cost_usd=dollars if run.billed else None,
                max_tokens=tokens,
                sandboxed=run.sandboxed,
                stop=job.stop,
                report=lambda message: _relay(run, name, folder, message),
            )
        )
        _charge(job, name, result, charges(result, assumed))
    finally:
        run.held.pop(call_id, None)
    if result.outcome == "finished" and run.known["agents"][member.agent.name]:
        _check_hook_ran(job, member.agent.name, began)
    return _out_of_budget(job, task, result, dollars) if result.outcome == "out_of_budget" else result


def _reserve(job: Job, task: Task | None, call_id: str, role: Role) -> tuple[float, int]:
    run, deadline = job.run, time.monotonic() + job.run.limits.agent_minutes * 60
    try:
        while not job.stop.is_set():
            with run.lock:
                state = job.ledger.state
                pots = brakes.pots(run, state, task and state.task(task.id))
                if spent := next((pot for pot in pots if pot.left <= 0), None):
                    raise Stopped(spent.brake())
                if allowed := brakes.allowance(run, pots):
                    run.held[call_id] = allowed[0]
            if allowed and _hold(job, task, call_id, role, allowed[0]):
                return allowed
            run.held.pop(call_id, None)
            if time.monotonic() > deadline or not (allowed or run.held or brakes.is_held_here(job.ledger)):
                raise Stopped(Brake(Halt(BUDGET, "the rest of today's money is set aside for other calls"), "run"))
            job.stop.wait(0.2)
        raise Stopped
    except Stopped:
        job.workspace.note(call=None)
        raise


def _hold(job: Job, task: Task | None, call_id: str, role: Role, dollars: float) -> bool:
    fields = {"call": call_id, "task": task and task.id, "loop": job.run.loop, "role": role, "cost_usd": dollars}
    try:
        job.ledger.append("reserve", fields)
    except Refusal as refusal:
        if refusal.code != "daily_limit":
            raise
        # An admin may have lowered it since the run began.
        job.run.limits = brakes.with_daily_limit_now(job.run, job.ledger.state)
        return False
    if dollars and job.ledger.remote:
        # The remote decides between machines that want the same money, and remembers it if this one is lost.
        with job.run.syncing:
            try:
                exchange(job.ledger)
            except Refusal as refusal:
                job.run.notice(f"other machines cannot count this one's spend yet: {refusal.message}")
    return job.ledger.state.record(f"call/{call_id}") is not None


def _charge(job: Job, task: str, result: Result, usage: list[dict[str, Any]]) -> None:
    run, workspace = job.run, job.workspace
    if run.stop.is_set():
        # Ctrl+C reaches our own git processes too.
        workspace.repository.objects.close()
    if result.outcome not in REFUSED:
        workspace.notes["tick"]["counts"] = True
    cost, tokens = (sum(each[name] for each in usage) for name in ("cost_usd", "tokens"))
    with run.lock:
        run.used["cost_usd"] = round(run.used["cost_usd"] + cost, PRECISION)
        run.used["tokens"] += tokens
    settle(job.ledger, workspace, usage)
    run.say("charged", f"${cost:.2f}, {tokens:,} tokens", task, cost_usd=cost, tokens=tokens)
    if any(each.get("assumed") for each in usage):
        run.has_assumed_costs = True
        run.notice(f"the cost of a call is unknown; such a call is charged ${run.limits.unknown_cost_usd:.2f}", task)


def _out_of_budget(job: Job, task: Task | None, result: Result, allowed: float) -> Result:
    """Where the call had only its share of what is left, that is one failed attempt and no more."""
    state = job.ledger.state
    pot = brakes.tightest(brakes.pots(job.run, state, task and state.task(task.id)))
    spent = sum(each.cost_usd or 0 for each in result.usage)
    if pot is None or (pot.is_money and round(pot.left + spent - allowed, 4) > 0):
        return result._replace(outcome="failed")
    brake = pot.brake()
    raise Stopped(brake._replace(halt=Halt(BUDGET, f"{brake.halt.text}; the next request would not fit")))


def _relay(run: Run, task: str, folder: Path, message: Message) -> None:
    payload = {
        name: shorten(value, 2000) if isinstance(value, str) else value for name, value in message.payload.items()
    }
    if message.type == "usage":
        with suppress(OSError):
            write_atomically(folder / SO_FAR, json.dumps(payload).encode())
    text = str(payload.get("text") or payload.get("name") or "")
    run.relay(Said(time.time(), run.loop or "", task, message.type, message.sender, message.recipient, text, payload))


def _check_hook_ran(job: Job, agent: str, began: float) -> None:
    if (last_heard(job.workspace.repository, agent) or 0) < began - 1:
        job.run.notice(
            f"our hook did not run in {agent}, so edits are judged only afterwards; see `git automaton doctor`"
        )

"""Money is reserved before a call starts, so that calls which run at once cannot spend the same."""

from __future__ import annotations

import time

from gitflow_agent.agents.protocol import Role
from gitflow_agent.ledger.sharing import exchange
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop import brakes
from gitflow_agent.loop.brakes import CallAllowance
from gitflow_agent.loop.control import Brake, Halt
from gitflow_agent.loop.job import Job, Stopped
from gitflow_agent.loop.journal import OpenCall
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.loop_rules import BUDGET, find_loop, limits_of
from gitflow_agent.rules.spend_rules import DailyLimit, day_of, day_record

_ALL_RESERVED = Brake(Halt(BUDGET, "the rest of today's money is set aside for other calls"), "run")


def reserve_money(job: Job, call: OpenCall, role: Role) -> CallAllowance:
    """Waits while calls of this clone have the money. Raises `Stopped` if there is none to wait for."""
    meter = job.run.meter
    deadline = time.monotonic() + job.run.limits.agent_minutes * 60
    while not job.stop.is_set():
        allowed = _reserve_in_run(job, call)
        if allowed and _reserve_in_ledger(job, call, role, allowed.dollars):
            return allowed
        meter.reserved.pop(call.id, None)
        if time.monotonic() > deadline or not (allowed or meter.reserved or _is_reserved_here(job.ledger)):
            raise Stopped(_ALL_RESERVED)
        job.stop.wait(0.2)
    raise Stopped


def _reserve_in_run(job: Job, call: OpenCall) -> CallAllowance | None:
    run = job.run
    with run.meter.lock:
        state = job.ledger.state
        budgets = brakes.budgets(run, state, state.task(call.task) if call.task else None)
        if spent := brakes.first_spent(budgets):
            raise Stopped(spent.brake())
        if allowed := brakes.allowance(run, budgets):
            run.meter.reserved[call.id] = allowed.dollars
        return allowed


def _reserve_in_ledger(job: Job, call: OpenCall, role: Role, dollars: float) -> bool:
    fields = {"call": call.id, "task": call.task, "loop": call.loop, "role": role, "cost_usd": dollars}
    try:
        job.ledger.append("reserve", fields)
    except DailyLimit:
        _heed_lower_daily_limit(job)
        return False
    if dollars and job.ledger.remote:
        # The remote decides between machines that want the same money, and remembers it if this one is lost.
        with job.run.sync_lock:
            try:
                exchange(job.ledger)
            except Refusal as refusal:
                job.run.log.notice(f"other machines cannot count this one's spend yet: {refusal.message}")
    return job.ledger.state.record(f"call/{call.id}") is not None


def _heed_lower_daily_limit(job: Job) -> None:
    """An admin may have lowered it since the run began."""
    run = job.run
    state = job.ledger.state
    now = limits_of(state.policy, find_loop(state, run.loop)).daily_cost_usd
    run.limits = run.limits._replace(daily_cost_usd=min(now, run.limits.daily_cost_usd))


def _is_reserved_here(ledger: Ledger) -> bool:
    """Whether a call of this clone has some of today's money, and so will soon give back what it has not spent."""
    state = ledger.state
    calls = day_record(state, day_of(time.time()))["held"]
    return any(state.record(f"call/{call}").get("key") == ledger.worker.key for call in calls)

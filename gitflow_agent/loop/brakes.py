"""The brakes. They read the ledger's counters, so they last across runs and crashes."""

from __future__ import annotations

import time
from typing import Literal, NamedTuple

from gitflow_agent.loop.control import Brake, Halt, Reach
from gitflow_agent.loop.run import Run
from gitflow_agent.rules.loop_rules import BUDGET, FAILED, HUMAN, ITERATIONS, RUNNING, find_loop
from gitflow_agent.rules.spend_rules import PRECISION, day_of, day_record
from gitflow_agent.rules.state import State, Task
from gitflow_agent.rules.tick_rules import effort_on, since, used_on

_ASSUMED = "; some of that is assumed: have the agent report `cost_usd`, or use `--billing subscription`"


class Budget(NamedTuple):
    """One limit on money or tokens."""

    owner: str
    reach: Reach
    unit: Literal["money", "tokens"]
    limit: float
    used: float
    reserved: float = 0
    """For calls that have not ended."""
    advice: str = ""
    is_daily: bool = False

    @property
    def is_money(self) -> bool:
        return self.unit == "money"

    @property
    def left(self) -> float:
        return round(self.limit - self.used, PRECISION)

    def brake(self) -> Brake:
        form = "${:,.2f}" if self.is_money else "{:,.0f} tokens"
        text = f"{self.owner} used {form.format(self.used)}, and the limit is {form.format(self.limit)}{self.advice}"
        return Brake(Halt(BUDGET, text), self.reach, self.is_daily)


class CallAllowance(NamedTuple):
    """For one call."""

    dollars: float
    tokens: int


def task_brake(run: Run, state: State, task: Task) -> Halt | None:
    """Why the task must be parked before another attempt."""
    effort = effort_on(state, task)
    limits = run.limits
    if effort["failures"] >= limits.failures:
        return Halt(FAILED, f"{effort['failures']} attempts in a row failed; in the last, {effort['cause']}")
    if effort["stalled"] >= limits.plateau_window:
        return Halt(FAILED, f"{effort['stalled']} attempts got no better score than {effort['scores'][0]:g}")
    if spent := first_spent([budget for budget in budgets(run, state, task) if budget.reach == "task"]):
        last = f"; in the last attempt, {effort['cause']}" if effort["failures"] else ""
        return Halt(BUDGET, spent.brake().halt.text + last)
    if (iterations := used_on(state, task)["iterations"]) >= limits.iterations:
        return Halt(ITERATIONS, f"it has had {iterations} iterations, which is the limit")
    return None


def run_brake(run: Run, state: State) -> Brake | None:
    """Why no other tick may begin."""
    if stopped := stopped_loop(run, state):
        return stopped
    if spent := first_spent(budgets(run, state, None)):
        return spent.brake()
    if loop := find_loop(state, run.loop):
        iterations = since(loop["used"], loop["resumed_at"])["iterations"] + run.meter.ticking
        if iterations >= run.limits.iterations:
            return Brake(Halt(ITERATIONS, f"the loop has had {iterations} iterations, which is its limit"), "loop")
    iterations = run.meter.used["iterations"] + run.meter.ticking
    if iterations >= (run.caps.iterations or run.limits.iterations):
        return Brake(Halt(ITERATIONS, f"the run has had {iterations} iterations, which is its limit"), "run")
    return None


def stopped_loop(run: Run, state: State) -> Brake | None:
    loop = find_loop(state, run.loop)
    if loop is None or loop["state"] == RUNNING:
        return None
    halt = loop["halt"] or {"reason": HUMAN, "text": "the loop has finished"}
    return Brake(Halt(halt["reason"], halt["text"]), "loop")


def budgets(run: Run, state: State, task: Task | None) -> list[Budget]:
    """Those that apply: the task's, the loop's, the run's and the day's."""
    reserved = sum(run.meter.reserved.copy().values())
    found = []
    if task:
        used = used_on(state, task)
        found.append(Budget("the task has", "task", "money", run.limits.task_cost_usd, used["cost_usd"]))
        found.append(Budget("the task has", "task", "tokens", run.limits.task_tokens, used["tokens"]))
    if loop := find_loop(state, run.loop):
        used = since(loop["used"], loop["resumed_at"])
        found.append(Budget("the loop has", "loop", "money", loop["max_cost_usd"], used["cost_usd"], reserved))
        found.append(Budget("the loop has", "loop", "tokens", loop["max_tokens"], used["tokens"]))
    found += _budgets_of_flags(run, reserved)
    found.append(_budget_of_today(run, state))
    if run.meter.has_assumed_costs:
        found = [budget._replace(advice=_ASSUMED) if budget.is_money else budget for budget in found]
    return [budget for budget in found if budget.limit and (run.billed or not budget.is_money)]


def first_spent(found: list[Budget]) -> Budget | None:
    return next((budget for budget in found if budget.left <= 0), None)


def allowance(run: Run, found: list[Budget]) -> CallAllowance | None:
    """None while the money is reserved for other calls. Jobs share what they all draw on."""

    def share(budget: Budget, least: float) -> float:
        return budget.left if budget.reach == "task" else min(budget.left, max(budget.left / run.jobs, least))

    least = run.limits.unknown_cost_usd
    money = [budget for budget in found if budget.is_money]
    tokens = int(min([run.limits.task_tokens, *(share(budget, 1) for budget in found if not budget.is_money)]))
    wanted = min((share(budget, least) for budget in money), default=0)
    free = round(min((budget.left - budget.reserved for budget in money), default=0), PRECISION)
    return CallAllowance(min(wanted, free), tokens) if free >= min(wanted, least) else None


def tightest(found: list[Budget]) -> Budget | None:
    """The one that ended a call which ran out of budget."""
    kinds = ([budget for budget in found if budget.unit == unit] for unit in ("money", "tokens"))
    lowest = [min(kind, key=lambda budget: budget.left) for kind in kinds if kind]
    return min(lowest, key=lambda budget: budget.left / budget.limit, default=None)


def _budgets_of_flags(run: Run, reserved: float) -> list[Budget]:
    owner = f"{run.root} has" if run.root else "the run has"
    cost = run.meter.used_before["cost_usd"] + run.meter.used["cost_usd"]
    tokens = run.meter.used_before["tokens"] + run.meter.used["tokens"]
    return [
        Budget(owner, "run", "money", run.caps.cost_usd or 0, cost, reserved),
        Budget(owner, "run", "tokens", run.caps.tokens or 0, tokens),
    ]


def _budget_of_today(run: Run, state: State) -> Budget:
    today = day_record(state, day_of(time.time()))
    reserved = sum(today["held"].values())
    owner = "today (UTC) all loops have"
    return Budget(owner, "run", "money", run.limits.daily_cost_usd, today["cost_usd"], reserved, is_daily=True)

"""What `run` was asked to do, and the authority that this takes: none, a mandate, or a raised limit."""

from __future__ import annotations

from hashlib import sha256
from typing import NamedTuple

from gitflow_agent.agents.prompts import load_prompt
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop import going_on
from gitflow_agent.loop.caps import Caps
from gitflow_agent.loop.choices import KeptChoices, configure, keep_choices, kept_choices, note_idle_cost
from gitflow_agent.loop.ids import new_id
from gitflow_agent.loop.mandates import make_task, sign_mandate
from gitflow_agent.loop.operator import Operator
from gitflow_agent.loop.roles import layered
from gitflow_agent.loop.run import Exploration, Run
from gitflow_agent.loop.terms import OwnLimits, Terms, terms_of
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.loop_rules import FINISHED, Loop, find_loop, has_mandate, limits_of, standing_of
from gitflow_agent.rules.policy import Policy
from gitflow_agent.rules.state import State, Task, ending_of_spike
from gitflow_agent.rules.text import slug
from gitflow_agent.settings import Choices
from gitflow_agent.tasks.lookup import current_task, resolve_task

_GOAL_JOBS = 3


class RunRequest(NamedTuple):
    name: str | None
    """Of a task."""
    continuous: bool
    goal: str | None
    explore: str | None
    jobs: int | None
    land: bool
    workflow: str | None
    scope: tuple[str, ...]
    choices: Choices
    caps: Caps

    @property
    def source(self) -> str | None:
        """Of the loop that it asks for, if it is to make tasks of its own."""
        if self.goal:
            return "goal"
        return "explore" if self.explore else None

    @property
    def text(self) -> str:
        return (self.goal or self.explore or "").strip()

    @property
    def loop_name(self) -> str:
        """The same words give the same loop, so that running a command again goes on where it stopped."""
        digest = sha256(self.text.encode(errors="replace")).hexdigest()
        return f"{self.source}-{slug(self.text)[:30].rstrip('-')}-{digest[:6]}"


def run_for(ledger: Ledger, request: RunRequest, operator: Operator) -> Run:
    """Asks for a signature where the request needs a mandate, or a flag raises a limit."""
    repository = ledger.repository
    task = _named_task(ledger, request)
    loop_name = task.mandate if task else None
    if request.source:
        loop_name = request.loop_name
    kept = (kept_choices(repository, loop_name) if loop_name else None) or KeptChoices({})
    if task and (last := going_on.remembered(repository, going_on.nearest(ledger, task), request.choices)):
        kept = kept._replace(choices=last)
        if words := going_on.described(layered(last, request.choices)):
            operator.say(f"going on as its last run did: {words}")
    settings, roles = configure(ledger, kept.choices, request.choices, operator)
    note_idle_cost(ledger, request.caps, layered(kept.choices, request.choices), operator)
    exploration = Exploration(load_prompt("explore", repository.project) if request.source == "explore" else "")

    loop = _unfinished_loop(ledger.state, loop_name)
    higher = _limits_to_raise(ledger.policy, loop, task, request.caps, is_billed=settings.agent.billing == "api")
    if terms := _terms_to_sign(ledger, request, loop, task, higher, operator):
        loop = sign_mandate(ledger, terms, operator)
    else:
        operator.note_unused_key()

    root = task.id if task else None
    if loop and request.source:
        lasting = layered(kept.choices, going_on.lasting(request.choices))
        keep_choices(repository, loop["name"], kept._replace(choices=lasting))
    if loop and request.source == "goal":
        root = _goal_task(ledger, loop)
    return Run(
        repository,
        settings,
        roles,
        limits_of(ledger.policy, loop),
        caps=_beyond_mandate(request.caps, loop) if loop else request.caps,
        loop=loop["name"] if loop else None,
        root=root,
        jobs=request.jobs or (_GOAL_JOBS if _is_goal(loop) else 1),
        land=request.land,
        exploration=exploration,
        choices=layered(kept.choices, request.choices),
    )


def _named_task(ledger: Ledger, request: RunRequest) -> Task | None:
    if request.source or request.continuous:
        return None
    if request.name is None and not current_task(ledger):
        raise Refusal("no_task", "this branch has no task", 'name a task, or give --continuous or --goal "TEXT"')
    task = resolve_task(ledger, request.name)
    if not task.closed and ledger.state.is_spike(task):
        raise Refusal("spike", f"{task.id} is a spike, which no run works on", ending_of_spike(ledger.state, task))
    return task


def _unfinished_loop(state: State, name: str | None) -> Loop | None:
    loop = find_loop(state, name)
    return loop if loop and standing_of(state, loop) != FINISHED else None


def _is_goal(loop: Loop | None) -> bool:
    return loop is not None and loop["source"] == "goal"


def _limits_to_raise(policy: Policy, loop: Loop | None, task: Task | None, caps: Caps, is_billed: bool) -> OwnLimits:
    """Those that must go up for `caps` to be reachable."""
    cost = caps.cost_usd if is_billed else None
    wanted = {"iterations": caps.iterations, "agent_minutes": caps.agent_minutes, "daily_cost_usd": cost}
    if task and not task.children and not _is_goal(loop):
        wanted |= {"task_cost_usd": cost, "task_tokens": caps.tokens}
    limits = limits_of(policy, loop)
    return {name: value for name, value in wanted.items() if value and value > getattr(limits, name)}


def _terms_to_sign(
    ledger: Ledger, request: RunRequest, loop: Loop | None, task: Task | None, higher: OwnLimits, operator: Operator
) -> Terms | None:
    """None where the run has the authority that it needs."""
    if loop is None:
        return _first_terms(ledger.policy, request, task, higher) if request.source or higher else None
    if request.workflow not in (None, loop["workflow"]) or list(request.scope) not in ([], loop["scope"]):
        raise operator.usage_error(f"{loop['name']} is under way with another workflow or scope; cancel its task first")
    wanted = _widened(terms_of(loop), request.caps, higher)
    may_make_tasks = has_mandate(ledger.policy, loop) and ledger.worker.key in loop["workers"]
    if wanted == terms_of(loop) and (may_make_tasks or not request.source):
        return None
    return wanted


def _first_terms(policy: Policy, request: RunRequest, task: Task | None, higher: OwnLimits) -> Terms:
    one_run = Terms(
        loop=f"run-{new_id()}",
        source="run",
        template=None,
        goal=task.id if task else "",
        scope=list(request.scope),
        workflow=request.workflow or policy.default_workflow,
        interval=None,
        limits=higher,
        max_cost_usd=0,
        max_tokens=0,
    )
    if request.source is None:
        return one_run
    return one_run._replace(
        loop=request.loop_name,
        source=request.source,
        goal=request.text,
        max_cost_usd=request.caps.cost_usd or policy.limits.daily_cost_usd,
        max_tokens=request.caps.tokens or 0,
        plans_checks=(request.source == "goal" and _leaves_checks_to_the_plan(policy, one_run.workflow)) or None,
    )


def _leaves_checks_to_the_plan(policy: Policy, workflow: str) -> bool:
    if policy.checks or policy.folder_checks or not any(phase.checks is True for phase in policy.workflow(workflow)):
        return False
    if policy.format < 2:
        message = "the policy has no checks, so nothing would test the goal, and in format 1 a plan cannot propose any"
        hint = "an admin runs `git automaton policy upgrade`, or sets `checks` with `git automaton policy edit`"
        raise Refusal("old_format", message, hint)
    return True


def _widened(terms: Terms, caps: Caps, higher: OwnLimits) -> Terms:
    """A total of 0 is no limit, so no flag can raise it."""
    if caps.cost_usd and 0 < terms.max_cost_usd < caps.cost_usd:
        terms = terms._replace(max_cost_usd=caps.cost_usd)
    if caps.tokens and 0 < terms.max_tokens < caps.tokens:
        terms = terms._replace(max_tokens=caps.tokens)
    return terms._replace(limits=terms.limits | higher)


def _beyond_mandate(caps: Caps, loop: Loop) -> Caps:
    """A cap that was signed is the mandate's to count, since a resume renews it."""
    return caps._replace(
        cost_usd=None if caps.cost_usd == loop["max_cost_usd"] else caps.cost_usd,
        tokens=None if caps.tokens == loop["max_tokens"] else caps.tokens,
    )


def _goal_task(ledger: Ledger, loop: Loop) -> TaskId:
    if loop["tasks"]:
        return loop["tasks"][0]
    return make_task(ledger, loop, loop["goal"].partition("\n")[0], loop["goal"]).id

"""One call of an agent: reserve money, call, charge. A rate limit is waited out here, so it costs no iteration."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gitflow_agent.agents.child import result_file
from gitflow_agent.agents.prompts import render
from gitflow_agent.agents.protocol import Call, Message, Result, Role
from gitflow_agent.agents.replies import without_reply
from gitflow_agent.guard.permit import Permit
from gitflow_agent.guard.renewal import renew_permit
from gitflow_agent.guard.writing_log import ANY_PATH, WritingLog
from gitflow_agent.harnesses.facts import Caller
from gitflow_agent.install.harnesses.connect import last_heard
from gitflow_agent.loop import brakes
from gitflow_agent.loop.brakes import CallAllowance
from gitflow_agent.loop.charges import REFUSED, SO_FAR, charges, settle, total_cost
from gitflow_agent.loop.closing_remarks import keep_remarks
from gitflow_agent.loop.comments import with_comments
from gitflow_agent.loop.control import Brake, Halt
from gitflow_agent.loop.ids import new_id
from gitflow_agent.loop.job import Job, Stopped
from gitflow_agent.loop.journal import OpenCall
from gitflow_agent.loop.messages import Said
from gitflow_agent.loop.red_base import failure_beyond_base
from gitflow_agent.loop.reservations import reserve_money
from gitflow_agent.loop.rivals import Rival
from gitflow_agent.loop.run import Run
from gitflow_agent.loop.running_agents import RunningAgent, shown_as_running
from gitflow_agent.loop.side_by_side import run_together, share_of, share_of_attempt
from gitflow_agent.loop.workspace_setup import set_up
from gitflow_agent.rules.loop_rules import BUDGET, HUMAN
from gitflow_agent.rules.spend_rules import PRECISION
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import shorten
from gitflow_agent.rules.tick_rules import effort_on
from gitflow_agent.system.files import write_atomically

if TYPE_CHECKING:
    from gitflow_agent.guard.writing_log import Aim

_WAITS = 8
_LONGEST_WAIT = 12 * 3600
_FIRST_WAIT = 15
_CALLED = {"implement": "the agent", "verify": "the verifier", "orchestrate": "the orchestrator"}
_REFUSALS = {
    "unauthorised": " is not authorised: check its key or login, and its credit",
    "rejected": " cannot use its model: check its settings",
    "declined": "'s provider declined the request: reword it, or use another model",
}


class SecondHunt(NamedTuple):
    task: Task
    """As if it were in that hunt's phase."""
    values: Mapping[str, str]


def call_agent(
    job: Job,
    role: Role,
    task: Task | None,
    values: Mapping[str, str],
    template: str = "",
    beside: SecondHunt | None = None,
    rivals: Sequence[Rival] = (),
) -> Result:
    """A result that is `finished`, `failed` or `timed_out`. Anything else raises `Stopped`.

    `beside` runs at the same time if the budget has room. Its result is only charged: what counts is its report.
    So do `rivals`, with the same prompt, and each is given its result.
    """
    run = job.run
    role_agent = run.roles[role]
    name = task.id if task else ""
    prompt = render(template or role_agent.prompt, values, role_agent.agent.name)
    for waits in range(_WAITS + 1):
        told = with_comments(job, task, prompt)
        result = _call_once(job, role, task, told, None if waits else beside, () if waits else rivals)
        if result.outcome != "rate_limited":
            break
        seconds = max(1.0, result.retry_at - time.time()) if result.retry_at else _FIRST_WAIT * 2**waits
        if waits == _WAITS or seconds > _LONGEST_WAIT:
            run.log.notice(f"{role_agent.agent.name}: {result.detail}", name)
            raise Stopped(Brake(Halt(HUMAN, f"{role_agent.agent.name} stays rate limited"), "run"))
        run.log.say("wait", f"rate limited; waiting {seconds:.0f} s", name)
        if job.stop.wait(seconds):
            raise Stopped
    if result.outcome in _REFUSALS:
        run.log.notice(f"{role_agent.agent.name}: {result.detail}", name)
        is_about_the_task = task is not None and result.outcome == "declined"
        if is_about_the_task and role == "orchestrate":
            return result._replace(outcome="failed")  # The work can go on without its advice.
        halt = Halt(HUMAN, role_agent.agent.name + _REFUSALS[result.outcome])
        raise Stopped(Brake(halt, "task" if is_about_the_task else "run"))
    if result.outcome == "interrupted":
        raise Stopped
    return result


def _call_once(
    job: Job, role: Role, task: Task | None, prompt: str, beside: SecondHunt | None, rivals: Sequence[Rival]
) -> Result:
    run = job.run
    agent = run.roles[role].agent
    call = _new_call(run, role, task)
    try:
        allowed = _begin(job, call, role, prompt)
        began = time.time()
        if beside and (half := share_of(job, beside.task, allowed, 2)):
            allowed = half
            results = _run_both(job, call, _request(job, call, role, task, prompt, half), beside)
        elif task and rivals and (share := share_of_attempt(job, task, allowed, len(rivals) + 1)):
            results = _run_with_rivals(job, call, task, prompt, share, rivals)
        else:
            results = [_run(job, renew_permit(job.ledger), _request(job, call, role, task, prompt, allowed))]
        _charge(job, call, results)
    finally:
        run.meter.reserved.pop(call.id, None)
    result = results[0]
    if task and role == "implement" and result.outcome not in REFUSED:
        keep_remarks(job.workspace.repository, task, without_reply(result.text))
    if result.outcome == "finished" and agent.name in (run.known.hooked_agents or ()):
        _check_hook_ran(job, agent.name, began)
    if result.outcome == "out_of_budget":
        return _out_of_budget(job, task, result, allowed.dollars)
    return result


def _run(job: Job, permit: Permit, request: Call) -> Result:
    """Each call is a new context. It is noted as an author before it starts, since it may never end."""
    agent = job.run.roles[request.role].agent
    if request.role != "implement" or not (permit.is_review or permit.scopes is not None):
        return _run_in_view(job.run, request)
    caller = Caller(agent.name, str(result_file(request).absolute()), request.model or "", loop=request.role)
    log = WritingLog(job.workspace.repository.location, permit, caller)
    code = [] if permit.is_review else [ANY_PATH]
    report = request.artifact and request.artifact.relative_to(request.worktree).as_posix()
    aims: dict[str, Aim] = {report: "edit"} if report else {}
    log.wrote(code)
    log.note_call("begin", caller.id, aims)
    result = _run_in_view(job.run, request)
    caller.model = next((each.model for each in result.usage if each.model), caller.model)
    log.wrote(code)
    is_whole = result.outcome == "finished" and not result.question
    # A second hunt that is not whole stays open in the log, and so is made again in its turn.
    if is_whole or request.phase == permit.phase:
        log.note_call("end", caller.id, aims)
    return result


def _run_in_view(run: Run, request: Call) -> Result:
    agent = run.roles[request.role].agent
    shown = RunningAgent(
        task=request.task or None,
        loop=run.loop,
        phase=request.phase,
        attempt=request.failures + 1,
        role=request.role,
        agent=agent.name,
        model=request.model,
        since=time.time(),
    )
    with shown_as_running(run.repository, shown) as note:

        def report(message: Message) -> None:
            request.report(message)
            if message.type != "usage":
                note(run.log.masked(str(message.payload.get("text") or "")))

        result = agent.run(request._replace(report=report))
    # The model's own words may have brought it about, and then another attempt may well pass.
    was_under_way = result.outcome == "declined" and any(each.output_tokens for each in result.usage)
    return result._replace(outcome="failed") if was_under_way else result


def _run_both(job: Job, call: OpenCall, first: Call, beside: SecondHunt) -> list[Result]:
    run = job.run
    role_agent = run.roles["implement"]
    journal = job.workspace.journal
    journal.call = call._replace(assumed=call.assumed and 2 * call.assumed)
    journal.save()
    folder = Path(f"{call.folder}-{beside.task.phase}")
    prompt = with_comments(job, beside.task, render(role_agent.prompt, beside.values, role_agent.agent.name))
    _announce(job, call._replace(folder=str(folder)), "implement", prompt, f" for {beside.task.phase} as well")
    second = first._replace(
        phase=beside.task.phase,
        prompt=prompt,
        artifact=first.worktree / (beside.task.artifact or ""),
        folder=folder,
        report=lambda message: _relay(run, first.task, folder, message),
    )
    permit = renew_permit(job.ledger)
    return run_together(lambda request: _run(job, permit, request), first, second)


def _run_with_rivals(
    job: Job, call: OpenCall, task: Task, prompt: str, share: CallAllowance, rivals: Sequence[Rival]
) -> list[Result]:
    journal = job.workspace.journal
    journal.call = call._replace(assumed=call.assumed and (len(rivals) + 1) * call.assumed)
    journal.save()
    requests = [_request(job, call, "implement", task, prompt, share, "#1")]
    for number, rival in enumerate(rivals, 2):
        own = call._replace(folder=f"{call.folder}-{number}")
        _announce(job, own, "implement", prompt, f" for attempt #{number}, side by side")
        requests.append(_request(rival.job, own, "implement", task, prompt, share, f"#{number}"))
    jobs = {each.workspace.path: each for each in (job, *(rival.job for rival in rivals))}

    def run_one(request: Call) -> Result:
        there = jobs[request.worktree]
        if there is not job:
            there.workspace.open()
        return _run(there, renew_permit(there.ledger), request)

    try:
        results = run_together(run_one, *requests)
    finally:
        # An open ledger belongs to one thread.
        for rival in rivals:
            rival.job.workspace.open()
    for rival, result in zip(rivals, results[1:], strict=True):
        rival.result = result
    # To have spent its share is one attempt's failure, and no brake on the others.
    return [each._replace(outcome="failed") if each.outcome == "out_of_budget" else each for each in results]


def _new_call(run: Run, role: Role, task: Task | None) -> OpenCall:
    call_id = new_id()
    task_id = task.id if task else None
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{call_id[6:]}-{role}"
    folder = run.repository.private_dir / "transcripts" / (task_id or run.loop or "") / name
    assumed = run.limits.unknown_cost_usd if run.billed else None
    return OpenCall(call_id, task_id, run.loop, str(folder), assumed)


def _begin(job: Job, call: OpenCall, role: Role, prompt: str) -> CallAllowance:
    """Recovery relies on this order: the journal, the reservation, then the call's folder."""
    journal = job.workspace.journal
    journal.call = call
    journal.save()
    try:
        allowed = reserve_money(job, call, role)
    except Stopped:
        journal.call = None
        journal.save()
        raise
    _announce(job, call, role, prompt)
    return allowed


def _announce(job: Job, call: OpenCall, role: Role, prompt: str, purpose: str = "") -> None:
    Path(call.folder).mkdir(mode=0o700, parents=True)
    write_atomically(Path(call.folder, "prompt.md"), prompt.encode(errors="replace"), mode=0o600)
    role_agent = job.run.roles[role]
    text = f"calling {_CALLED[role]} ({role_agent.model or role_agent.agent.name}){purpose}"
    job.run.log.say("call", text, call.task or "", role=role, folder=call.folder)


def _request(
    job: Job, call: OpenCall, role: Role, task: Task | None, prompt: str, allowed: CallAllowance, side: str = ""
) -> Call:
    """`side` tells attempts apart that run at once."""
    run = job.run
    folder = Path(call.folder)
    artifact = task.artifact if task and role == "implement" else None
    return Call(
        role=role,
        task=call.task or "",
        phase=task.phase if task else "explore",
        prompt=prompt,
        worktree=job.workspace.path,
        artifact=job.workspace.path / artifact if artifact else None,
        folder=folder,
        env=run.env_for(role, job.workspace),
        model=run.roles[role].model,
        failures=effort_on(job.ledger.state, task)["failures"] if task else 0,
        seconds=run.caps.agent_seconds or run.limits.agent_minutes * 60,
        max_cost_usd=allowed.dollars if run.billed else None,
        max_tokens=allowed.tokens,
        sandboxed=run.sandboxed,
        stop=job.stop,
        report=lambda message: _relay(run, call.task or "", folder, message, side),
        install=lambda tree: set_up(run, job.workspace, task, job.stop, tree),
        beyond_base=lambda check, tree: failure_beyond_base(job, task, check, tree),
    )


def _charge(job: Job, call: OpenCall, results: list[Result]) -> None:
    run = job.run
    journal = job.workspace.journal
    if run.stop.is_set():
        # Ctrl+C reaches our own git processes too.
        job.workspace.repository.objects.close()
    if any(result.outcome not in REFUSED for result in results):
        journal.tick = journal.open_tick._replace(agents_are_done=False, counts=True)
    usage = [charge for result in results for charge in charges(result, call.assumed)]
    cost = total_cost(usage)
    tokens = sum(charge.tokens for charge in usage)
    with run.meter.lock:
        run.meter.used["cost_usd"] = round(run.meter.used["cost_usd"] + cost, PRECISION)
        run.meter.used["tokens"] += tokens
    settle(job.ledger, journal, call, usage)
    task = call.task or ""
    run.log.say("charged", f"${cost:.2f}, {tokens:,} tokens", task, cost_usd=cost, tokens=tokens)
    if any(charge.assumed for charge in usage):
        run.meter.has_assumed_costs = True
        text = f"the cost of a call is unknown; such a call is charged ${run.limits.unknown_cost_usd:.2f}"
        run.log.notice(text, task)


def _out_of_budget(job: Job, task: Task | None, result: Result, allowed: float) -> Result:
    """Where the call had only its share of what is left, that is one failed attempt and no more."""
    state = job.ledger.state
    budget = brakes.tightest(brakes.budgets(job.run, state, task and state.task(task.id)))
    spent = sum(each.cost_usd or 0 for each in result.usage)
    if budget is None or (budget.is_money and round(budget.left + spent - allowed, 4) > 0):
        return result._replace(outcome="failed")
    brake = budget.brake()
    raise Stopped(brake._replace(halt=Halt(BUDGET, f"{brake.halt.text}; the next request would not fit")))


def _relay(run: Run, task: str, folder: Path, message: Message, side: str = "") -> None:
    payload = dict(message.payload)
    # A credential that is cut in two is no longer recognised. A program's output has its own limit.
    if message.type != "output":
        masked = run.log.masked(payload)
        payload = {name: shorten(value, 2000) if isinstance(value, str) else value for name, value in masked.items()}
    if message.type == "usage":
        with suppress(OSError):
            write_atomically(folder / SO_FAR, json.dumps(payload).encode())
    if side:
        payload["side"] = side
    text = str(payload.get("text") or payload.get("name") or "")
    run.log.relay(
        Said(time.time(), run.loop or "", task, message.type, message.sender, message.recipient, text, payload)
    )


def _check_hook_ran(job: Job, agent: str, began: float) -> None:
    if (last_heard(job.workspace.repository, agent) or 0) < began - 1:
        job.run.log.notice(
            f"our hook did not run in {agent}, so edits are judged only afterwards; see `git automaton doctor`"
        )

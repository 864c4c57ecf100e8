"""Tasks that a loop makes itself, under its mandate: from a goal, the audit, failing checks, or exploring."""

from __future__ import annotations

import re
from threading import Event

from gitflow_agent.agents import prompts
from gitflow_agent.agents.memory import Memory
from gitflow_agent.checkouts.checks import CheckFailed, run_checks
from gitflow_agent.git import history
from gitflow_agent.ledger.screening import Screen
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop import briefing, judging, preflight
from gitflow_agent.loop.calls import Job, Stopped
from gitflow_agent.loop.control import Halt
from gitflow_agent.loop.occupying import at_commit
from gitflow_agent.loop.records import Verdict, begin_tick, record_tick, verdict_on
from gitflow_agent.loop.run import Brake, Run
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import CommitId, TaskId
from gitflow_agent.rules.loop_rules import FAILED, HUMAN, Loop, finding_key, require_loop
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import shorten, slug
from gitflow_agent.rules.tick_rules import ASKED, FAILURE, PASSED, STOPPED
from gitflow_agent.schedule.self_update import UPDATED
from gitflow_agent.system.files import read_if_present, write_atomically
from gitflow_agent.tasks import steering
from gitflow_agent.tasks.create import new_task_id
from gitflow_agent.trunk.audit import Finding, audit

_TITLE_LENGTH = 72


def propose(ledger: Ledger, loop: Loop, title: str, text: str, key: str | None = None) -> Task:
    # Masked first: neither a shortened title nor the id made from it would be recognised for a credential.
    title = shorten(Screen(ledger.repository).masked(" ".join(title.split())), _TITLE_LENGTH)
    fields = {"task": new_task_id(title), "title": title, "text": text, "workflow": loop["workflow"], "key": key}
    ledger.append("propose", {"loop": loop["name"], **fields})
    return ledger.state.task(TaskId(str(fields["task"])))


def replenish(run: Run, ledger: Ledger, stop: Event) -> bool:
    """Called when no task is ready. Whether it is worth looking again."""
    loop = require_loop(ledger.state, run.loop or "")
    return {"audit": _from_audit, "checks": _from_checks, "explore": _from_exploring}[loop["source"]](
        run, ledger, loop, stop
    )


def _from_audit(run: Run, ledger: Ledger, loop: Loop, stop: Event) -> bool:
    # Syncing is the loop's own business, and a finding about one of its tasks would only breed another.
    findings = [each for each in audit(ledger) if each.kind != "unpublished" and each.place not in loop["tasks"]]
    if updated := ledger.repository.config.get(UPDATED):
        findings = [each for each in findings if not _came_with_update(ledger, each, updated)]
    screen = Screen(ledger.repository)
    by_key = {shorten(screen.masked(f"{each.kind} {each.place}"), 500): each for each in findings}
    _drop_obsolete(run, ledger, loop, set(by_key))
    for key, finding in by_key.items():
        if not ledger.state.record(finding_key(loop["name"], key)):
            text = (
                f"{loop['goal']}\n\nThe finding ({finding.kind}, at {finding.place}): {finding.message}\n\n"
                f"Its remedy: {finding.remedy}\n\nIf no change to files within the scope can mend it, change nothing, "
                "and ask a question that says what a person should do."
            )
            propose(ledger, loop, f"Mend {finding.kind.replace('_', ' ')}: {finding.place}", text, key)
            return True
    return False


def _from_checks(run: Run, ledger: Ledger, loop: Loop, stop: Event) -> bool:
    checks, tip = ledger.policy.checks, _trunk_tip(ledger)
    if not checks:
        raise Refusal("no_checks", "the policy has no checks to keep passing", "add some: `git automaton policy edit`")
    memo, passed = ledger.repository.private_dir / "loop" / f"{loop['name']}.passed", ascii([tip, checks]).encode()
    if read_if_present(memo) == passed or ledger.state.record(finding_key(loop["name"], tip)):
        return False
    with at_commit(run, ledger, tip) as workspace:
        preflight.prepare(run, workspace, None, stop)
        run.say("check", f"running the checks on {ledger.policy.trunk}")
        try:
            with judging.on_committed_tree(Job(run, workspace, stop)):
                run_checks(checks, workspace.path, run.limits.check_minutes, run.runner(workspace.repository, stop))
        except CheckFailed as failed:
            if stop.is_set() or any(not ledger.state.task(each).closed for each in loop["tasks"]):
                return False
            cause = failed.message.partition("\n")[0]
            text = f"{loop['goal']}\n\nAt {tip[:12]}, {cause}. Find the cause and mend it, so that every check passes."
            task = propose(ledger, loop, f"Make the checks pass on {ledger.policy.trunk}", text, tip)
            briefing.keep_feedback(ledger.repository, task.id, briefing.Feedback(failed.message))
            return True
    write_atomically(memo, passed)
    _drop_obsolete(run, ledger, loop, set())
    return False


def _from_exploring(run: Run, ledger: Ledger, loop: Loop, stop: Event) -> bool:
    with at_commit(run, ledger, _trunk_tip(ledger)) as workspace:
        job = Job(run, workspace, stop)
        preflight.prepare(run, workspace, None, stop)
        with run.lock:
            run.ticking += 1
        begin_tick(job, None)
        try:
            verdict = _explore(job, loop)
        except Stopped as stopped:
            verdict = Verdict(STOPPED, "it was stopped", brake=stopped.brake)
        except Refusal as refusal:
            if refusal.code == "no_mandate":
                raise
            verdict = verdict_on(job, refusal)
        failures = run.known["exploring failures"] = (run.known.get("exploring failures", 0) + 1) * (
            verdict.outcome == FAILURE
        )
        if failures >= run.limits.failures:
            verdict = verdict._replace(
                brake=Brake(
                    Halt(FAILED, f"{failures} attempts to choose a task failed; in the last, {verdict.text}"), "loop"
                )
            )
        record_tick(run, job.ledger, workspace, verdict)
    if run.known.get("explored"):
        ledger.append("finish", {"loop": loop["name"]})
    return not run.known.get("explored")


def _explore(job: Job, loop: Loop) -> Verdict:
    scope = f"\n\nOnly these paths may change: {', '.join(loop['scope'])}" if loop["scope"] else ""
    made = [f"{task.title} ({task.phase})" for task in map(job.ledger.state.task, loop["tasks"])]
    values = {
        "direction": prompts.section("The direction", loop["goal"] + scope),
        "journal": prompts.section("What was decided so far", "\n".join([*loop["journal"], *made])),
        "memory": Memory(job.workspace.repository).prompt_text(),
    }
    result = judging.consult(job, "orchestrate", None, values, job.run.known["explore prompt"])
    if result.outcome != "finished":
        return Verdict(FAILURE, "the agent failed", briefing.Feedback(result.detail))
    screen = Screen(job.ledger.repository)
    if question := screen.masked(result.question or ""):
        asked = Halt(HUMAN, f"the orchestrator asks: {question} Answer it in the words of --explore")
        return Verdict(
            ASKED, "the orchestrator has a question", brake=Brake(asked, "run"), decision=f"Asked: {question}"
        )
    if not (answer := screen.masked(result.next_hint or "").strip()):
        return Verdict(FAILURE, "the orchestrator neither proposed a task nor said `Nothing:`")
    title, _, spec = answer.partition("\n")
    title = title.strip("#*` \t").removeprefix("Title:").strip()
    is_repeat = job.ledger.state.record(finding_key(loop["name"], slug(title)))
    if is_repeat or not title or re.match(r"(nothing|none)\b\W*($|[:.])|nothing (is )?(left|more|worth)", title, re.I):
        job.run.known["explored"] = f"it proposed `{title}` again" if is_repeat else " ".join(answer.split())
        return Verdict(PASSED, "nothing more is worth doing", decision=f"Stopped. {job.run.known['explored']}")
    task = propose(job.ledger, loop, title, spec.strip() or title, slug(title))
    why = spec.strip().partition("\n")[0]
    return Verdict(PASSED, f"it chose {task.id}", decision=f"Chose {task.id}: {task.title}. {why}")


def _came_with_update(ledger: Ledger, finding: Finding, updated: str) -> bool:
    return finding.kind == "unguarded_commit" and ledger.repository.is_ancestor(
        CommitId(finding.place), CommitId(updated)
    )


def _drop_obsolete(run: Run, ledger: Ledger, loop: Loop, current: set[str]) -> None:
    """Only tasks that stand still for want of a person, with nothing handed in."""
    for task in map(ledger.state.task, loop["tasks"]):
        if task.source not in current and task.waiting in ("answer", "resume"):
            steering.cancel(ledger, task, "what it was made for has been mended")
            run.notice(f"{task.id} is cancelled: what it was made for has been mended", task.id)


def _trunk_tip(ledger: Ledger) -> CommitId:
    """The newest that this clone knows of."""
    tips = history.branch_tips(ledger.repository, ledger.policy.trunk) or [
        ledger.repository.commit(ledger.policy.trunk)
    ]
    return next((other for other in tips[1:] if ledger.repository.is_ancestor(tips[0], other)), tips[0])

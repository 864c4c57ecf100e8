"""New tasks that a loop makes when none is ready: from the audit, from failing checks, or by exploring."""

from __future__ import annotations

from threading import Event

from gitflow_agent.evidence.runners.only_checks import is_only_a_check
from gitflow_agent.git import history
from gitflow_agent.ledger.screening import Screen
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.checks_can_run import require_runnable
from gitflow_agent.loop.exploration import explore
from gitflow_agent.loop.feedback import Feedback, keep_feedback
from gitflow_agent.loop.green_checks import first_failing
from gitflow_agent.loop.mandates import make_task
from gitflow_agent.loop.run import Run
from gitflow_agent.rules.errors import Overtaken, Refusal
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.loop_rules import Loop, finding_key, require_loop
from gitflow_agent.rules.text import shorten
from gitflow_agent.schedule.self_update import UPDATED
from gitflow_agent.system.files import read_if_present, write_atomically
from gitflow_agent.system.sandbox import require_sandbox
from gitflow_agent.tasks import steering
from gitflow_agent.trunk.audit import Finding, audit


def replenish(run: Run, ledger: Ledger, stop: Event) -> bool:
    """Called when no task is ready. Whether it is worth looking again."""
    loop = require_loop(ledger.state, run.loop or "")
    if loop["source"] == "audit":
        return _from_audit(run, ledger, loop)
    if loop["source"] == "checks":
        return _from_checks(run, ledger, loop, stop)
    return explore(run, ledger, loop, _trunk_tip(ledger), stop)


def _from_audit(run: Run, ledger: Ledger, loop: Loop) -> bool:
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
                "and ask a question that says what a person should do.\n\n"
                "## Acceptance criteria\n\n1. The cause of this finding is gone. (by eye)"
            )
            make_task(ledger, loop, f"Mend {finding.kind.replace('_', ' ')}: {finding.place}", text, key)
            return True
    return False


def _from_checks(run: Run, ledger: Ledger, loop: Loop, stop: Event) -> bool:
    checks = ledger.policy.checks
    tip = _trunk_tip(ledger)
    if not checks:
        raise Refusal("no_checks", "the policy has no checks to keep passing", "add some: `git automaton policy edit`")
    memo = ledger.repository.private_dir / "loop" / f"{loop['name']}.passed"
    passed = ascii([tip, checks]).encode()
    if read_if_present(memo) == passed or ledger.state.record(finding_key(loop["name"], tip)):
        return False
    if run.sandboxed:
        require_sandbox()
    run.log.say("check", f"running the checks on {ledger.policy.trunk}")
    try:
        require_runnable(run, ledger, checks, tip, stop)
        failing = first_failing(ledger, tip, tip, run.site(stop))
    except Overtaken:
        return False
    if failing:
        if any(not ledger.state.task(each).closed for each in loop["tasks"]):
            return False
        cause = failing.failure.message.partition("\n")[0]
        text = f"{loop['goal']}\n\nAt {tip[:12]}, {cause}. Find the cause and mend it, so that every check passes."
        # No test can show that a lint or a type check passes, and it is run anyway.
        if not is_only_a_check(failing.check):
            text += f"\n\n## Acceptance criteria\n\n1. The tests that fail at {tip[:12]} pass."
        task = make_task(ledger, loop, f"Make the checks pass on {ledger.policy.trunk}", text, tip)
        keep_feedback(ledger.repository, task.id, Feedback(failing.failure.message))
        return True
    write_atomically(memo, passed)
    _drop_obsolete(run, ledger, loop, set())
    return False


def _came_with_update(ledger: Ledger, finding: Finding, updated: str) -> bool:
    if finding.kind != "unguarded_commit":
        return False
    return ledger.repository.is_ancestor(CommitId(finding.place), CommitId(updated))


def _drop_obsolete(run: Run, ledger: Ledger, loop: Loop, current: set[str]) -> None:
    """Only tasks that stand still for want of a person, with nothing handed in."""
    for task in map(ledger.state.task, loop["tasks"]):
        if task.source not in current and task.waiting in ("answer", "resume"):
            steering.cancel(ledger, task, "what it was made for has been mended")
            run.log.notice(f"{task.id} is cancelled: what it was made for has been mended", task.id)


def _trunk_tip(ledger: Ledger) -> CommitId:
    """The newest that this clone knows of."""
    trunk = ledger.policy.trunk
    return history.newest_tip(ledger.repository, trunk) or ledger.repository.commit(trunk)

"""The `evidence` command's answer: the recorded evidence where that is current, and otherwise new."""

from __future__ import annotations

from contextlib import suppress

from gitflow_agent.changes.judged import is_stale
from gitflow_agent.changes.measure import branch_base, branch_head, judged_tree
from gitflow_agent.checkouts.site import Site
from gitflow_agent.evidence.kept_runs import KeptRuns
from gitflow_agent.evidence.ranges import evidence_of_range, span_of, subject_of_span
from gitflow_agent.evidence.subject import Subject, Version, version_of
from gitflow_agent.git import history
from gitflow_agent.git.diffs import FileChange, changed_files
from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal, WorkFault
from gitflow_agent.rules.policy import Policy
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.workflows import ENDED
from gitflow_agent.tasks.artifacts import read_artifact
from gitflow_agent.tasks.lookup import at_work_tree_of
from gitflow_agent.tasks.showing import Showing, showing_of, showing_of_task
from gitflow_agent.tasks.task_evidence import Ends, evidence_of, subject_of


def ask_of_task(ledger: Ledger, task: Task, site: Site, afresh: bool) -> Showing:
    """Nothing is recorded: `advance` does that, and finds the results kept."""
    ledger = at_work_tree_of(ledger, task)
    verdict = _drafted_verdict(ledger, task)
    is_current = not afresh and verdict is None and (task.closed or not is_stale(ledger, task))
    is_open_to_edits = task.phase not in ENDED and not task.submitted and ledger.state.phase(task).edit == "scope"
    if is_current and not is_open_to_edits and (recorded := showing_of_task(ledger, task)):
        return recorded
    subject = _with_age(subject_of(ledger, task, _ends(ledger, task), verdict), afresh)
    showing = showing_of_task(ledger, task, evidence_of(ledger, task, subject, site), _changes(subject))
    assert showing
    return showing


def ask_of_range(
    repository: Repository, policy: Policy | None, text: str | None, checks: list[str], site: Site, afresh: bool
) -> Showing:
    span = span_of(repository, policy, text)
    subject = _with_age(subject_of_span(repository, policy, span), afresh)
    evidence = evidence_of_range(subject._replace(checks=checks or subject.checks), site)
    title = f"{span.base[:10]}..{span.head[:10]} {history.subject(repository, span.head)}"
    return showing_of(repository, title, evidence, _changes(subject))


def _with_age(subject: Subject, afresh: bool) -> Subject:
    return subject._replace(kept=KeptRuns(subject.repository, afresh=True)) if afresh else subject


def _changes(subject: Subject) -> list[FileChange]:
    return changed_files(subject.repository, subject.base.tree, subject.head.tree)


def _drafted_verdict(ledger: Ledger, task: Task) -> bytes | None:
    """So that a referee can try its answers before handing them in."""
    if task.phase in ENDED or task.submitted or not ledger.state.phase(task).verdict or not ledger.repository.project:
        return None
    with suppress(WorkFault):
        return read_artifact(ledger, task)
    return None


def _ends(ledger: Ledger, task: Task) -> Ends:
    repository = ledger.repository
    head = None if task.closed else branch_head(ledger, task)
    if head and repository.tree(base := branch_base(ledger, task, head)) != repository.tree(head):
        return Ends(version_of(repository, base), version_of(repository, head))
    change = task.change
    if change and task.landing and (tree := judged_tree(repository, change)):
        return Ends(version_of(repository, change["commit"]), Version(task.landing, tree))
    hint = f"run `git automaton start {task.id}`, and commit the work"
    raise Refusal("no_change", f"{task.id} has no committed change here", hint)

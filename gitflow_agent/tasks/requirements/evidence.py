"""The checks pass, and the evidence is made. What it cannot show calls for a person."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitflow_agent.rules.evidence_rules import lasting_checks
from gitflow_agent.rules.proposed_commands import proposal_for
from gitflow_agent.rules.text import some
from gitflow_agent.tasks.requirements.protocol import Met, Work

if TYPE_CHECKING:
    from gitflow_agent.rules.evidence import Evidence

RUNS_CODE = True


def applies(work: Work) -> bool:
    return bool(work.checks) or _is_due(work)


def evaluate(work: Work) -> Met:
    from gitflow_agent.evidence.passing import require_exit_code_0
    from gitflow_agent.evidence.subject import version_of
    from gitflow_agent.ledger.screening import Screen
    from gitflow_agent.rules.evidence import encode_evidence
    from gitflow_agent.tasks.task_evidence import Ends, evidence_of, subject_of, with_tests_required

    repository = work.ledger.repository
    head = work.head or repository.commit("HEAD")
    ends = Ends(version_of(repository, work.change["commit"] if work.change else head), version_of(repository, head))
    subject = subject_of(work.ledger, work.task, ends, work.document if work.phase.verdict else None)
    site = work.runner.site
    is_due = _is_due(work)
    if of_the_moment := [check for check in work.checks if not is_due or check not in subject.checks]:
        require_exit_code_0(subject._replace(checks=of_the_moment), site)
    if not is_due:
        return Met(checks=tuple(work.checks))
    evidence = evidence_of(work.ledger, work.task, subject, site)
    if proposal_for(work.ledger.state, work.task):
        evidence = with_tests_required(work.ledger, work.task, subject, site, evidence)
    work.runner.hear(evidence)
    lasting = lasting_checks(work.ledger.state, work.task)
    of_folders = [check for check in subject.checks if check not in lasting]
    return Met(
        checks=tuple(work.checks),
        concerns=tuple(evidence.concerns),
        fields={"evidence": encode_evidence(evidence, Screen(repository).masked), "folder_checks": of_folders},
        notices=tuple(_for_the_author(work, evidence)),
    )


def _is_due(work: Work) -> bool:
    """Wherever the lasting checks run, so that the author hears early; and in the last phase, which decides."""
    if not work.files or work.fails:
        return False
    task = work.task
    if work.runner.pays_for_reviews and _leaves_new_work_to_reviews(work):
        return True
    return task.is_in_last_phase or set(lasting_checks(work.ledger.state, task)) <= set(work.checks)


def _leaves_new_work_to_reviews(work: Work) -> bool:
    later = work.ledger.state.phases(work.task)[work.task.position + 1 :]
    is_new = work.phase.edit == "scope" or (work.phase.edit != "nothing" and work.change != work.task.change)
    return is_new and not any(phase.edit == "scope" for phase in later)


def _for_the_author(work: Work, evidence: Evidence) -> list[str]:
    mendable = evidence.mendable
    task = work.task
    # In the last phase the concerns are told with the request for a person.
    notices = [] if task.is_in_last_phase else [f"not shown: {concern}" for concern in mendable]
    if evidence.untested_places and work.phase.edit == "scope":
        places = some(evidence.untested_places)
        notices.append(f"no new test notices a fault at {places}; `git automaton evidence` shows which")
    if mendable and not task.change_approvers:
        mending = f"run `git automaton reopen {task.id}`"
        if work.phase.verdict and any(not proof.shown for proof in evidence.proofs):
            mending = f"name the right tests in the verdict and advance again, or {mending}"
        notices.append(f"what is not shown goes to a person; to mend it first, {mending}")
    return notices

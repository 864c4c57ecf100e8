"""Approvals in two steps: prepare what a person is to see, then sign exactly that."""

from __future__ import annotations

from typing import Any, NamedTuple

from gitflow_agent.git import history
from gitflow_agent.git.diffs import FilePatch, changed_files, compare, patch
from gitflow_agent.ledger.pins import pin
from gitflow_agent.ledger.signers import Signer
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.documents import PlanEntry, decode
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.phase_rules import approval_subject, approvals_needed, approvers, change_reasons
from gitflow_agent.rules.state import Change, Task, phrase
from gitflow_agent.rules.text import one_line, shorten
from gitflow_agent.rules.trust_rules import change_key
from gitflow_agent.tasks.advancing import advance
from gitflow_agent.tasks.artifacts import materialise
from gitflow_agent.tasks.changes import change_between, parse_range
from gitflow_agent.tasks.checks import CheckRunner, run_plainly
from gitflow_agent.tasks.lookup import at_work_tree_of
from gitflow_agent.tasks.weakening import weakened_tests


class Proposal(NamedTuple):
    """Everything here is read from the objects that `fields` name. None of it is escaped yet."""

    heading: str
    facts: dict[str, str]
    reasons: list[str]
    """Why the change itself needs a person."""
    document_name: str
    document: str
    since_last_approval: str | None
    """The document's diff, where a person approved an earlier version."""
    patches: list[FilePatch]
    kind: str
    fields: dict[str, Any]
    subtasks: tuple[PlanEntry, ...] = ()
    """What the signature creates, as the rules have read the plan."""


def propose_task(ledger: Ledger, task: Task, runner: CheckRunner = run_plainly, person: str | None = None) -> Proposal:
    """Hands the work in first, if this clone has some that is not in the ledger yet."""
    state = ledger.state
    state.phase(task)
    is_last = task.position == len(task.phases) - 1
    if not task.submitted and not is_last and not approvals_needed(state, task):
        raise _nothing_to_approve(task)
    is_ours = task.claim is None or task.claim["key"] == ledger.worker.key
    if not task.submitted or (is_ours and ledger.repository.project and not task.questions and not task.parked):
        step, task = task.step, advance(ledger, task, runner)
        if task.step != step:
            raise _nothing_to_approve(task)
    return submitted_proposal(ledger, task, person)


def submitted_proposal(ledger: Ledger, task: Task, person: str | None = None) -> Proposal:
    """What waits for approval in the ledger. Only a `person` who approved a document before gets its diff."""
    state, objects = ledger.state, ledger.repository.objects
    subject = approval_subject(state, task)
    name, blob = task.artifact_name, task.artifacts.get(task.artifact_name)
    person = person or (next(iter(state.policy.people)) if len(state.policy.people) == 1 else None)
    content, earlier = objects.content(blob) if blob else b"", task.last_approved.get(f"{name} {person}")
    change = task.change if subject["change"] else None
    needed, given = approvals_needed(state, task), sorted(approvers(state, task))
    facts = {
        "title": task.title,
        "scope": " and, of those, ".join(", ".join(scope) for scope in state.scopes(task)) or "the whole tree",
        "phases": ", ".join(task.phases),
        "checks passed": "; ".join(task.checks) or "none are set" if change else "",
        "approvals": f"{len(given)} of {needed} so far {', '.join(given)}".strip() if needed > 1 else "",
    }
    return Proposal(
        heading=f"{task.id}: {task.phase}",
        facts={label: value for label, value in facts.items() if value},
        reasons=change_reasons(state, task) if change else [],
        document_name=name,
        document=decode(content, name),
        since_last_approval=_document_diff(objects.content(earlier), content) if earlier and not change else None,
        patches=_patches(ledger, change) if change else [],
        kind="approve",
        fields=subject,
        subtasks=tuple(state.record(f"plan/{task.id}")["entries"]) if state.phase(task).subtasks else (),
    )


def propose_range(ledger: Ledger, text: str) -> Proposal:
    repository = ledger.repository
    old, new = parse_range(ledger, text)
    base = repository.ask("merge-base", old, new) or old
    change = change_between(repository, base, repository.tree(new))
    return _change_proposal(ledger, change, history.subject(repository, new), f"`{text}` changes nothing")


def propose_staged(ledger: Ledger) -> Proposal:
    repository = ledger.repository
    change = change_between(repository, repository.commit("HEAD"), repository.run("write-tree"))
    return _change_proposal(ledger, change, "staged changes", "nothing is staged")


def sign(ledger: Ledger, proposal: Proposal, signer: Signer) -> Task | None:
    """The task afterwards, if the proposal was a task's."""
    if proposal.kind == "approve-change":
        change = proposal.fields["change"]
        pin(ledger.repository, change_key(change), change)
    ledger.append(proposal.kind, proposal.fields, signer)
    if "task" not in proposal.fields:
        return None
    task = ledger.state.task(proposal.fields["task"])
    materialise(at_work_tree_of(ledger, task), task)
    return task


def _change_proposal(ledger: Ledger, change: Change | None, title: str, if_empty: str) -> Proposal:
    if change is None:
        raise Refusal("no_change", if_empty, "stage the change for `--staged`, or name a range like main..HEAD")
    patches = _patches(ledger, change)
    # Kept on disk now: a sync between showing and signing would drop trees that exist only in memory.
    ledger.repository.objects.flush()
    weakened = weakened_tests(ledger.repository, ledger.policy, [each.change for each in patches])
    title = shorten(one_line(title), 200).strip() or "untitled"
    fields = {"title": title, "change": change}
    return Proposal(
        f"a change: {title}",
        {"on top of": change["commit"][:12]},
        weakened,
        "",
        "",
        None,
        patches,
        "approve-change",
        fields,
    )


def _patches(ledger: Ledger, change: Change) -> list[FilePatch]:
    repository = ledger.repository
    return [patch(repository, each) for each in changed_files(repository, change["base"], change["result"])]


def _document_diff(old: bytes, new: bytes) -> str:
    return compare(*(decode(side, "the document").encode() for side in (old, new)))[2]


def _nothing_to_approve(task: Task) -> Refusal:
    return Refusal(
        "nothing_to_approve", f"{task.id} is {phrase(task)}, and needs no approval now", "run `git automaton status`"
    )

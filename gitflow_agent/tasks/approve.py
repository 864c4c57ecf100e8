"""Approvals in two steps: prepare what a person is to see, then sign exactly that."""

from gitflow_agent.changes.backers import awaited_for_task
from gitflow_agent.changes.judged import has_judged_change, not_here, require_judged_change
from gitflow_agent.changes.measure import branch_head
from gitflow_agent.checkouts.site import Site
from gitflow_agent.git.diffs import FileChange, changed_files, compare
from gitflow_agent.guard.derive import naming_protected, permit_for
from gitflow_agent.ledger.draft import Draft
from gitflow_agent.ledger.pins import pin
from gitflow_agent.ledger.signers import Signer
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.documents import decode
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.globs import within
from gitflow_agent.rules.growth_rules import approvals_to_widen, widening_subject
from gitflow_agent.rules.lapses import record_signers
from gitflow_agent.rules.phase_rules import approval_subject, approvals_needed, approvers, change_reasons
from gitflow_agent.rules.state import Change, Task, change_key, phrase
from gitflow_agent.rules.text import some
from gitflow_agent.rules.workflows import COMPLETE
from gitflow_agent.tasks.advance import advance
from gitflow_agent.tasks.approval_request import ApprovalRequest, novelty_of, patches_of, summaries_of_generated
from gitflow_agent.tasks.artifacts import materialise, take_text_for_spec
from gitflow_agent.tasks.blanks import spec_of
from gitflow_agent.tasks.change_requests import change_request
from gitflow_agent.tasks.documents import notes_of_plan, require_understood
from gitflow_agent.tasks.lookup import at_work_tree_of
from gitflow_agent.tasks.showing import showing_of_task
from gitflow_agent.tasks.signed_commands import adopt_commands, what_signing_does


def request_for_task(
    ledger: Ledger, task: Task, site: Site | None = None, person: str | None = None
) -> ApprovalRequest:
    """Hands the work in first, if this clone has some that is not in the ledger yet."""
    state = ledger.state
    if task.is_finished and (request := _request_if_revised(ledger, task, site, person)):
        return request
    if task.phase == COMPLETE and state.policy.code_owners:
        require_judged_change(ledger, task)
    if task.change and (reasons := [each.reason for each in awaited_for_task(ledger, task)]):
        require_judged_change(ledger, task)
        return change_request(
            ledger, task.change, task.approved_title, task.clues.get("head"), [task.id], reasons, task.onto
        )
    state.phase(task)
    if task.widening:
        return _widening_request(ledger, task)
    if not task.submitted and not task.is_in_last_phase and not approvals_needed(state, task):
        raise _nothing_to_approve(task)
    is_ours = task.claim is None or task.claim["key"] == ledger.worker.key
    if not task.submitted or (is_ours and ledger.repository.project and not task.questions and not task.parked):
        step = task.step
        if not task.submitted and ledger.repository.project:
            take_text_for_spec(at_work_tree_of(ledger, task), task)
        task = advance(ledger, task, site)
        if task.step != step:
            raise _nothing_to_approve(task)
    if not state.is_planning(task) or state.phase(task).reproduces:
        require_judged_change(ledger, task)
    require_understood(ledger, task)
    return submitted_request(ledger, task, person)


def _request_if_revised(ledger: Ledger, task: Task, site: Site | None, person: str | None) -> ApprovalRequest | None:
    from gitflow_agent.tasks.revising import revised_head, revision_request

    head = revised_head(ledger, task)
    # In a phase that may still edit, the work that is here is simply handed in again.
    is_at_work = task.submitted and ledger.state.phase(task).edit != "nothing" and head == branch_head(ledger, task)
    return revision_request(ledger, task, head, site or Site(), person) if head and not is_at_work else None


def submitted_request(ledger: Ledger, task: Task, person: str | None = None) -> ApprovalRequest:
    """What waits for approval in the ledger. Only a `person` who approved a document before gets its diff."""
    if task.widening:
        return _widening_request(ledger, task)
    state = ledger.state
    objects = ledger.repository.objects
    subject = approval_subject(state, task)
    name = task.artifact_name
    blob = task.artifacts.get(task.artifact_name)
    person = person or (next(iter(state.policy.people)) if len(state.policy.people) == 1 else None)
    content = objects.content(blob) if blob else b""
    earlier = task.last_approved.get(f"{name} {person}")
    change = task.change if subject["change"] else None
    if change and not has_judged_change(ledger, task):
        raise not_here(ledger, task)
    needed = approvals_needed(state, task)
    given = sorted(approvers(state, task))
    facts = {
        "title": task.title,
        "scope": " and, of those, ".join(", ".join(scope) for scope in state.scopes(task)) or "the whole tree",
        "workflow": f"{task.workflow}: {', '.join(task.phases)}",
        "work so far": _work_so_far(ledger, task) if task.position == 0 and not change else "",
        "criteria": _criteria(decode(content, name)) if blob and task.position == 0 and state.is_planning(task) else "",
        "lands on": state.target(task) or "" if change or state.policy.guarded else "",
        "built on": ", ".join(each for each in task.stacked_on if not state.task(each).closed),
        "checks passed": "; ".join(task.checks) if change else "",
        "checks": "none are set, so nothing has tested this" if change and not task.checks else "",
        "approvals": f"{len(given)} of {needed} so far {', '.join(given)}".strip() if needed > 1 else "",
        "second person": "" if change else _about_own_spec(ledger),
    }
    patches = patches_of(ledger, change) if change else []
    request = ApprovalRequest(
        heading=f"{task.id}: {task.phase}",
        facts={label: value for label, value in facts.items() if value},
        reasons=change_reasons(state, task) if change else [],
        document_name=name,
        document=decode(content, name),
        since_last_approval=_document_diff(objects.content(earlier), content) if earlier and not change else None,
        patches=patches,
        summaries=summaries_of_generated(ledger, patches) if change else {},
        kind="approve",
        fields=subject,
        subtasks=tuple(state.record(f"plan/{task.id}")["entries"]) if state.phase(task).subtasks else (),
        left_out=notes_of_plan(content, state.phase(task)),
        showing=showing_of_task(ledger, task) if change else None,
        novelty=novelty_of(ledger, change, task.clues.get("head"), task.onto) if change and not task.parent else None,
        about_commands=what_signing_does(state.policy, person) if "proposed" in subject else "",
    )
    return _with_failing_tests(ledger, task, request) if state.phase(task).reproduces else request


def _about_own_spec(ledger: Ledger) -> str:
    if not ledger.policy.second_person:
        return ""
    return "if a clone of yours does the work, somebody else will have to approve the change"


def _with_failing_tests(ledger: Ledger, task: Task, request: ApprovalRequest) -> ApprovalRequest:
    if task.change and not has_judged_change(ledger, task):
        raise not_here(ledger, task)
    replaced = task.reproduction["replaces"] if task.reproduction else []
    patches = patches_of(ledger, task.change) if task.change else []
    _require_true_record(ledger, task, [each.change for each in patches])
    # Every one is named, since each may then fail or go with no further word.
    old_tests = {"old tests that no longer hold": some(replaced, len(replaced))} if replaced else {}
    return request._replace(
        facts=request.facts | old_tests,
        document_name="The bug",
        document=spec_of(ledger, task),
        patches=[each for each in patches if _is_part_of_reproduction(ledger, task, each.change)],
    )


def _require_true_record(ledger: Ledger, task: Task, changes: list[FileChange]) -> None:
    """The person reads the patches and signs digests, which a worker has made."""
    from gitflow_agent.evidence.signed_parts import signed_parts

    record = task.reproduction
    assert record
    own = [change for change in changes if change.path in record["files"]]
    blobs = {change.path: change.new[1].hex() for change in own if change.new}
    if blobs != record["files"] or signed_parts(ledger.repository, own, record["tests"]) != record["parts"]:
        message = f"what was handed in for {task.id} does not describe its tests"
        hint = f"run `git automaton reopen {task.id}`, then `git automaton approve {task.id}`"
        raise Refusal("false_evidence", message, hint)


def _is_part_of_reproduction(ledger: Ledger, task: Task, change: FileChange) -> bool:
    """A file is shown only if the fix is held to it, or if it is a test that is gone."""
    if not task.reproduction or not ledger.state.phase(task).reproduces:
        return False
    if change.new:
        return change.path in task.reproduction["files"]
    return within(permit_for(ledger.state, task).scopes or [], change.path)


def _work_so_far(ledger: Ledger, task: Task) -> str:
    """From a spike or an earlier round. The evidence and the reviews will cover it like any other."""
    change = task.change
    if change is None or not has_judged_change(ledger, task):
        return ""
    files = changed_files(ledger.repository, change["base"], change["result"])
    return some([each.path for each in files if not _is_part_of_reproduction(ledger, task, each)])


def _widening_request(ledger: Ledger, task: Task) -> ApprovalRequest:
    assert task.widening
    needed = approvals_to_widen(ledger.state, task)
    given = ", ".join(each["person"] for each in task.widening["approvals"])
    added = task.widening["scope"]
    protected = naming_protected(ledger.policy, added)
    facts = {
        "title": task.approved_title,
        "may change": ", ".join(task.scope) or "the whole tree",
        "asks to change too": ", ".join(added),
        "approvals": f"{len(task.widening['approvals'])} of {needed} so far {given}".strip() if needed > 1 else "",
    }
    return ApprovalRequest(
        heading=f"{task.id}: a wider scope",
        facts=facts,
        reasons=[f"it names protected paths, whose change you will not be shown: {some(protected, 50)}"]
        if protected
        else [],
        document_name="Its reason",
        document=task.widening["reason"],
        since_last_approval=None,
        patches=[],
        kind="approve-widening",
        fields=widening_subject(task),
    )


def _criteria(spec: str) -> str:
    """One that was not understood would never be asked for, so the person sees which were."""
    from gitflow_agent.rules.reading.specs import read_spec

    criteria = read_spec(spec).criteria
    if not criteria:
        return "none understood, so you will have to approve the change too"
    listed = [str(each.number) if each.kind == "new" else f"{each.number} ({each.kind})" for each in criteria]
    return f"{len(criteria)} understood: {', '.join(listed)}"


def sign(ledger: Ledger, request: ApprovalRequest, signer: Signer) -> Task | None:
    """The task afterwards, if the request was a task's."""
    drafts = [Draft(request.kind, request.fields, signer)]
    if request.kind == "approve-change":
        change = request.fields["change"]
        pin(ledger.repository, change_key(change, request.onto), change)
        drafts = [*_withdrawal_of_lapsed(ledger, change, request.onto, signer), *drafts]
    ledger.append_all(drafts)
    if "task" not in request.fields:
        return None
    task = ledger.state.task(request.fields["task"])
    if request.kind == "approve-revision":
        from gitflow_agent.tasks.revising import catch_up

        pin(ledger.repository, f"task/{task.id}", request.fields["change"])
        catch_up(ledger, task)
    if "proposed" in request.fields:
        adopt_commands(ledger, task, signer)
    materialise(at_work_tree_of(ledger, task), task)
    return task


def _withdrawal_of_lapsed(ledger: Ledger, change: Change, onto: str, signer: Signer) -> list[Draft]:
    """The fold takes one approval from each person, so one made with a key that is gone has to make way."""
    key = change_key(change, onto)
    policy = ledger.policy
    record = ledger.state.approved_change(key)
    person = policy.person(signer.key)
    if not record or record["landing"] or person not in record["people"] or person in record_signers(policy, record):
        return []
    fields = {"key": key.partition("/")[2], "reason": "it was approved with a key that is no longer trusted"}
    return [Draft("withdraw-change", fields, signer)]


def _document_diff(old: bytes, new: bytes) -> str:
    return compare(*(decode(side, "the document").encode() for side in (old, new)))[2]


def _nothing_to_approve(task: Task) -> Refusal:
    message = f"{task.id} is {phrase(task)}, and needs no approval now"
    return Refusal("nothing_to_approve", message, f"run `git automaton show {task.id}`")

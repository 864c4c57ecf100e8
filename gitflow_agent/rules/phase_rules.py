"""Moving through phases: the rules that no worker can talk its way round."""

from __future__ import annotations

from contextlib import suppress

from gitflow_agent.rules.authorship import keep_authorship
from gitflow_agent.rules.backing import Shortfall, is_asked, read_owned, recorded_shortfalls, terms_of_task, way_to_sign
from gitflow_agent.rules.documents import decode, parse_plan, parse_verdict
from gitflow_agent.rules.errors import EXIT_WAITING, Overtaken, Refusal, WorkFault, did_you_mean
from gitflow_agent.rules.events import Event
from gitflow_agent.rules.evidence_rules import keep_evidence
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.lapses import distrusted_keys
from gitflow_agent.rules.makers import note_maker
from gitflow_agent.rules.proposed_commands import checks_in, keep_proposal, mark_as_signed, proposal_for
from gitflow_agent.rules.pulls import withdraw_reviews_of_task
from gitflow_agent.rules.state import (
    WIDER_SCOPE,
    Approval,
    Change,
    Clues,
    Passage,
    Reproduction,
    State,
    Task,
    WitnessedReview,
    ending_of_spike,
    phrase,
    subtask_command,
)
from gitflow_agent.rules.subtasks import create_subtasks
from gitflow_agent.rules.task_rules import add_feedback, enter, open_task, remark
from gitflow_agent.rules.text import some
from gitflow_agent.rules.workflows import COMPLETE, LANDED, Phase

_BY_POLICY = "the policy asks for it"


def submit(state: State, event: Event) -> None:
    """Hands in the phase's work for approval."""
    task = _record_work(state, event)
    if not approvals_needed(state, task):
        raise Refusal("no_approval_needed", f"{task.phase} needs no approval", f"run `git automaton advance {task.id}`")
    task.submitted = True


def advance(state: State, event: Event) -> None:
    """Hands in the phase's work and moves on, where no approval is needed."""
    task = _record_work(state, event)
    if approvals_needed(state, task):
        message = f"{task.id} needs a person's approval to leave {task.phase}"
        raise Refusal("approval_needed", message, f"a person runs `git automaton approve {task.id}`", EXIT_WAITING)
    _leave_phase(state, task, event)


def approve(state: State, event: Event, review: WitnessedReview | None = None) -> None:
    task = task_at_step(state, event)
    if not task.submitted:
        message = f"{task.id} has nothing to approve in {task.phase}"
        raise Refusal("not_submitted", message, f"run `git automaton advance {task.id}`")
    subject = approval_subject(state, task)
    is_for_another = state.policy.format > 1 and event.fields.line("onto", "") != task.onto
    if is_for_another or any(event.fields.values.get(name) != value for name, value in subject.items()):
        raise changed_since_shown(task)
    add_approval(state, task, event, review)


def changed_since_shown(task: Task) -> Overtaken:
    hint = f"run `git automaton approve {task.id}` to see what it is now"
    return Overtaken("overtaken", f"{task.id} changed after it was shown", hint)


def add_approval(state: State, task: Task, event: Event, review: WitnessedReview | None = None) -> None:
    """Of what the task has handed in. With enough of them it moves on."""
    subject = approval_subject(state, task)
    key = review["key"] if review else event.signer
    person = state.policy.person(key) or ""
    if person in approvers(state, task) and not only_lacks_an_event(state, task):
        message = f"{person} has approved this already"
        hint = f"another approver runs `git automaton approve {task.id}`"
        if awaited := awaited_people(state, task):
            hint = way_to_sign(awaited, f"git automaton approve {task.id}")
        raise Refusal("already_approved", message, hint)
    blob = task.artifacts.get(task.artifact_name)
    change = task.change if subject["change"] else None
    approval = Approval(
        phase=task.phase,
        person=person,
        key=key,
        event=event.id,
        time=event.time,
        title=task.title,
        blob=blob,
        change=change,
    )
    if review:
        approval["review"] = review
    task.approvals.append(approval)
    task.signed_title = ""
    if blob:
        task.last_approved[f"{task.artifact_name} {person}"] = blob
    if len(approvers(state, task)) >= approvals_needed(state, task):
        # The approval of a revision may leave them out, and its signer has then not seen them.
        if "proposed" in subject and event.fields.values.get("proposed") == subject["proposed"]:
            mark_as_signed(state, task, key)
        _leave_phase(state, task, event)


def only_lacks_an_event(state: State, task: Task) -> bool:
    """A change of teams can make those enough who have signed already, and there may be nobody else to ask."""
    return state.policy.format > 1 and len(approvers(state, task)) >= approvals_needed(state, task)


def reject(state: State, event: Event) -> None:
    """Names no step, so it also undoes an approval that won a race against it."""
    task = open_task(state, event)
    position = min(task.position, _position_of(task, event.fields.line("to")))
    add_feedback(task, remark(state, event, event.fields.text("reason")))
    withdraw_reviews_of_task(state, task)
    go_back(state, task, position, event)


def reopen(state: State, event: Event) -> None:
    task = task_at_step(state, event)
    position = _position_of(task, event.fields.line("to"))
    if position > task.position or (position == task.position and not task.submitted):
        message = f"{task.id} is {phrase(task)}, and reopening only goes back"
        raise Refusal("not_earlier", message, f"to go on, run `git automaton advance {task.id}`")
    go_back(state, task, position, event)


def land(state: State, event: Event) -> None:
    task = task_at_step(state, event)
    if task.phase != COMPLETE:
        message = f"{task.id} is {phrase(task)}, and only a complete task lands"
        raise Refusal("not_complete", message, f"run `git automaton advance {task.id}`")
    keep_terms_of_landing(state, task)
    task.landing = event.fields.commit("commit")
    enter(state, task, LANDED, event)
    if task.parent:
        # A subtask's own change needs no approval, so whatever would have called for one passes up.
        parent = state.task(task.parent)
        parent.adopted = (
            parent.adopted or task.adopted or not (task.intent_signed or task.change_approvers or task.mandate)
        )
        state.save(parent)


def keep_terms_of_landing(state: State, task: Task) -> None:
    """The gate may see a landing under a later policy, so what the present one asks for is kept on the task."""
    if state.policy.approve_every_change and _BY_POLICY not in task.concerns and not task.change_approvers:
        task.concerns.append(_BY_POLICY)
    task.distrusted = distrusted_keys(state, task)
    task.terms = terms_of_task(state, task)


def approval_subject(state: State, task: Task) -> dict[str, object]:
    """Everything that an approval of the current step signs."""
    as_spec = {"text": task.text, "reproduction": task.reproduction} if task.reproduction and task.position == 0 else {}
    proposed = None if task.parent else proposal_for(state, task)
    return {
        "task": task.id,
        "title": task.title,
        "phase": task.phase,
        "step": task.step,
        "blob": task.artifacts.get(task.artifact_name),
        "scope": task.scope,
        "phases": task.phases,
        "change": task.change if not state.is_planning(task) else None,
        **({"onto": task.onto} if task.onto else {}),
        **as_spec,
        **({"proposed": proposed} if proposed else {}),
    }


def approvers(state: State, task: Task) -> set[str]:
    """Who has approved the current step and is still trusted."""
    people = state.policy.people
    return {given["person"] for given in task.approvals if given["phase"] == task.phase and given["person"] in people}


def approvals_needed(state: State, task: Task) -> int:
    """How many people must sign for the task to leave its phase, given the work recorded on it."""
    phase = state.phase(task)
    policy = state.policy
    if phase.verdict and task.verdict == "fail":
        return 0
    # A stricter policy reaches tasks that exist already; a laxer one does not.
    current = [each.approvals for each in policy.workflows.get(task.workflow, []) if each.name == phase.name]
    needed = max([phase.approvals, *current])
    if task.mandate and (task.parent or state.is_planning(task)):
        needed = 0
    is_last = task.position == len(task.phases) - 1
    if (
        is_last
        and change_reasons(state, task)
        and (task.submitted or len(task.change_approvers) < policy.change_approvals)
    ):
        needed = max(needed, policy.change_approvals)
    if awaited_people(state, task):
        needed = max(needed, len(approvers(state, task)) + 1)
    return needed


def awaited_people(state: State, task: Task) -> list[Shortfall]:
    """Whom `second_person` and `code_owners` still ask for, before the task can leave its last phase."""
    if not is_asked(state.policy):
        return []
    return recorded_shortfalls(state, task, lambda: _reasons_in_the_work(state, task))


def change_reasons(state: State, task: Task) -> list[str]:
    """Why a person must sign the change itself. A subtask's change is judged as part of its parent's."""
    if task.parent:
        return []
    return _reasons_in_the_work(state, task) + [each.reason for each in awaited_people(state, task)]


def _reasons_in_the_work(state: State, task: Task) -> list[str]:
    has_spec = any(phase.artifact or phase.approvals for phase in state.phases(task)[: state.work_position(task)])
    unsigned = "no person approved its spec" if has_spec else "it has no spec, so only the change itself can be signed"
    rules = {
        unsigned: not task.intent_signed,
        "a loop made it": task.mandate is not None,
        "it holds work that no approved spec covers": task.adopted,
        _BY_POLICY: state.policy.approve_every_change,
        "it is no longer the change that a person approved": not task.change_approvers
        and any(given["change"] for given in task.approvals),
    }
    return [reason for reason, applies in rules.items() if applies] + task.concerns


def check_may_hand_in(state: State, task: Task) -> None:
    """Refuses while people or other tasks keep the task in its phase."""
    if task.parked:
        message = f"{task.id} is parked: {task.parked['text']}"
        raise Overtaken("parked", message, f"a person runs `git automaton resume {task.id}`", EXIT_WAITING)
    if task.questions:
        message = f"{task.id} waits for an answer: {task.questions[0]['text']}"
        hint = f'a person runs `git automaton answer {task.id} "TEXT"`'
        raise Overtaken("answer_needed", message, hint, EXIT_WAITING)
    if task.widening:
        message = f"{task.id} waits for the approval of a wider scope: {some(task.widening['scope'])}"
        raise Overtaken("approval_needed", message, f"a person runs `git automaton approve {task.id}`", EXIT_WAITING)
    if state.is_spike(task):
        raise Refusal(
            "spike", f"{task.id} is a spike, which is never handed in or landed", ending_of_spike(state, task)
        )
    if state.is_planning(task):
        return
    if blocker := state.blocker(task):
        raise blocker
    if children := state.open_children(task):
        message = f"{task.id} has subtasks that have not landed: {some(children)}"
        raise Overtaken("open_subtasks", message, f"run `{subtask_command(state, task)}`")


def read_change(fields: Fields) -> Change | None:
    if "change" not in fields:
        return None
    table = fields.table("change")
    change = Change(base=table.tree("base"), result=table.tree("result"), commit=table.commit("commit"))
    if change["base"] == change["result"]:
        raise fields.wrong("change", "is empty")
    return change


def read_clues(fields: Fields) -> Clues:
    """Release 0.1.0 ignores this field, so a malformed one is passed over and voids nothing."""
    clues = Clues()
    with suppress(Refusal):
        table = fields.table("clues")
        clues["tally"] = table.integer("tally")
        if "tasks" in table:
            clues["tasks"] = table.tasks("tasks")
        if "head" in table:
            clues["head"] = table.commit("head")
    return clues


def record_work(state: State, task: Task, fields: Fields, document: bytes | None, worker: str) -> None:
    """Checks what `worker` hands in and puts it on the task, replacing anything handed in before in this step."""
    phase = state.phase(task)
    check_may_hand_in(state, task)
    if phase.artifact:
        _record_artifact(state, task, phase, fields, document)
    task.change = read_change(fields)
    note_maker(task, worker)
    task.clues = read_clues(fields)
    task.owned = read_owned(fields)
    if task.change is None and not state.is_planning(task):
        raise WorkFault("no_change", f"{task.id} has no committed change", "commit the work on the task's branch")
    required = [] if phase.verdict and task.verdict == "fail" else checks_in(state, task, phase)
    if fields.lines("checks") != required:
        message = f"the checks that were run are not those that the policy asks for in {phase.name}"
        raise WorkFault("checks_missing", message, f"run `git automaton advance {task.id}` again", mending="")
    # The fold sees no trees, and takes the worker's word for the folders. Landing and CI find out for themselves.
    of_folders = fields.lines("folder_checks") if state.policy.folder_checks else []
    task.checks = required + of_folders or task.checks
    task.concerns = fields.lines("concerns")
    task.submitted = task.work_unrecorded = False
    task.approvals = [given for given in task.approvals if given["phase"] != phase.name]


def _record_work(state: State, event: Event) -> Task:
    task = task_at_step(state, event)
    claimant = task.claim["key"] if task.claim else event.signer
    if event.fields.line("claim", "") != task.claim_id or claimant != event.signer:
        message = f"{task.id} is claimed by {task.claim['name']}" if task.claim else f"the claim on {task.id} has ended"
        raise Overtaken("claimed", message, f"run `git automaton claim {task.id} --take` to take it over")
    record_work(state, task, event.fields, event.document, event.signer)
    if state.phase(task).reproduces:
        task.reproduction = _read_reproduction(event.fields.table("reproduction"))
    keep_proposal(state, task, event.fields)
    keep_evidence(state, task, event.fields)
    keep_authorship(state, task, event.fields)
    return task


def _read_reproduction(table: Fields) -> Reproduction:
    if not table.lines("tests"):
        raise table.wrong("tests", "must name a test that fails")
    passages = [
        Passage(
            path=each.line("path"),
            lines=each.integer("lines", least=1),
            first=each.line("first"),
            whole=each.line("whole"),
            is_old=each.flag("is_old"),
        )
        for each in table.tables("passages")
    ]
    blobs = table.table("files")
    files = {path: blobs.object_id(path) for path in blobs.values}
    return Reproduction(
        tests=table.lines("tests"),
        replaces=table.lines("replaces"),
        passages=passages,
        files=files,
        parts=table.lines("parts"),
    )


def _record_artifact(state: State, task: Task, phase: Phase, fields: Fields, document: bytes | None) -> None:
    text = decode(document or b"", phase.artifact)
    if not text.strip():
        raise WorkFault(
            "artifact_missing",
            f"{task.artifact} is empty",
            "write it, then run `git automaton advance`",
            mending="write it",
        )
    if phase.verdict:
        task.verdict = parse_verdict(text, phase.artifact)
    if phase.subtasks:
        state.put(f"plan/{task.id}", {"entries": parse_plan(text, phase.artifact)})
    task.artifacts[phase.artifact] = fields.object_id("blob")


def task_at_step(state: State, event: Event) -> Task:
    task = open_task(state, event)
    if event.fields.line("step") != task.step:
        message = f"{task.id} had moved on: it is {phrase(task)}"
        raise Overtaken("overtaken", message, f"run `git automaton show {task.id}`")
    return task


def _leave_phase(state: State, task: Task, event: Event) -> None:
    phase = state.phase(task)
    if phase.verdict and task.verdict == "fail":
        add_feedback(task, {**remark(state, event, f"The verdict was fail. See {task.artifact}"), "kind": "verdict"})
        go_back(state, task, state.work_position(task), event)
        return
    # A subtask may have been added while the work waited for approval.
    if not state.is_planning(task) and state.open_children(task):
        check_may_hand_in(state, task)
    if phase.subtasks:
        create_subtasks(state, task, event)
    if task.position <= state.work_position(task):
        task.feedback = [each for each in task.feedback if each["kind"] in ("ask", "answer")]
    enter(state, task, [*task.phases, COMPLETE][task.position + 1], event)


def go_back(state: State, task: Task, position: int, event: Event) -> None:
    void_from(state, task, position)
    keep_work_so_far(state, task, event.fields, is_back_to_planning=position < state.work_position(task))
    enter(state, task, task.phases[position], event)


def void_from(state: State, task: Task, position: int) -> None:
    """What was signed or decided in that phase and the later ones. The first phase signs the whole scope."""
    voided = task.phases[position:]
    task.approvals = [given for given in task.approvals if given["phase"] not in voided and _outlasts(given, position)]
    if any(phase.verdict for phase in state.phases(task)[position:]):
        task.verdict = None
    task.concerns = []
    task.widening = None


def _outlasts(given: Approval, position: int) -> bool:
    return position > 0 or not given["phase"].startswith(WIDER_SCOPE)


def keep_work_so_far(state: State, task: Task, fields: Fields, is_back_to_planning: bool) -> None:
    """It stays on the branch, and phases that may change nothing are measured against it."""
    if task.phase != COMPLETE and state.phase(task).edit != "nothing":
        if change := read_change(fields):
            task.change = change
            task.clues = Clues()
        task.work_unrecorded = not fields.flag("measured") and is_back_to_planning


def _position_of(task: Task, phase: str) -> int:
    if phase not in task.phases:
        raise Refusal("unknown_phase", f"{task.id} has no phase `{phase}`", did_you_mean(phase, task.phases))
    return task.phases.index(phase)

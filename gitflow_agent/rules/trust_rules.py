"""The policy's own events, and what people sign outside any task."""

from __future__ import annotations

from hashlib import sha256

from gitflow_agent.rules.backing import terms_of_record
from gitflow_agent.rules.errors import Overtaken, Refusal
from gitflow_agent.rules.events import Event
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.lapses import is_exempt
from gitflow_agent.rules.makers import note_clone
from gitflow_agent.rules.phase_rules import keep_terms_of_landing, read_change, read_clues
from gitflow_agent.rules.policy import ADMIN, APPROVER, Policy, parse_policy, read_policy
from gitflow_agent.rules.pulls import WITNESSED_SINCE, spend_reviews
from gitflow_agent.rules.state import ApprovedChange, Change, State, Task, change_key
from gitflow_agent.rules.targets import keep_beginnings, read_target, read_tips
from gitflow_agent.rules.task_rules import enter
from gitflow_agent.rules.workflows import COMPLETE, LANDED

MANUAL_LIMIT_SECONDS = 30 * 24 * 3600


def initialise(state: State, event: Event) -> None:
    values = read_policy(event.document or b"")
    policy = parse_policy(values)
    if not policy.allows(event.signer, ADMIN):
        raise Refusal("not_authorised", "the first event must be signed by an admin of its own policy")
    note_clone(state, policy, event)
    state.put("ledger", {"root": event.id, "since": event.fields.commit("since"), "restored": None})
    state.put("policy", {"event": event.id, "blob": event.fields.object_id("blob"), "values": values})
    keep_beginnings(state, policy, event.fields)


def set_policy(state: State, event: Event) -> None:
    if event.fields.line("previous") != state.policy_event:
        message = "the policy changed while this version was being made"
        raise Overtaken("overtaken", message, "run `git automaton policy show`, then make the change again")
    values = read_policy(event.document or b"")
    if values["format"] < state.policy.format:
        raise Refusal("bad_policy", "the format cannot be lowered", f"keep `format = {state.policy.format}`")
    if values.get("witnesses") and not state.policy.witnesses:
        state.put(WITNESSED_SINCE, {"time": event.time})
    state.put("policy", {"event": event.id, "blob": event.fields.object_id("blob"), "values": values})
    keep_beginnings(state, parse_policy(values), event.fields)


def restore(state: State, event: Event) -> None:
    """An admin's word that the history before this merge is the right one, whatever trailers up to `trunk` say."""
    about = state.record("ledger")
    trunk = event.fields.commit("trunk")
    others = read_tips(event.fields, "branches").values() if state.policy.format > 1 else ()
    state.put("ledger", {**about, "restored": [*state.restored, trunk, *others]})


def manual(state: State, event: Event) -> None:
    """Lets one clone commit without a task. Ending that early needs no approver."""
    worker = event.fields.line("worker")
    until = event.fields.integer("until")
    if not state.policy.allows(event.signer, APPROVER) and (until or worker != event.signer):
        raise Refusal("not_authorised", "only an approver may allow work by hand", "give an approver's `--key`")
    if until > event.time + MANUAL_LIMIT_SECONDS:
        raise Refusal("too_long", "work by hand can be allowed for 30 days at most", "give a shorter `--for`")
    state.put(manual_key(worker), {"worker": worker, "until": until, "by": state.policy.person(event.signer)})


def approve_change(state: State, event: Event) -> None:
    change = read_change(event.fields)
    if change is None:
        raise event.fields.wrong("change", "is missing")
    person = state.policy.person(event.signer) or ""
    onto = read_target(state, event.fields)
    key = change_key(change, onto)
    record = waiting_record(state, key, change, event)
    if person in record["people"]:
        raise Refusal("already_approved", f"{person} has approved this change already", "commit or push it")
    if onto:
        record["onto"] = onto
    record["people"].append(person)
    record["keys"][person] = event.signer
    record["clues"] |= read_clues(event.fields)
    record["event"] = CommitId(event.id)
    state.put(key, record)


def waiting_record(state: State, key: str, change: Change, event: Event) -> ApprovedChange:
    """The one that collects the change's approvals. After a landing they begin anew."""
    record = state.approved_change(key)
    if record and not record["landing"]:
        return record
    title = event.fields.line("title")
    return ApprovedChange(
        change=change, title=title, people=[], landing=None, ended=0, keys={}, clues={}, event=CommitId(event.id)
    )


def withdraw_change(state: State, event: Event) -> None:
    key = f"change/{event.fields.line('key')}"
    record = state.approved_change(key)
    event.fields.text("reason")
    if record is None or record["landing"] or not (record["people"] or "exemption" in record):
        hint = "give the range as it was approved; a change that has landed is undone by a revert"
        raise Refusal("nothing_to_reject", "no approval of that change is waiting to land", hint)
    spend_reviews(state, record)
    record["people"] = []
    state.put(key, record)


def is_approved(policy: Policy, record: ApprovedChange) -> bool:
    """Until a change has landed, only people who are still trusted count: a key may have been stolen."""
    if is_exempt(policy, record):
        return True
    return bool(record["landing"]) or len(policy.people.keys() & record["people"]) >= policy.change_approvals


def land_change(state: State, event: Event) -> None:
    key = f"change/{event.fields.line('key')}"
    record = state.approved_change(key)
    if record is None or record["landing"] or record["event"] != event.fields.line("approval"):
        raise Overtaken("overtaken", "that change is not waiting to land")
    if not is_approved(state.policy, record):
        raise Refusal("approval_needed", "too few people have approved that change")
    distrusted = [each for each in record["keys"].values() if state.policy.person(each) is None]
    landing = {"landing": event.fields.commit("commit"), "ended": event.time, "distrusted": distrusted}
    state.put(key, {**record, **landing, "terms": terms_of_record(state, record)})
    if "finishes" in record:
        _finish(state, state.task(record["finishes"]), key, event)


def _finish(state: State, task: Task, key: str, event: Event) -> None:
    """The task keeps no change that was not complete, since the gate takes that of a landed task for one that was."""
    if task.closed or state.open_children(task):
        return
    if task.phase == COMPLETE:
        keep_terms_of_landing(state, task)
    else:
        task.change = None
    task.finished_by = key
    task.landing = event.fields.commit("commit")
    task.parked = None
    task.questions = []
    enter(state, task, LANDED, event)


def manual_key(worker: str) -> str:
    return "manual/" + sha256(worker.encode()).hexdigest()[:24]

"""What a witness saw on the forge. It speaks for reviews and for bots, and has no say in the policy."""

from __future__ import annotations

from gitflow_agent.rules.errors import Overtaken, Refusal
from gitflow_agent.rules.events import Event
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.growth_rules import approve_widening
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.phase_rules import approve, go_back, read_change, read_clues
from gitflow_agent.rules.policy import branch_name, witnessed_key
from gitflow_agent.rules.pulls import (
    CLOSED,
    EXEMPTION,
    MERGED,
    OPEN,
    Outlived,
    PullRecord,
    Shown,
    keep_pull,
    pull_key,
    pull_record,
    spend,
    take_back,
)
from gitflow_agent.rules.state import (
    WIDER_SCOPE,
    Approval,
    Change,
    State,
    Task,
    WitnessedExemption,
    WitnessedReview,
    change_key,
)
from gitflow_agent.rules.targets import as_recorded
from gitflow_agent.rules.task_rules import add_feedback, enter, remark
from gitflow_agent.rules.trust_rules import waiting_record
from gitflow_agent.rules.workflows import COMPLETE

_AGAIN = "run `git automaton witness` again"


def witness(state: State, event: Event) -> None:
    """One pull request as it stands. It replaces the last report, so a review that is not named again is taken back."""
    fields = event.fields
    url = fields.line("pull")
    last = pull_record(state, url)
    if fields.line("previous", "") != (last["event"] if last else ""):
        raise Overtaken("overtaken", f"{url} was reported by another job meanwhile", _AGAIN)
    pull = _read_pull(state, event, last)
    if last and pull["state"] == MERGED:
        pull = {**last, "state": MERGED, "event": event.id, "record": "", "shown": None}
        spend(pull, "the change that it approved has landed")
    elif last and last["record"]:
        _take_back(state, last)
    if pull["state"] == OPEN and state.policy.is_guarded(pull["target"]):
        _lend(state, pull, event)
    keep_pull(state, pull, fields.integer("number"))


def witness_approval(state: State, event: Event) -> None:
    """A review of what a task waits for. It has the fields of the approval that it stands for."""
    fields = event.fields
    pull = pull_record(state, fields.line("pull"))
    if pull is None or pull["state"] != OPEN or pull["task"] != fields.task("task"):
        raise Overtaken("overtaken", "no open pull request names that task", _AGAIN)
    review = _read_review(state, event, fields.table("review"), pull["url"], pull["makers"])
    is_of_change = "change" in fields
    if review["id"] in pull["spent"] or (is_of_change and review not in pull["reviews"]):
        raise Overtaken("overtaken", "that review does not count for this", _AGAIN)
    if "proposed" in fields:
        hint = f"a person runs `git automaton approve {pull['task']}`"
        raise Refusal("not_authorised", "a review cannot allow a plan's commands to run", hint)
    if "before" in fields:
        approve_widening(state, event, review)
    else:
        approve(state, event, review)
    if not is_of_change:
        pull["spent"][review["id"]] = f"it approved {fields.line('phase', 'a wider scope')}, and not the code"
    pull["approved"] = list(dict.fromkeys([*pull["approved"], fields.task("task")]))
    state.put(pull_key(pull["url"]), pull)


def witness_dismissal(state: State, event: Event) -> None:
    """Names no step, so it never loses a race. It reaches a landed task too, since any worker can record a landing."""
    task = state.task(event.fields.task("task"))
    pending = task.widening["approvals"] if task.widening else []
    named = event.fields.line("approval")
    given = next((each for each in [*task.approvals, *pending] if each["event"] == named and "review" in each), None)
    if given is None:
        raise Overtaken("overtaken", "that approval is gone already", _AGAIN)
    reason = event.fields.text("reason")
    state.save(task)
    if given in pending:
        pending.remove(given)
        return
    task.approvals.remove(given)
    if task.closed:
        task.concerns.append(reason)
    elif given["phase"] != task.phase:
        _undo(state, task, given, reason, event)


def _undo(state: State, task: Task, given: Approval, reason: str, event: Event) -> None:
    """The task has moved on because of the approval."""
    if given["change"] and task.phase == COMPLETE and given["phase"] == task.phases[-1]:
        enter(state, task, given["phase"], event)
        task.submitted = True
        return
    add_feedback(task, {**remark(state, event, reason), "by": given["person"], "kind": "reject"})
    # The first phase signs the whole scope.
    position = 0 if given["phase"].startswith(WIDER_SCOPE) else task.phases.index(given["phase"])
    go_back(state, task, position, event)


def _read_pull(state: State, event: Event, last: PullRecord | None) -> PullRecord:
    fields = event.fields
    url = fields.line("pull")
    if fields.line("state") not in (OPEN, CLOSED, MERGED):
        raise fields.wrong("state", f"must be {OPEN}, {CLOSED} or {MERGED}")
    task = state.task(fields.task("task")) if "task" in fields else None
    if task and task.parent:
        raise fields.wrong("task", "is a subtask")
    makers = [login.lower() for login in fields.lines("makers")]
    reasons = fields.table("spent")
    spent = {review: reasons.line(review) for review in reasons.values} | (last["spent"] if last else {})
    reported = [_read_review(state, event, each, url, makers) for each in fields.tables("reviews")]
    reviews = [review for review in reported if review["id"] not in spent]
    return PullRecord(
        url=url,
        event=event.id,
        state=fields.line("state"),
        head=fields.commit("head"),
        target=branch_name(fields, "target"),
        change=read_change(fields),
        record="",
        task=task.id if task else None,
        makers=makers,
        reviews=reviews,
        outlived=_outlived(last, read_change(fields)) if last and not reviews else None,
        bot="" if EXEMPTION in spent else fields.line("bot", ""),
        checks=fields.line("checks", ""),
        shown=_read_shown(fields.table("shown")) if "shown" in fields else None,
        has_shown="shown" in fields or bool(last and last["has_shown"]),
        spent=spent,
        # What has landed is final, also if its pull request stays open and goes on.
        approved=last["approved"] if last and last["state"] != MERGED else [],
    )


def _outlived(last: PullRecord, change: Change | None) -> Outlived | None:
    if not last["reviews"] or last["change"] is None:
        return last["outlived"]
    if last["change"] == change:
        return None
    return Outlived(change=last["change"], head=last["head"], target=last["target"], reviews=last["reviews"])


def _read_review(state: State, event: Event, table: Fields, url: str, makers: list[str]) -> WitnessedReview:
    login = table.line("login").lower()
    person = state.policy.person_with_login(login)
    if person is None:
        hint = "an admin runs `git automaton trust add NAME --login LOGIN`"
        raise Refusal("not_authorised", f"the policy lists nobody with the login {login}", hint)
    if login in makers:
        raise Refusal("not_authorised", f"{login} wrote or pushed this work", "another person reviews it")
    return WitnessedReview(pull=url, id=table.line("id"), key=witnessed_key(event.signer, login), person=person)


def _read_shown(table: Fields) -> Shown:
    return Shown(
        subject=table.line("subject"),
        since=table.integer("since"),
        comment=table.line("comment"),
        updated=table.integer("updated"),
    )


def _take_back(state: State, last: PullRecord) -> None:
    """A landing is a worker's word. A witness that has seen it on the branch reports the pull request as merged."""
    if record := state.approved_change(last["record"]):
        take_back(record, last["url"])
        record["landing"] = None
        record["ended"] = 0
        record.pop("distrusted", None)
        record.pop("terms", None)
        record.pop("finishes", None)
        state.put(last["record"], record)


def _lend(state: State, pull: PullRecord, event: Event) -> None:
    """Gives the change the pull request's reviews, or its bot's exemption."""
    policy = state.policy
    change = pull["change"]
    if change is None or not (pull["reviews"] or pull["bot"]):
        return
    onto = as_recorded(policy, pull["target"])
    key = pull["record"] = change_key(change, onto)
    record = waiting_record(state, key, change, event)
    record["event"] = CommitId(event.id)
    record["clues"] |= read_clues(event.fields)
    record["reviews"] = [*record.get("reviews", []), *pull["reviews"]]
    for review in pull["reviews"]:
        if review["person"] not in record["people"]:
            record["people"].append(review["person"])
        elif policy.person(record["keys"][review["person"]]):
            continue
        record["keys"][review["person"]] = review["key"]
    if onto:
        record["onto"] = onto
    if pull["task"]:
        record["finishes"] = pull["task"]
    if pull["bot"]:
        record["exemption"] = _exemption(state, pull, event)
    state.put(key, record)


def _exemption(state: State, pull: PullRecord, event: Event) -> WitnessedExemption:
    name = event.fields.line("exemption")
    listed = next((each for each in state.policy.exemptions if (each.name, each.actor) == (name, pull["bot"])), None)
    if listed is None:
        raise event.fields.wrong("exemption", "is not one that the policy gives this bot")
    return WitnessedExemption(name=name, actor=listed.actor, paths=listed.paths, pull=pull["url"], witness=event.signer)

"""Making, editing, discussing and ending tasks."""

from __future__ import annotations

import json
import re
from hashlib import sha256

from gitflow_agent.rules.errors import Overtaken, Refusal, did_you_mean
from gitflow_agent.rules.events import Event
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.links import keep_link
from gitflow_agent.rules.policy import APPROVER, WORKER
from gitflow_agent.rules.state import USUAL_PRIORITY, Remark, State, Task, phrase, widening_command
from gitflow_agent.rules.targets import check_may_retarget, read_target
from gitflow_agent.rules.workflows import CANCELLED, ENDED, LANDED, Phase

TASK_ID = r"[a-z0-9][a-z0-9-]{0,39}-[0-9a-f]{6}"
DEPTH_LIMIT = 8
_FEEDBACK_KEPT = 6
_QUESTION_LIMIT = 20


def create(state: State, event: Event) -> Task:
    fields = event.fields
    task_id = fields.task("task")
    workflow = fields.line("workflow")
    if not re.fullmatch(TASK_ID, task_id):
        raise fields.wrong("task", "is not a task id")
    if state.record(f"task/{task_id}"):
        raise Refusal("duplicate_task", f"{task_id} exists already", "run the command again for a new id")
    phases = state.policy.workflow(workflow)
    task = Task(
        id=task_id,
        title=fields.line("title"),
        workflow=workflow,
        definition=keep_definition(state, phases),
        phases=chosen_phases(phases, fields.lines("with")),
        created=event.time,
        text=fields.text("text", ""),
        source=fields.line("source", ""),
        onto="" if "parent" in fields else read_target(state, fields),
        scope=read_scope(fields),
        priority=fields.integer("priority", USUAL_PRIORITY),
    )
    keep_link(task, event)
    # Looked up while the task does not exist yet, so that it cannot be its own parent.
    parent = state.task(fields.task("parent")) if "parent" in fields else None
    enter(state, task, _first_phase(fields, task), event)
    if parent:
        _adopt_child(state, parent, task)
    # Only its ancestors wait for a new task, and no sibling waits for those. Skipping the search keeps chains linear.
    others = fields.tasks("after")
    _depend(state, task, others, search=bool(task.parent) and any(state.task(o).parent != task.parent for o in others))
    return task


def edit(state: State, event: Event) -> None:
    fields = event.fields
    task = open_task(state, event)
    if "title" in fields:
        task.signed_title = task.approved_title if task.approvals else task.signed_title
        task.title = fields.line("title")
    is_text_signed = task.planned or (task.reproduction is not None and task.position > 0)
    task.text = _unchanged_text(fields, task) if is_text_signed else fields.text("text", task.text)
    if "text" in fields and task.reproduction:
        task.approvals = []
    keep_link(task, event)
    task.priority = fields.integer("priority", task.priority)
    task.after = [other for other in task.after if other not in fields.tasks("not_after")]
    _depend(state, task, fields.tasks("after"), search=True)
    if "scope" in fields or "with" in fields:
        _edit_signed_parts(state, task, fields)
    if "onto" in fields and state.policy.format > 1:
        _retarget(state, task, fields)


def comment(state: State, event: Event) -> None:
    state.task(event.fields.task("task"))
    event.fields.text("text")


def ask(state: State, event: Event) -> None:
    task = open_task(state, event)
    state.phase(task)
    if len(task.questions) >= _QUESTION_LIMIT:
        message = f"{task.id} has {_QUESTION_LIMIT} open questions already"
        raise Refusal("too_many_questions", message, f'a person runs `git automaton answer {task.id} "TEXT"`')
    task.questions.append(remark(state, event, event.fields.text("text")))


def answer(state: State, event: Event) -> None:
    task = open_task(state, event)
    seen = event.fields.lines("questions")
    answered = [question for question in task.questions if question["id"] in seen]
    if not answered:
        message = f"{task.id} has no open question"
        raise Refusal("no_question", message, f'to add a note, run `git automaton comment {task.id} "TEXT"`')
    task.questions = [question for question in task.questions if question not in answered]
    add_feedback(task, *answered, remark(state, event, event.fields.text("text")))


def cancel(state: State, event: Event) -> None:
    task = open_task(state, event)
    event.fields.text("reason", "")
    if task.planned and not state.policy.allows(event.signer, APPROVER):
        message = f"{task.id} is part of the plan of {task.parent}, so only an approver may drop it"
        raise Refusal("not_authorised", message, f"a person runs `git automaton cancel {task.id}`")
    close(state, task, event)


def close(state: State, task: Task, event: Event) -> None:
    """Cancels the task and whatever is open below it."""
    for child in state.open_children(task):
        close(state, state.task(child), event)
    enter(state, task, CANCELLED, event)


def enter(state: State, task: Task, phase: str, event: Event) -> None:
    """Begins a new step."""
    task.phase = phase
    task.step = event.id
    task.submitted = False
    task.artifact_name = "" if phase in ENDED else state.phase(task).artifact
    task.ended = event.time if phase in ENDED else 0
    if phase in ENDED:
        task.claim = None
        task.widening = None
    state.save(task)


def open_task(state: State, event: Event) -> Task:
    """The task that the event names, ready to be changed. Whatever its holder does renews the claim."""
    task = state.task(event.fields.task("task"))
    if task.closed:
        raise Overtaken("task_ended", f"{task.id} is {task.phase}", 'run `git automaton new "TITLE"` for further work')
    if task.claim and task.claim["key"] == event.signer:
        task.claim["active"] = event.time
    state.save(task)
    return task


def remark(state: State, event: Event, text: str) -> Remark:
    return {"id": event.id, "kind": event.kind, "by": state.policy.person(event.signer) or WORKER, "text": text}


def add_feedback(task: Task, *remarks: Remark) -> None:
    task.feedback = [*task.feedback, *remarks][-_FEEDBACK_KEPT:]


def read_scope(fields: Fields) -> list[str]:
    scope = fields.lines("scope")
    if any(".." in glob.split("/") for glob in scope):
        raise fields.wrong("scope", "must be globs from the repository's root, without `..`")
    return scope


def _first_phase(fields: Fields, task: Task) -> str:
    """Imported work may arrive closed. It has no change, so it explains nothing at the trunk gate."""
    closed = fields.line("closed", "")
    if closed not in ("", LANDED, CANCELLED):
        raise fields.wrong("closed", f"must be {LANDED} or {CANCELLED}")
    return closed or task.phases[0]


def keep_definition(state: State, phases: list[Phase]) -> str:
    stored = [phase.stored() for phase in phases]
    key = f"workflow/{sha256(json.dumps(stored).encode()).hexdigest()[:32]}"
    if state.record(key) is None:
        state.put(key, {"phases": stored})
    return key


def chosen_phases(phases: list[Phase], wanted: list[str]) -> list[str]:
    optional = [phase.name for phase in phases if phase.optional]
    for name in wanted:
        if name not in optional:
            hint = did_you_mean(name, optional) if optional else "choose `--workflow full`, or leave out `--with`"
            raise Refusal("unknown_phase", f"`{name}` is not an optional phase of this workflow", hint)
    return [phase.name for phase in phases if not phase.optional or phase.name in wanted]


def _adopt_child(state: State, parent: Task, child: Task) -> None:
    if not child.closed and parent.position > state.work_position(parent):
        message = f"{parent.id} is {phrase(parent)}, too late for a subtask"
        raise Overtaken("task_ended", message, "make a task of its own, without a parent")
    if len(state.lineage(parent)) >= DEPTH_LIMIT:
        raise Refusal("too_deep", f"subtasks nest at most {DEPTH_LIMIT} deep", "choose a parent higher up")
    child.parent = parent.id
    parent.children.append(child.id)
    state.save(parent)


def _depend(state: State, task: Task, others: list[TaskId], search: bool) -> None:
    for other in map(state.task, others):
        if other.id in task.after:
            continue
        if other.id == task.id or (search and waits_for(state, other, task)):
            message = f"{task.id} cannot come after {other.id}, which waits for it"
            raise Refusal("cycle", message, f"run `git automaton show {other.id}` to see what it waits for")
        task.after.append(other.id)


def waits_for(state: State, start: Task, task: Task) -> bool:
    """Whether `start` can only land once `task`, or something that needs it, has begun."""
    below = [task]
    for each in below:
        below += map(state.task, each.children)
    goals = {each.id for each in below + state.lineage(task)}
    seen = set()
    pending = [start.id]
    while pending:
        current = state.task(pending.pop())
        if current.id in goals:
            return True
        if current.id not in seen and not current.closed:
            seen.add(current.id)
            pending += (
                current.children
                + current.stacked_on
                + [other for each in state.lineage(current) for other in each.after]
            )
    return False


def _unchanged_text(fields: Fields, task: Task) -> str:
    if "text" in fields:
        message = f"the text of {task.id} is its approved spec"
        raise Refusal(
            "signed", message, f"run `git automaton reopen {task.id} --to {task.phases[0]}` and write a new one"
        )
    return task.text


def _retarget(state: State, task: Task, fields: Fields) -> None:
    check_may_retarget(state, task)
    if task.position > 0:
        hint = f"run `git automaton reopen {task.id} --to {task.phases[0]}` first"
        raise Refusal("signed", f"the target of {task.id} was settled in {task.phases[0]}", hint)
    task.onto = read_target(state, fields)
    task.stack = None
    task.approvals = []
    # What was handed in was measured from the other branch.
    task.submitted = task.submitted and task.change is None


def _edit_signed_parts(state: State, task: Task, fields: Fields) -> None:
    if task.position > 0:
        message = f"the scope and phases of {task.id} were settled in {task.phases[0]}"
        hint = f"run `git automaton reopen {task.id} --to {task.phases[0]}` first"
        gained = [glob for glob in fields.lines("scope") if glob not in task.scope]
        if gained and task.scope and state.policy.format > 1:
            hint = f"to gain paths, run `{widening_command(task.id, gained)}`; to change it otherwise, {hint}"
        raise Refusal("signed", message, hint)
    if task.intent_signed:
        message = f"the scope and phases of {task.id} are part of the plan of {task.parent}"
        raise Refusal("signed", message, f"reopen {task.parent} and change its plan")
    if "scope" in fields:
        task.scope = read_scope(fields)
    if "with" in fields:
        task.phases = chosen_phases(state.workflow(task), fields.lines("with"))
    task.approvals = []

"""A task that outgrows what was signed: it moves to another workflow, or gains paths, and keeps its work."""

from __future__ import annotations

from gitflow_agent.rules.errors import Overtaken, Refusal
from gitflow_agent.rules.events import Event
from gitflow_agent.rules.phase_rules import changed_since_shown, keep_work_so_far, task_at_step, void_from
from gitflow_agent.rules.state import WIDER_SCOPE, Approval, State, Task, Widening, WitnessedReview, widening_command
from gitflow_agent.rules.task_rules import chosen_phases, enter, keep_definition, open_task, read_scope
from gitflow_agent.rules.workflows import CANCELLED, COMPLETE, Phase, work_phase


def change_workflow(state: State, event: Event) -> None:
    """What was signed stands if phases are only added. Otherwise the task begins again, with its work on its branch."""
    task = task_at_step(state, event)
    name = event.fields.line("workflow")
    workflow = state.policy.workflow(name)
    names = chosen_phases(workflow, event.fields.lines("with"))
    old = state.phases(task)
    new = [phase for phase in workflow if phase.name in names]
    _check_may_move(state, task, name, old, new)
    is_stricter = _only_adds(old, new) and not _escapes_approvals(state, task, new)
    position = min(task.position, _shared_start(old, new)) if is_stricter else 0

    void_from(state, task, position)
    keep_work_so_far(state, task, event.fields, is_back_to_planning=position < new.index(work_phase(new)))
    task.workflow = name
    task.definition = keep_definition(state, workflow)
    task.phases = names
    task.artifacts = {
        phase.artifact: task.artifacts[phase.artifact] for phase in new if phase.artifact in task.artifacts
    }
    if position == 0:
        task.reproduction = None
    enter(state, task, [*names, COMPLETE][position], event)


def _check_may_move(state: State, task: Task, name: str, old: list[Phase], new: list[Phase]) -> None:
    if new == old:
        message = f"{task.id} has the phases of {name} already"
        raise Refusal("same_workflow", message, f"run `git automaton show {task.id}`")
    if task.parent:
        message = f"{task.id} is a subtask, and follows its parent's workflow"
        raise Refusal("signed", message, f"run `git automaton show {task.parent}`")
    has_a_plan = any(child.planned and child.phase != CANCELLED for child in map(state.task, task.children))
    if task.mandate or (has_a_plan and not _only_adds(old, new)):
        signed = "its loop's mandate" if task.mandate else "its plan of subtasks"
        message = f"the workflow of {task.id} was signed with {signed}"
        raise Refusal("signed", message, f'run `git automaton new "TITLE" --workflow {name}` for further work')


def _only_adds(old: list[Phase], new: list[Phase]) -> bool:
    """No added phase may change the code, or come after the one that decides."""
    added = [phase for phase in new if phase not in old]
    keeps_all = [phase for phase in new if phase in old] == old
    return keeps_all and new[-1] == old[-1] and all(phase.edit != "scope" for phase in added)


def _escapes_approvals(state: State, task: Task, new: list[Phase]) -> bool:
    """A stricter policy reaches a task by the name of its workflow."""
    asked = {phase.name: phase.approvals for phase in state.policy.workflows.get(task.workflow, [])}
    return any(phase.approvals < asked.get(phase.name, 0) for phase in new)


def _shared_start(old: list[Phase], new: list[Phase]) -> int:
    return next((position for position, phase in enumerate(old) if phase != new[position]), len(old))


def widen(state: State, event: Event) -> None:
    """Only asks. Nothing more may change until people have signed."""
    task = open_task(state, event)
    state.phase(task)
    if not (scope := read_scope(event.fields)):
        raise event.fields.wrong("scope", "must name a path")
    if task.position == 0 and not task.planned:
        message = f"the scope of {task.id} has not been signed yet"
        raise Overtaken("overtaken", message, f"run `{widening_command(task.id, scope)}` again")
    task.widening = Widening(scope=scope, reason=event.fields.text("reason", ""), approvals=[])


def approve_widening(state: State, event: Event, review: WitnessedReview | None = None) -> None:
    task = open_task(state, event)
    widening = task.widening
    if widening is None or any(
        event.fields.values.get(name) != value for name, value in widening_subject(task).items()
    ):
        raise changed_since_shown(task)
    key = review["key"] if review else event.signer
    person = state.policy.person(key) or ""
    trusted = [given for given in widening["approvals"] if state.policy.person(given["key"])]
    if any(person in (given["person"], state.policy.person(given["key"])) for given in trusted):
        message = f"{person} has approved this already"
        raise Refusal("already_approved", message, f"another approver runs `git automaton approve {task.id}`")
    approval = Approval(
        phase=WIDER_SCOPE + ", ".join(widening["scope"]),
        person=person,
        key=key,
        event=event.id,
        time=event.time,
        title=task.approved_title,
        blob=None,
        change=None,
    )
    if review:
        approval["review"] = review
    widening["approvals"] = [*trusted, approval]
    if len(widening["approvals"]) >= approvals_to_widen(state, task):
        if task.planned and task.planned_scope is None:
            task.planned_scope = task.scope
        task.scope = widened(task.scope, widening["scope"])
        task.approvals += widening["approvals"]
        task.widening = None


def widening_subject(task: Task) -> dict[str, object]:
    """Everything that the approval of a wider scope signs."""
    return {"task": task.id, "step": task.step, "before": task.scope, "scope": task.widening and task.widening["scope"]}


def approvals_to_widen(state: State, task: Task) -> int:
    """As many as signed the scope, or as the policy would ask for today."""
    planning = {phase.name for phase in state.phases(task)[: state.work_position(task)]}
    phases = [*state.phases(task), *state.policy.workflows.get(task.workflow, [])]
    # A subtask's was signed with the plan, which is a phase of its parent.
    least = approvals_to_widen(state, state.task(task.parent)) if task.parent and task.planned else 1
    return max([least, *(phase.approvals for phase in phases if phase.name in planning)])


def widened(scope: list[str], globs: list[str]) -> list[str]:
    """An empty scope is the whole tree, and naming a protected path must not narrow that."""
    return [*(glob for glob in scope or ["*"] if glob not in globs), *globs]

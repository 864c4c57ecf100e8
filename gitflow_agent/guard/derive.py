"""What the ledger permits on a task's branch."""

from __future__ import annotations

from gitflow_agent.guard.permit import ADD_SCOPE, Permit
from gitflow_agent.rules.globs import literal, matches
from gitflow_agent.rules.policy import Policy
from gitflow_agent.rules.review_phases import hunts_ahead, review_phases
from gitflow_agent.rules.state import State, Task, ending_of_spike, phrase, subtask_command
from gitflow_agent.rules.text import some
from gitflow_agent.rules.workflows import COMPLETE, ENDED

BEGINNING_A_TASK = (
    '`git automaton new "TITLE" --start` (in place of `--start`: `--fix` for a bug, `--quick` for a small edit, '
    "`--spike` for an experiment) or `git automaton start TASK`"
)
_NO_TASK_HINT = f"run {BEGINNING_A_TASK}; a person working by hand runs `git automaton manual`"
EXPECTED_RESULTS = ("testdata/", "__snapshots__/", "*.snap", "*.golden")
# Rust keeps tests beside the code. Whatever is done to that code, the tests are judged on the old.
_BESIDE_TESTS = (*EXPECTED_RESULTS, "fixtures/", "__fixtures__/", "__mocks__/", "*.rs")


def permit_for(state: State, task: Task | None) -> Permit:
    permit = Permit()
    permit.protected = state.policy.protected
    permit.free = state.policy.free_globs
    permit.hint = _NO_TASK_HINT
    if task is None:
        return permit
    permit.reason = f"{task.id} is {phrase(task)}"
    if task.closed:
        return permit
    permit.task = task.id
    permit.phase = task.phase
    permit.artifact = task.artifact or ""
    permit.hint = next_step(state, task) + after_a_teammate(state, task)
    permit.step = task.step
    permit.is_workable = task.phase not in ENDED and (not task.waiting or bool(task.widening))
    if task.phase not in ENDED and not state.is_planning(task):
        permit.reports = [f"{task.folder}/{phase.artifact}" for phase in review_phases(state, task)]
        permit.ahead = [f"{task.folder}/{phase.artifact}" for phase in hunts_ahead(state, task)]
        permit.is_review = permit.artifact in permit.reports
    if permit.is_review and not task.waiting:
        permit.hint = f"{permit.artifact} is for a reviewer to write, as `git automaton brief` says"
    if task.position > state.work_position(task):
        permit.hint = f"to change the code, run `git automaton reopen {task.id}`; otherwise {permit.hint}"
    if task.phase not in ENDED and not task.mandate and not task.widening:
        permit.protected_hint = _naming_hint(state, task)
    if task.phase in ENDED or state.phase(task).edit == "nothing":
        return permit
    if blocker := state.blocker(task):
        permit.reason = blocker.message
        permit.hint = blocker.hint
        return permit
    _allow_edits(permit, state, task)
    return permit


def _naming_hint(state: State, task: Task) -> str:
    """A protected path has to be signed before it changes, which takes a workflow that begins with an approval."""
    if state.work_position(task) > 0:
        return f"leave it, or run `git automaton edit {task.id} {ADD_SCOPE}`, which a person signs"
    if "standard" not in state.policy.workflows:
        return ""
    return f"leave it, or run `git automaton edit {task.id} --workflow standard {ADD_SCOPE}`, which a person signs"


def _allow_edits(permit: Permit, state: State, task: Task) -> None:
    phase = state.phase(task)
    permit.scopes = state.scopes(task)
    permit.unprotected = named_protected(state, task)
    scope = " and, of those, ".join(some(each, 8) for each in permit.scopes)
    widen = f"stay within the scope, or run `git automaton edit {task.id} {ADD_SCOPE}`"
    if phase.edit == "scope":
        permit.reason += f", which may change only {scope}"
        permit.hint = permit.hint if task.widening else widen
        return
    globs = phase.edit if isinstance(phase.edit, list) else [*_BESIDE_TESTS, *state.policy.tests]
    permit.scopes = [*permit.scopes, globs]
    permit.reason += f", which may change only {'tests' if phase.reproduces else some(globs, 8)}"
    if scope:
        permit.reason += f", and only within the task's scope ({scope})"
        permit.scope_hint = "" if task.widening else widen


def named_protected(state: State, task: Task) -> list[str]:
    """Protected paths that a scope which people signed names outright. `src/` does not name `src/.gitattributes`."""
    signed = [each for each in state.lineage(task) if each.intent_signed and not each.mandate]
    return [glob for each in signed for glob in naming_protected(state.policy, each.scope)]


def naming_protected(policy: Policy, globs: list[str]) -> list[str]:
    return [glob for glob in literal(globs) if matches(policy.protected, glob.removeprefix("./").strip("/") + "/_")]


def after_a_teammate(state: State, task: Task) -> str:
    """Hooks and `status` use no network, so they cannot know what somebody has signed in another clone."""
    is_waiting_in_a_team = task.waiting and len(state.policy.people) > 1
    return "; if that is done in another clone, run `git automaton sync` here" if is_waiting_in_a_team else ""


def next_step(state: State, task: Task) -> str:
    """What moves the task on. Always names a command."""
    if task.closed:
        return "run `git automaton next`"
    if task.phase == COMPLETE:
        return f"run `git automaton land {task.id}`"
    if task.waiting == "answer":
        return f'a person runs `git automaton answer {task.id} "TEXT"`'
    if task.waiting == "approval" and not task.widening and (state.policy.second_person or state.policy.code_owners):
        from gitflow_agent.rules.backing import way_to_sign
        from gitflow_agent.rules.phase_rules import awaited_people

        return way_to_sign(awaited_people(state, task), f"git automaton approve {task.id}")
    if task.waiting:
        return f"a person runs `git automaton {'approve' if task.waiting == 'approval' else 'resume'} {task.id}`"
    if state.is_spike(task):
        return f"try it out; then {ending_of_spike(state, task)}"
    if state.phase(task).reproduces:
        return "commit a test that fails because of the bug, then run `git automaton advance`"
    if task.artifact:
        return f"write {task.artifact}, then run `git automaton advance`"
    if state.open_children(task):
        return f"finish its subtasks: run `{subtask_command(state, task)}`"
    return "commit the work, then run `git automaton advance`"

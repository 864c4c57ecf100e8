"""The briefs of a review phase: the author is told to start a reviewer, and the reviewer what to do."""

from __future__ import annotations

from gitflow_agent.harnesses import harness_named
from gitflow_agent.harnesses.facts import Caller, Harness
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.authorship import waits_for_doubt
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.review_phases import hunts_ahead, is_in_review
from gitflow_agent.rules.state import Task, phrase
from gitflow_agent.rules.text import one_line, some
from gitflow_agent.rules.workflows import Phase
from gitflow_agent.settings import load_settings
from gitflow_agent.tasks.brief import brief_here, task_brief
from gitflow_agent.tasks.hunts import as_if_in, form_of_report, is_drafted
from gitflow_agent.tasks.lookup import current_task

_ROLE = (
    "You are the reviewer of this change. If you wrote any of its code, stop here: `git automaton brief` says how to "
    "start somebody who did not. Judge from the repository alone, whatever you were told about the work."
)
_ENDING = (
    "Write {report} yourself, in full, in place of any draft that is there. Then stop, and reply in one line that it "
    "is written. Do not run `git automaton advance`, start another agent, or go on to another phase."
)
_DELEGATION = (
    "A review counts only from a context that wrote none of the code. If you write or edit the report, even in a "
    "reviewer's words, a person has to read the whole change. If you were started as the reviewer, run the command "
    "in your prompt, and pass over the rest of this."
)


def brief_for(ledger: Ledger, task: Task | None, caller: Caller | None) -> str:
    """Without a task, for the current branch. `caller` is the agent that asks, if one does."""
    meant = task or current_task(ledger)
    if meant and caller and not caller.loop and _wants_a_reviewer(ledger, meant):
        return _authors_brief(ledger, meant, caller)
    return task_brief(ledger, task) if task else brief_here(ledger)


def reviewers_brief(ledger: Ledger, task: Task, phase_name: str | None) -> str:
    if not is_in_review(ledger.state, task):
        message = f"{task.id} is {phrase(task)}, so there is nothing to review now"
        raise Refusal("not_in_review", message, f"run `git automaton brief {task.id}`")
    phases = {phase.name: phase for phase in _open_reviews(ledger, task)}
    if (phase := phases.get(phase_name or task.phase)) is None:
        message = f"{task.id} is {phrase(task)}, where only {some(list(phases))} can be written"
        raise Refusal("not_in_review", message, f"run `git automaton brief {task.id} --reviewer`")
    reviewed = as_if_in(task, phase)
    ending = _ENDING.format(report=reviewed.artifact)
    form = [] if phase.name == task.phase else [form_of_report(ledger, reviewed)]
    return "\n\n".join([_ROLE, task_brief(ledger, reviewed, next_step=False), *form, ending])


def _wants_a_reviewer(ledger: Ledger, task: Task) -> bool:
    return waits_for_doubt(ledger.state, task) if task.waiting else is_in_review(ledger.state, task)


def _open_reviews(ledger: Ledger, task: Task) -> list[Phase]:
    return [ledger.state.phase(task), *hunts_ahead(ledger.state, task)]


def _authors_brief(ledger: Ledger, task: Task, caller: Caller) -> str:
    phases = _open_reviews(ledger, task)
    how = harness_named(caller.harness).fresh_context if caller.harness else Harness.fresh_context
    each = "For each line below, at the same time, start" if phases[1:] else "Start"
    steps = [f"{each} {how}. Give it this prompt and nothing more:", "\n".join(_prompt(task, p) for p in phases)]
    if written := [phase.artifact for phase in phases if is_drafted(ledger, task, phase)]:
        steps.append(f"Written already, and in need of no other reviewer if one wrote it: {some(written)}.")
    if task.submitted:
        steps.append("The report that was handed in does not count as another's, so the task waits for a person.")
    times = ", once for each report" if phases[1:] else ""
    steps.append(f"Next: when that is done, run `git automaton advance`{times}.")
    pace = "Autopilot is off: after this phase, report the state and the next command, and wait."
    if load_settings(ledger.repository.project).autopilot:
        pace = "Then run `git automaton brief` and go on, phase by phase, until a person is needed."
    head = f"# Task {task.id}: {one_line(task.title)}\n\n- State: {phrase(task)}"
    return "\n\n".join([head, _DELEGATION, *steps, pace])


def _prompt(task: Task, phase: Phase) -> str:
    choice = "" if phase.name == task.phase else f" --phase {phase.name}"
    return f"    Run `git automaton brief {task.id} --reviewer{choice}` and do what it says."

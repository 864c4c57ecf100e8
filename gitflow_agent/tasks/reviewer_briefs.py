"""The briefs of a review phase: the author is told to start a reviewer, and the reviewer what to do."""

from __future__ import annotations

from gitflow_agent.harnesses import harness_named
from gitflow_agent.harnesses.facts import Caller, Harness
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.authorship import last_credit, waits_for_doubt
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.review_phases import hunts_ahead, is_in_review
from gitflow_agent.rules.state import Task, phrase
from gitflow_agent.rules.text import one_line, some
from gitflow_agent.rules.workflows import ENDED, Phase
from gitflow_agent.settings import load_settings
from gitflow_agent.tasks.brief import brief_here, task_brief
from gitflow_agent.tasks.hunts import as_if_in, early_reports, form_of_report, is_drafted
from gitflow_agent.tasks.lookup import current_task
from gitflow_agent.tasks.reviews import standing_review

_ROLE = (
    "You are the reviewer of this change. If you wrote any of its code, stop here: `git automaton brief` says how to "
    "start somebody who did not. Judge from the repository alone, whatever you were told about the work."
)
_ENDING = (
    "Write {report} yourself, in full, in place of any draft that is there. Then stop, and reply in one line that it "
    "is written. Do not run `git automaton advance`, start another agent, or go on to another phase."
)
_EARLY = "A second hunt has left {report}, which was not handed in. Mend its blocking findings as well."
_WHOLE = "The last report of this phase may be the author's own, so review the whole change, and not only what is new."
_DELEGATION = (
    "A review counts only from a context that wrote none of the code. If you write or edit the report, even in a "
    "reviewer's words, a person may have to read the change. If you were started as the reviewer, run the command "
    "in your prompt, and pass over the rest of this."
)


def brief_for(ledger: Ledger, task: Task | None, caller: Caller | None) -> str:
    """Without a task, for the current branch. `caller` is the agent that asks, if one does."""
    meant = task or current_task(ledger)
    if meant and caller and not caller.loop and _wants_a_reviewer(ledger, meant):
        return _authors_brief(ledger, meant, caller)
    brief = task_brief(ledger, task) if task else brief_here(ledger)
    return "\n\n".join([brief, *(addenda(ledger, meant) if meant else [])])


def addenda(ledger: Ledger, task: Task) -> list[str]:
    """What any brief of this phase must add."""
    state = ledger.state
    if task.phase in ENDED or task.waiting or state.is_planning(task):
        return []
    if not is_in_review(state, task):
        return [_EARLY.format(report=path.as_posix()) for path in early_reports(ledger, task)]
    credit = last_credit(state, task)
    return [_WHOLE] if credit and credit.is_doubtful and not standing_review(ledger, task) else []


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
    brief = task_brief(ledger, reviewed, next_step=False)
    if standing_review(ledger, reviewed):
        return brief
    return "\n\n".join([_ROLE, brief, *form, *addenda(ledger, reviewed), ending])


def _wants_a_reviewer(ledger: Ledger, task: Task) -> bool:
    if task.waiting:
        return waits_for_doubt(ledger.state, task)
    return is_in_review(ledger.state, task) and not standing_review(ledger, task)


def _open_reviews(ledger: Ledger, task: Task) -> list[Phase]:
    return [ledger.state.phase(task), *hunts_ahead(ledger.state, task)]


def _authors_brief(ledger: Ledger, task: Task, caller: Caller) -> str:
    phases = [phase for phase in _open_reviews(ledger, task) if not standing_review(ledger, as_if_in(task, phase))]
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

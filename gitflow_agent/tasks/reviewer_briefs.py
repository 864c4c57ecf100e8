"""The briefs of a review phase: the author is told to start a reviewer, and the reviewer what to do."""

from __future__ import annotations

import os
from typing import Literal

from gitflow_agent.guard.briefings import NOW, ONCE_APPROVED
from gitflow_agent.guard.traces import Traces
from gitflow_agent.harnesses import harness_named, shells_caller
from gitflow_agent.harnesses.facts import Caller, Harness
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.authorship import waits_for_doubt
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.review_phases import hunts_ahead, is_in_review
from gitflow_agent.rules.state import Task, phrase
from gitflow_agent.rules.text import one_line, some, visible
from gitflow_agent.rules.workflows import ENDED, Phase
from gitflow_agent.tasks.brief import brief_here, pace, sequel, task_brief
from gitflow_agent.tasks.hunts import as_if_in, early_reports, form_of_report, is_drafted, last_put_away
from gitflow_agent.tasks.lookup import current_task, is_checked_out
from gitflow_agent.tasks.next_steps import next_for

_ROLE = (
    "You are the reviewer of this change. If you wrote any of its code, stop here: `git automaton brief` says how to "
    "start somebody who did not. Judge from the repository alone, whatever you were told about the work."
)
_WRITE = "Write {report} yourself, in full, in place of any draft that is there."
_STOP = (
    "Then stop, and reply in one line that it is written. Do not run `git automaton advance`, start another agent, or "
    "go on to another phase."
)
_HAND_IN = (
    "No hook runs here to see that you did, so then run `git automaton advance` yourself, until it is handed in. "
    "Then stop, and reply with what that printed. Do not start another agent, or go on to another phase."
)
_EARLY = "A reviewer has left {report}, which was not handed in. Mend its blocking findings as well."
_PUT_AWAY = "{report} is about an earlier version, and was never handed in. List again what it found and is not mended."
_SECOND_RUN = "a second run of your program, since no hook runs here to tell a sub-agent from you"
_UNSEEN = (
    "No hook runs here, so nothing will show who wrote it, and a person will have to approve the change. "
    "Tell them that `git automaton connect {harness}` mends that."
)
_NOT_YOURSELF = "Never write or mend a review yourself: give a reviewer any refusal."
_IF_A_REVIEWER = "If you were started as the reviewer, run the command in your prompt, and pass over the rest of this."
_LANDING = " (with `--land`, if the person wants it merged here)"


Occasion = Literal["made", "started", "moved"]
"""What the agent has just done to the task."""


def brief_for(ledger: Ledger, task: Task | None, caller: Caller | None) -> str:
    """Without a task, for the current branch. `caller` is the agent that asks, if one does."""
    meant = task or current_task(ledger)
    if meant and caller and not caller.loop and _wants_a_reviewer(ledger, meant):
        head = f"# Task {meant.id}: {one_line(meant.title)}"
        return "\n\n".join([head, _IF_A_REVIEWER, _how_to_get_reviewed(ledger, meant, caller)])
    brief = task_brief(ledger, task) if task else brief_here(ledger)
    return "\n\n".join([brief, *(addenda(ledger, meant) if meant else [])])


def brief_after_command(ledger: Ledger, task: Task, caller: Caller | None, occasion: Occasion) -> str:
    """What a command that has moved the task tells an agent, which then need not ask. Empty if one line will do."""
    if caller is None or caller.loop or task.phase in ENDED or not is_checked_out(ledger, task):
        return ""
    if (
        caller.harness
        and harness_named(caller.harness).has_brief_in_every_request
        and not _is_unwatched(ledger, caller)
    ):
        return ""
    if _wants_a_reviewer(ledger, task):
        return _how_to_get_reviewed(ledger, task, caller)
    if task.waiting:
        return _until_approved(ledger, task)
    brief = sequel(ledger, task) if occasion == "moved" else task_brief(ledger, task, with_request=occasion != "made")
    return "\n\n".join([brief, *addenda(ledger, task)])


def _until_approved(ledger: Ledger, task: Task) -> str:
    """An approval comes from another terminal, so the agent gets the edit phase's instructions beforehand."""
    state = ledger.state
    wait = f"Tell the person what to look at, and stop: {visible(next_for(ledger, task))}."
    if task.is_finished:
        return f"{wait} With `--land` that merges it too."
    work = state.work_position(task)
    if not task.submitted or task.widening or task.position + 1 != work or state.phase(task).subtasks:
        return wait
    return f"{wait}\n\n{sequel(ledger, as_if_in(task, state.phases(task)[work]), ONCE_APPROVED)}"


def addenda(ledger: Ledger, task: Task) -> list[str]:
    """What any brief of this phase must add."""
    state = ledger.state
    if task.phase in ENDED or task.waiting or state.is_planning(task):
        return []
    if not is_in_review(state, task):
        return [_EARLY.format(report=path.as_posix()) for path in early_reports(ledger, task)]
    earlier = last_put_away(ledger, task)
    return [_PUT_AWAY.format(report=earlier.as_posix())] if earlier and not _review_stands(ledger, task) else []


def reviewers_brief(ledger: Ledger, task: Task, phase_name: str | None) -> str:
    if not is_in_review(ledger.state, task):
        message = f"{task.id} is {phrase(task)}, so there is nothing to review now"
        raise Refusal("not_in_review", message, f"run `git automaton brief {task.id}`")
    phases = {phase.name: phase for phase in _open_reviews(ledger, task)}
    if (phase := phases.get(phase_name or task.phase)) is None:
        message = f"{task.id} is {phrase(task)}, where only {some(list(phases))} can be written"
        raise Refusal("not_in_review", message, f"run `git automaton brief {task.id} --reviewer`")
    reviewed = as_if_in(task, phase)
    form = [] if phase.name == task.phase else [form_of_report(ledger, reviewed)]
    brief = task_brief(ledger, reviewed, next_step=False)
    if _review_stands(ledger, reviewed):
        return brief
    caller = shells_caller(os.environ)
    if caller and caller.id and not caller.loop:
        from gitflow_agent.tasks.writers import note_briefing

        note_briefing(ledger, reviewed, caller)
    then = _HAND_IN if caller and _must_hand_in(ledger, reviewed, caller) else _STOP
    ending = f"{_WRITE.format(report=reviewed.artifact)} {then}"
    return "\n\n".join([_ROLE, brief, *form, *addenda(ledger, reviewed), ending])


def _review_stands(ledger: Ledger, task: Task) -> bool:
    # The hook at a conversation's start asks for a brief, and outside a review it must not pay for this import.
    from gitflow_agent.tasks.reviews import standing_review

    return standing_review(ledger, task) is not None


def _is_unwatched(ledger: Ledger, caller: Caller) -> bool:
    """Its harness has a hook, and that has never run in this work tree."""
    if not caller.harness or not harness_named(caller.harness).has_hook:
        return False
    return Traces(str(ledger.repository.git_dir)).last_beat(caller.harness) is None


def _must_hand_in(ledger: Ledger, task: Task, caller: Caller) -> bool:
    """Where only the id in its shell can show who the last reviewer was."""
    return bool(caller.id) and task.is_in_last_phase and _is_unwatched(ledger, caller)


def _wants_a_reviewer(ledger: Ledger, task: Task) -> bool:
    if task.waiting:
        return waits_for_doubt(ledger.state, task)
    return is_in_review(ledger.state, task) and not _review_stands(ledger, task)


def _open_reviews(ledger: Ledger, task: Task) -> list[Phase]:
    return [ledger.state.phase(task), *hunts_ahead(ledger.state, task)]


def _how_to_get_reviewed(ledger: Ledger, task: Task, caller: Caller) -> str:
    phases = [phase for phase in _open_reviews(ledger, task) if not _review_stands(ledger, as_if_in(task, phase))]
    how = harness_named(caller.harness).fresh_context if caller.harness else Harness.fresh_context
    if is_reviewers_to_hand_in := _must_hand_in(ledger, task, caller):
        how = _SECOND_RUN
    each = "For each line below, at the same time, start" if phases[1:] else "Start"
    steps = [f"## {NOW}{task.phase}\n", f"{each} {how}, with only this prompt:", *(_prompt(task, p) for p in phases)]
    if written := [phase.artifact for phase in phases if is_drafted(ledger, task, phase)]:
        steps.append(f"Written already, and in need of no other reviewer if one wrote it: {some(written)}.")
    if task.submitted:
        instead = f"Without a new one, a person has to read the change and run `git automaton approve {task.id}`."
        steps.append(f"The report that was handed in does not count as another's. {instead}")
    if not caller.id and task.is_in_last_phase and _is_unwatched(ledger, caller):
        steps.append(_UNSEEN.format(harness=caller.harness))
    steps.append(_NOT_YOURSELF)
    if is_reviewers_to_hand_in:
        steps.append("Next: wait for that run, which hands the report in itself.")
    else:
        steps.append(f"Next: run `git automaton advance`{_LANDING if task.is_in_last_phase else ''}.")
    return "\n".join([*steps, *pace(ledger, task)])


def _prompt(task: Task, phase: Phase) -> str:
    choice = "" if phase.name == task.phase else f" --phase {phase.name}"
    return f"    Run `git automaton brief {task.id} --reviewer{choice}` and do what it says."

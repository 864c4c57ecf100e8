"""A finished task whose branch has gained commits. A person's signature stands in for another round of reviews."""

from __future__ import annotations

from gitflow_agent.rules.backing import read_owned
from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.events import Event
from gitflow_agent.rules.evidence_rules import keep_evidence, lasting_checks
from gitflow_agent.rules.makers import UNKNOWN, note_maker
from gitflow_agent.rules.phase_rules import (
    add_approval,
    changed_since_shown,
    check_may_hand_in,
    read_change,
    read_clues,
    task_at_step,
)
from gitflow_agent.rules.state import State, Task
from gitflow_agent.rules.task_rules import enter

REVISED = "its branch has gained commits since it was judged"


def revision_subject(task: Task) -> dict[str, object]:
    """What has to be as the person saw it, beside the new change."""
    return {
        "task": task.id,
        "title": task.title,
        "step": task.step,
        "onto": task.onto,
        "earlier": task.change,
        "blobs": sorted(task.artifacts.values()),
    }


def approve_revision(state: State, event: Event) -> None:
    """The new change takes the old one's place in the last phase, with this as its first approval."""
    fields = event.fields
    task = task_at_step(state, event)
    is_as_shown = all(fields.values.get(name) == value for name, value in revision_subject(task).items())
    if task.parent or not task.is_finished or not is_as_shown:
        raise changed_since_shown(task)
    enter(state, task, task.phases[-1], event)
    check_may_hand_in(state, task)
    task.change = read_change(fields)
    if task.change is None:
        raise fields.wrong("change", "is missing")
    if fields.lines("checks") != lasting_checks(state, task):
        message = "the checks that were run are not those that the policy asks for"
        raise WorkFault("checks_missing", message, f"run `git automaton approve {task.id}` again")
    task.clues = read_clues(fields)
    task.checks = fields.lines("checks")
    task.concerns = [REVISED, *fields.lines("concerns")]
    task.owned = read_owned(fields)
    # Anybody may have pushed those commits, the signer too.
    note_maker(task, UNKNOWN)
    keep_evidence(state, task, fields)
    task.approvals = [given for given in task.approvals if given["phase"] != task.phase]
    task.submitted = True
    add_approval(state, task, event)

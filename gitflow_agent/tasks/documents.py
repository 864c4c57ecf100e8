"""The document that a phase hands in."""

from __future__ import annotations

from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.documents import decode
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.workflows import Phase
from gitflow_agent.system.files import write_atomically
from gitflow_agent.tasks.artifacts import read_artifact


def document_to_hand_in(ledger: Ledger, task: Task) -> bytes:
    """The working copy, in a form that every release reads as its author meant it.

    Where that takes rewording, the working copy is reworded too, so that it stays the same as the copy that counts.
    """
    written = read_artifact(ledger, task)
    document = as_understood(written, ledger.state.phase(task))
    if document != written:
        path = ledger.repository.root / (task.artifact or "")
        write_atomically(path.with_name(path.name.removesuffix(".md") + ".previous.md"), written)
        write_atomically(path, document)
    return document


def as_understood(document: bytes, phase: Phase) -> bytes:
    """Refuses a verdict or a plan that is unclear. One that the fold reads rightly comes back byte for byte."""
    text = written = decode(document, phase.artifact)
    if phase.verdict:
        from gitflow_agent.rules.reading.verdicts import verdict_for_the_fold

        text = verdict_for_the_fold(text, phase.artifact)
    if phase.subtasks:
        from gitflow_agent.rules.reading.plans import plan_for_the_fold

        text = plan_for_the_fold(text, phase.artifact)
    if text == written:
        return document
    # Rewording may have taken it past the limit on size.
    return decode(text.encode(), phase.artifact).encode()


def notes_of_plan(document: bytes, phase: Phase) -> tuple[str, ...]:
    """The titles of the sections of a plan that become no subtask, for the person who signs it."""
    if not phase.subtasks:
        return ()
    from gitflow_agent.rules.reading.plans import sections_left_out

    try:
        return tuple(sections_left_out(decode(document, phase.artifact), phase.artifact))
    except Refusal:
        # Release 0.1.0 handed it in. It can be looked at, but `require_understood` keeps it from being signed.
        return ()


def require_understood(ledger: Ledger, task: Task) -> None:
    """For what waits for approval: release 0.1.0 handed in documents that it had misread."""
    phase = ledger.state.phase(task)
    if not (phase.verdict or phase.subtasks):
        return
    document = ledger.repository.objects.content(task.artifacts[phase.artifact])
    try:
        if as_understood(document, phase) == document:
            return
        cause = f"{phase.artifact} was not read as it is meant when it was handed in"
    except Refusal as refusal:
        cause = refusal.message
    hint = f'send it back with `git automaton reject {task.id} --to {phase.name} --reason "Hand it in again"`'
    raise Refusal("misread", cause, hint)

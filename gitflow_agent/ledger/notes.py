"""Notes on code commits, for `git log --notes=automaton`. Derived from the ledger, never read back, and pushed."""

from __future__ import annotations

from gitflow_agent.git import notes
from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.screening import Screen
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.text import one_line

NOTES_REF = "refs/notes/automaton"


def add_note(repository: Repository, commit: CommitId, lines: dict[str, object]) -> None:
    """Adds to any note that is there. Empty values are left out. A failure loses nothing that the ledger lacks."""
    screen = Screen(repository)
    text = "".join(f"{name}: {one_line(screen.masked(str(value)))}\n" for name, value in lines.items() if value)
    if text not in notes.note_on(repository, NOTES_REF, commit) + "\n":
        notes.append_note(repository, NOTES_REF, commit, text)


def merge_notes(repository: Repository, theirs: str) -> None:
    """Where both sides have a note on one commit, ours stays: it was made from the ledger here."""
    notes.merge_keeping_ours(repository, NOTES_REF, theirs)

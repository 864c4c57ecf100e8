"""Notes on code commits, for `git log --notes=automaton`. Derived from the ledger, never read back, and pushed."""

from __future__ import annotations

from gitflow_agent.git.repository import OWN_IDENTITY, Repository
from gitflow_agent.ledger.screening import Screen
from gitflow_agent.rules.text import one_line

NOTES_REF = "refs/notes/automaton"


def add_note(repository: Repository, commit: str, lines: dict[str, object]) -> None:
    """Adds to any note that is there. Empty values are left out. A failure loses nothing that the ledger lacks."""
    screen = Screen(repository)
    text = "".join(f"{name}: {one_line(screen.masked(str(value)))}\n" for name, value in lines.items() if value)
    if text not in (repository.ask("notes", f"--ref={NOTES_REF}", "show", commit) or "") + "\n":
        arguments = ("notes", f"--ref={NOTES_REF}", "append", "--file=-", commit)
        repository.attempt(*arguments, input=text.encode(), env=OWN_IDENTITY, shielded=True)


def merge_notes(repository: Repository, theirs: str) -> None:
    """Where both sides have a note on one commit, ours stays: it was made from the ledger here."""
    arguments = ("notes", f"--ref={NOTES_REF}", "merge", "--quiet", "--strategy=ours", theirs)
    repository.attempt(*arguments, env=OWN_IDENTITY, shielded=True)

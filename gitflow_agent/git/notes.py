"""Git's notes. A failure is not reported: ours are all derived from the ledger."""

from __future__ import annotations

from gitflow_agent.git.repository import OWN_IDENTITY, Repository
from gitflow_agent.rules.ids import CommitId


def note_on(repository: Repository, ref: str, commit: CommitId) -> str:
    return repository.ask("notes", f"--ref={ref}", "show", commit) or ""


def append_note(repository: Repository, ref: str, commit: CommitId, text: str) -> None:
    arguments = ("notes", f"--ref={ref}", "append", "--file=-", commit)
    repository.attempt(*arguments, input=text.encode(), env=OWN_IDENTITY, shielded=True)


def merge_keeping_ours(repository: Repository, ref: str, theirs: str) -> None:
    arguments = ("notes", f"--ref={ref}", "merge", "--quiet", "--strategy=ours", theirs)
    repository.attempt(*arguments, env=OWN_IDENTITY, shielded=True)

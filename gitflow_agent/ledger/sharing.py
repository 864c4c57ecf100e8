"""Syncing as other commands need it. With no remote chosen all of this does nothing, and imports nothing."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from gitflow_agent.ledger.index import UNPUBLISHED, UNREPORTED, Entry
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.system.files import read_if_present

if TYPE_CHECKING:
    from gitflow_agent.ledger.sync import Synced

_COMMITS_FETCHED = 10


def exchange(ledger: Ledger, push: bool = True) -> Synced | None:
    """Syncs with the chosen remote, if there is one. Gives up soon, since somebody is waiting for something else."""
    if ledger.remote is None:
        return None
    from gitflow_agent.ledger.sync import BRIEF_SECONDS, Sync, choose_remote

    return Sync(ledger, choose_remote(ledger, None), BRIEF_SECONDS).run(push=push)


def try_exchange(ledger: Ledger, push: bool = True) -> list[str]:
    """As `exchange`, for commands that also work offline. Returns what the user should be told."""
    try:
        exchange(ledger, push)
    except Refusal as refusal:
        outcome = "recorded here, but not published" if push else "going on with what this clone knows"
        return [f"{outcome}: {refusal.message}"]
    return [lost(entry) for entry in take_losses(ledger)]


def try_fetch_branch(ledger: Ledger, branch: str) -> CommitId | None:
    """The chosen remote's tip of one branch of code. None if it could not be had."""
    if ledger.remote is None:
        return None
    from gitflow_agent.ledger.sync import BRIEF_SECONDS, Sync

    return Sync(ledger, ledger.remote, BRIEF_SECONDS).try_fetch_branch(branch)


def try_fetch_commits(ledger: Ledger, commits: list[CommitId]) -> bool:
    """Whether the chosen remote gave any of them."""
    if ledger.remote is None:
        return False
    from gitflow_agent.git.transport import Transport, Unreachable
    from gitflow_agent.ledger.sync import BRIEF_SECONDS

    transport = Transport(ledger.repository, ledger.remote, BRIEF_SECONDS)
    fetched = False
    for commit in commits[:_COMMITS_FETCHED]:
        with suppress(Unreachable):
            transport.fetch([commit], whole=False)
            fetched = True
    return fetched


def take_losses(ledger: Ledger) -> list[Entry]:
    """Own events that lost a race, whichever sync found that out. The caller must tell the user."""
    path = ledger.repository.private_dir / UNREPORTED
    ids = (read_if_present(path) or b"").decode(errors="replace").split()
    if ids:
        path.unlink(missing_ok=True)
    return ledger.index.void_among(ids) if ids else []


def lost(entry: Entry) -> str:
    undo = "; if this clone made a merge commit for it, take that off the branch before you push"
    return f"`{entry.summary}` is void: {entry.void}" + (undo if entry.kind == "land" else "")


def unpublished(ledger: Ledger) -> int:
    """How many events the chosen remote is not known to have."""
    if ledger.remote is None:
        return 0
    return int(ledger.index.query(f"SELECT count(*) FROM events WHERE {UNPUBLISHED}")[0][0])

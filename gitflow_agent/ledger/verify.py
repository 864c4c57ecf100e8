"""Replaying the whole ledger from its objects, trusting no cache."""

from __future__ import annotations

from typing import NamedTuple

from gitflow_agent.git.history import first_parents
from gitflow_agent.git.object_format import is_blob_of
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.trees import TreeEditor
from gitflow_agent.ledger.commits import Commit
from gitflow_agent.ledger.index import RULES_VERSION, Index, ReadOnly
from gitflow_agent.ledger.replay import Progress, Replay
from gitflow_agent.ledger.saved_state import save_state
from gitflow_agent.ledger.store import Ledger, no_ledger
from gitflow_agent.ledger.view import true_view, update_view
from gitflow_agent.rules.checkpoints import Checkpoint, read_checkpoint
from gitflow_agent.rules.events import Event
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Record


class Verified(NamedTuple):
    ledger: Ledger
    """Reads from the fresh replay."""
    lying_views: list[str]
    lying_checkpoints: list[Checkpoint]


def shows_true_state(ledger: Ledger) -> bool:
    """Of the latest event's tree, going by the index."""
    repository = ledger.repository

    def compare() -> bool:
        with ledger.index.locked():
            view = true_view(ledger.index, repository.objects, repository.object_format.id_of, {})[1]
            return view == repository.tree(CommitId(ledger.tip))

    try:
        return compare()
    except ReadOnly:
        ledger.index.detach()
        return compare()


def verify_ledger(repository: Repository, root: str | None, progress: Progress | None = None) -> Verified:
    tip = repository.location.tip
    if not tip:
        raise no_ledger()
    ledger = Ledger(repository, progress, Index(None))
    line = set(first_parents(repository, tip))
    editor = TreeEditor(repository.objects, None)
    lying = []
    lying_checkpoints = []
    behind: dict[str, Record] = {}

    def check_view(commit: Commit, changed: dict[str, Record]) -> None:
        # A commit off the first-parent line showed the state of its own clone, which came in another order.
        behind.update(changed)
        if commit.id in line:
            if update_view(editor, repository.object_format.id_of, behind) != commit.tree:
                lying.append(commit.id)
            behind.clear()

    def check_state(event: Event) -> None:
        # Nobody starts from one on a side. Nor can this version tell what state another one would have made.
        checkpoint = read_checkpoint(event)
        is_usable = event.id in line and checkpoint.rules == RULES_VERSION
        if is_usable and not is_blob_of(checkpoint.state, save_state(ledger.index)):
            lying_checkpoints.append(checkpoint)

    with ledger.index.locked():
        Replay(repository, ledger.index, progress, check_view, check_state).move_to(
            tip, root or repository.config.get("automaton.root")
        )
    return Verified(ledger, lying, lying_checkpoints)

"""Giving a clone the ledger that its team has already."""

from __future__ import annotations

from collections.abc import Callable

from gitflow_agent.git.repository import Repository
from gitflow_agent.install import setup
from gitflow_agent.ledger.replay import Progress, wrong_root
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.ledger.sync import Sync, choose_remote


def expected_root(repository: Repository, root: str | None) -> str | None:
    """The one that was given or is pinned. Refuses a repository that cannot join the ledger with that root."""
    setup.check_usable(repository)
    pinned = repository.config.get("automaton.root")
    if root and pinned and root != pinned:
        raise wrong_root(pinned, root)
    return root or pinned or None


def join_ledger(
    repository: Repository, remote: str | None, root: str | None, confirm: Callable[[Ledger], None], progress: Progress
) -> Ledger:
    """`confirm` sees the ledger before its root is pinned, and may refuse. Then a new clone keeps nothing of it."""
    pinned = repository.config.get("automaton.root")
    is_new = not repository.location.tip and not pinned
    ledger = Ledger(repository, progress)
    try:
        Sync(ledger, choose_remote(ledger, remote)).run(push=False, root=root or pinned)
        if root and ledger.root != root:
            raise wrong_root(ledger.root, root)
        confirm(ledger)
    except BaseException:
        if is_new:
            setup.forget_ledger(repository)
        raise
    setup.settle(ledger)
    return ledger

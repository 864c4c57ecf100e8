"""Keeping the ledger small on disk: an event takes some 30 KB as loose objects, and under 1 KB in a pack."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitflow_agent.git.repository import DURABLE

if TYPE_CHECKING:
    from gitflow_agent.ledger.store import Ledger

_PACK_EVERY = 64


def pack_if_due(ledger: Ledger, length_before: int) -> None:
    """Packs the ledger's loose objects and no others. A failure costs only disk space, so it is not reported."""
    if ledger.index.length() // _PACK_EVERY <= length_before // _PACK_EVERY:
        return
    repository = ledger.repository
    tip = ledger.tip
    # Larger batches, written or fetched, come as packs, so there is no need to walk far back.
    earlier = ledger.index.entries("seq = ?", (ledger.index.length() - 2 * _PACK_EVERY,))
    revisions = "".join([f"{tip}\n", *(f"^{entry.id}\n" for entry in earlier)])
    target = str(repository.common_dir / "objects" / "pack" / "pack")
    options = ("--revs", "--incremental", "--local", "--non-empty", "--delta-base-offset", "-q")
    if repository.attempt(*DURABLE, "pack-objects", *options, target, input=revisions.encode()).returncode == 0:
        repository.attempt("prune-packed", "-q")
        # What `git commit` does too: once there are many packs git merges them, as the user's config allows.
        repository.attempt("maintenance", "run", "--auto", "--quiet")

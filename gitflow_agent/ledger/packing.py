"""Keeping the ledger small on disk: an event takes some 30 KB as loose objects, and under 1 KB in a pack."""

from __future__ import annotations

from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.index import Index

_PACK_EVERY = 64


def pack_if_due(repository: Repository, index: Index, length_before: int) -> None:
    """Packs the ledger's loose objects and no others."""
    if index.length() // _PACK_EVERY <= length_before // _PACK_EVERY:
        return
    from gitflow_agent.git.packs import pack_loose

    # Larger batches, written or fetched, come as packs, so there is no need to walk far back.
    earlier = index.entries("seq = ?", (index.length() - 2 * _PACK_EVERY,))
    pack_loose(repository, index.get("tip"), [entry.id for entry in earlier])

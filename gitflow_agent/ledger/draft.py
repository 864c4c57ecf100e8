"""An event that is still to be signed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from gitflow_agent.ledger.signers import Signer


class Draft(NamedTuple):
    kind: str
    fields: Mapping[str, Any]
    """Those that are None are left out."""
    signer: Signer | None = None
    """By default the clone's worker key."""
    document: tuple[str, bytes] | None = None
    """A path in the view, and its content."""
    place: str = ""
    """Where its text came from, for a refusal to name."""

"""Any remote but the chosen one is a mirror, which only gets a copy."""

from __future__ import annotations

from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import EXIT_USAGE, Refusal


def check_is_no_mirror(ledger: Ledger, remote: str | None) -> None:
    """For the options of `sync` that change how the chosen remote keeps the ledger."""
    chosen = ledger.remote
    if remote not in (None, chosen) and f"remote.{chosen}.url" in ledger.repository.config:
        message = f"--restore and --on-branch are for the chosen remote, {chosen}; {remote} would only be a mirror"
        hint = f"leave out `{remote}`; or choose it first, with `git automaton join {remote}`"
        raise Refusal("usage", message, hint, EXIT_USAGE)

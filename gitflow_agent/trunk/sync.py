"""`sync` as users run it: the exchange itself, and recording what the host has merged meanwhile."""

from __future__ import annotations

from typing import Any, TypedDict

from gitflow_agent.ledger import finished
from gitflow_agent.ledger.index import Entry
from gitflow_agent.ledger.pins import drop_expired
from gitflow_agent.ledger.sharing import take_losses
from gitflow_agent.ledger.signers import Signer
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.ledger.sync import Sync, Synced, choose_remote


class SyncReport(TypedDict):
    """As `--json` shows it."""

    remote: str
    landed: list[str]
    void: list[dict[str, Any]]
    mirror: bool
    received: int
    sent: int
    removed: int
    not_removed: str | None


def sync(ledger: Ledger, name: str | None = None, admin: Signer | None = None, on_branch: bool = False) -> SyncReport:
    remote = choose_remote(ledger, name)
    exchange = Sync(ledger, remote)
    if ledger.remote != remote and ledger.remote in ledger.repository.remotes():
        return _report(remote, [exchange.mirror()], landed=[], lost=[], is_mirror=True)
    rounds = [exchange.run(admin=admin, on_branch=on_branch)]
    lost = take_losses(ledger)
    landed: list[str] = []
    if finished.is_any_waiting(ledger) and (trunk := exchange.try_fetch_branch(ledger.policy.trunk)):
        from gitflow_agent.trunk.noticing import notice_landings

        landed = notice_landings(ledger, trunk)
    if landed:
        rounds.append(exchange.run())
        # Two clones may both notice one landing. The second record is void, and nothing was lost.
        take_losses(ledger)
    if any(each.received or each.sent for each in rounds):
        drop_expired(ledger)
    return _report(remote, rounds, landed, lost, is_mirror=False)


def _report(remote: str, rounds: list[Synced], landed: list[str], lost: list[Entry], is_mirror: bool) -> SyncReport:
    return SyncReport(
        remote=remote,
        landed=landed,
        void=[entry.public() for entry in lost],
        mirror=is_mirror,
        received=sum(each.received for each in rounds),
        sent=sum(each.sent for each in rounds),
        removed=sum(each.removed for each in rounds),
        not_removed=rounds[-1].not_removed or None,
    )

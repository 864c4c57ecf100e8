"""`sync` as users run it: the exchange itself, and recording what the host has merged meanwhile."""

from __future__ import annotations

from typing import Any

from gitflow_agent.ledger import finished
from gitflow_agent.ledger.pins import drop_expired
from gitflow_agent.ledger.sharing import take_losses
from gitflow_agent.ledger.signers import Signer
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.ledger.sync import Sync, Synced, choose_remote


def sync(
    ledger: Ledger, name: str | None = None, admin: Signer | None = None, on_branch: bool = False
) -> dict[str, Any]:
    remote = choose_remote(ledger, name)
    exchange = Sync(ledger, remote)
    report: dict[str, Any] = {"remote": remote, "landed": [], "void": []}
    report["mirror"] = ledger.remote != remote and ledger.remote in ledger.repository.run("remote").splitlines()
    if report["mirror"]:
        return report | _totals([exchange.mirror()])
    rounds = [exchange.run(admin=admin, on_branch=on_branch)]
    report["void"] = [entry.public() for entry in take_losses(ledger)]
    if finished.is_any_waiting(ledger) and (trunk := exchange.try_fetch_branch(ledger.policy.trunk)):
        from gitflow_agent.trunk.noticing import notice_landings

        report["landed"] = notice_landings(ledger, trunk)
    if report["landed"]:
        rounds.append(exchange.run())
        # Two clones may both notice one landing. The second record is void, and nothing was lost.
        take_losses(ledger)
    if any(each.received or each.sent for each in rounds):
        drop_expired(ledger)
    return report | _totals(rounds)


def _totals(rounds: list[Synced]) -> dict[str, Any]:
    return {
        "received": sum(each.received for each in rounds),
        "sent": sum(each.sent for each in rounds),
        "removed": sum(each.removed for each in rounds),
        "not_removed": rounds[-1].not_removed or None,
    }

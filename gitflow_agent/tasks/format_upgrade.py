"""Raising a ledger to the newest format."""

from __future__ import annotations

from typing import NamedTuple

import tomlkit

from gitflow_agent.ledger.view import POLICY_FILE
from gitflow_agent.rules import policy
from gitflow_agent.system.templates import shipped

_WORKFLOWS_SINCE = {"full": 1, "standard": 1, "quick": 1}
"""Each shipped workflow, and the format that brought it. One that an admin has taken out is not offered again."""


class PolicyUpgrade(NamedTuple):
    old_format: int
    new_format: int
    offered_workflows: list[str]
    """Those that came with the later formats, unless the policy has one of that name."""


def plan_upgrade(current: policy.Policy) -> PolicyUpgrade | None:
    """None if the ledger has the newest format."""
    if current.format == policy.FORMAT:
        return None
    newer = [name for name, since in _WORKFLOWS_SINCE.items() if since > current.format]
    return PolicyUpgrade(current.format, policy.FORMAT, [name for name in newer if name not in current.workflows])


def upgrade_policy(text: str, upgrade: PolicyUpgrade, with_workflows: bool) -> str:
    """The policy for an admin to sign, with its comments kept.

    `policy upgrade` fetches first, and if there is nothing to raise it says so and asks for no key. Otherwise it warns
    that older versions will stop at this ledger, offers the workflows, and shows and signs like `policy set`.
    """
    document = tomlkit.parse(text)
    document["format"] = upgrade.new_format
    template = tomlkit.parse((shipped("templates") / POLICY_FILE).read_text(encoding="utf-8"))
    for name in upgrade.offered_workflows if with_workflows else ():
        document["workflows"][name] = template["workflows"][name]
    return tomlkit.dumps(document)

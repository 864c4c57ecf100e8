"""Raising a ledger to the newest format."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import tomlkit

from gitflow_agent.ledger.view import POLICY_FILE
from gitflow_agent.rules import policy
from gitflow_agent.stacks.detect import detect_junit, detect_setup
from gitflow_agent.system.templates import shipped


class PolicyUpgrade(NamedTuple):
    old_format: int
    new_format: int
    offered_workflows: list[str]
    """Those that came with the later formats, unless the policy has one of that name."""
    offered_setup: list[str]
    junit: list[str]


def plan_upgrade(current: policy.Policy, project: Path | None = None) -> PolicyUpgrade | None:
    """None if the ledger has the newest format. `project` is the work tree in which to detect the setup."""
    if current.format == policy.FORMAT:
        return None
    newer = [name for name, since in policy.WORKFLOWS_SINCE.items() if since > current.format]
    workflows = [name for name in newer if name not in current.workflows]
    setup = detect_setup(project) if project and current.format < policy.KEYS_SINCE["setup"] else []
    junit = detect_junit(project) if project and current.format < policy.KEYS_SINCE["junit"] else []
    return PolicyUpgrade(current.format, policy.FORMAT, workflows, setup, junit)


def upgrade_policy(text: str, upgrade: PolicyUpgrade, with_workflows: bool, takes_setup: bool = True) -> str:
    """The policy for an admin to sign, with its comments kept."""
    document = tomlkit.parse(text)
    document["format"] = upgrade.new_format
    if upgrade.junit:
        document["junit"] = upgrade.junit
    template = tomlkit.parse((shipped("templates") / POLICY_FILE).read_text(encoding="utf-8"))
    for name in upgrade.offered_workflows if with_workflows else ():
        document["workflows"][name] = template["workflows"][name]
    return with_setup(tomlkit.dumps(document), upgrade.offered_setup if takes_setup else [])


def with_setup(text: str, commands: list[str]) -> str:
    """With none, the key is left out, so that they are still detected once the project has dependencies."""
    if not commands:
        return text
    document = tomlkit.parse(text)
    setup = tomlkit.array(tomlkit.item(commands).multiline(len(commands) > 1).as_string())
    setup.trivia.indent = (
        "\n# Shell commands that ready a checkout for the checks. Without the key, they are detected.\n"
    )
    document["setup"] = setup
    return tomlkit.dumps(document)

"""The agents and commands that were chosen for a run or a loop.

They stay in this clone: no other writer of the ledger may name what runs here.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.agents.protocol import Role
from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.caps import Caps
from gitflow_agent.loop.operator import Operator
from gitflow_agent.loop.roles import RoleAgent, agents_by_role, not_heeded, settings_with
from gitflow_agent.rules.errors import EXIT_USAGE, Refusal
from gitflow_agent.settings import Choices, Settings
from gitflow_agent.system.files import write_atomically
from gitflow_agent.system.memos import read_memo


class KeptChoices(NamedTuple):
    choices: Choices
    time_limit: float | None = None
    """Seconds for each tick."""


class Configuration(NamedTuple):
    settings: Settings
    roles: dict[Role, RoleAgent]


def configure(ledger: Ledger, kept: Choices, flags: Choices, operator: Operator) -> Configuration:
    """Refuses a wrong agent, setting or prompt, before anything is signed or spent."""
    project = ledger.repository.root
    settings = settings_with(project, kept, flags)
    if flags.get("push") and ledger.remote is None:
        raise Refusal("no_remote", "--push needs a remote, and none is chosen", "run `git automaton sync`", EXIT_USAGE)
    operator.say(*not_heeded(settings, flags))
    return Configuration(settings, agents_by_role(settings, project))


def note_idle_cost(ledger: Ledger, caps: Caps, choices: Choices, operator: Operator) -> None:
    if caps.cost_usd and (billing := settings_with(ledger.repository.root, choices).agent.billing) != "api":
        operator.say(f"billing is `{billing}`, so --max-cost stops nothing; --max-tokens and --max-iterations do")


def keep_choices(repository: Repository, loop: str, kept: KeptChoices) -> None:
    content = json.dumps(kept.choices | {"time_limit": kept.time_limit})
    write_atomically(_file(repository, loop), content.encode(), mode=0o600)


def kept_choices(repository: Repository, loop: str) -> KeptChoices | None:
    choices: Choices | None = read_memo(_file(repository, loop), dict)
    if choices is None:
        return None
    time_limit = choices.pop("time_limit", None)
    return KeptChoices(choices, time_limit)


def _file(repository: Repository, loop: str) -> Path:
    return repository.private_dir / "loop" / "choices" / f"{loop}.json"

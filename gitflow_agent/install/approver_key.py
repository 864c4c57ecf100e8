"""The key with which the person in this clone signs."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from gitflow_agent.git.repository import Repository
from gitflow_agent.install.setup import person_name
from gitflow_agent.ledger.keys import default_key_path, public_key
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.text import one_line


def key_to_offer(repository: Repository) -> Path | None:
    """None once one has been chosen. The file may not exist yet."""
    return None if "automaton.key" in repository.config else default_key_path()


def use_key(ledger: Ledger, path: Path) -> list[str]:
    """Returns what an admin has to do before the key counts."""
    ledger.repository.set_config("automaton.key", os.path.abspath(path))
    public = public_key(path)
    if ledger.policy.person(public) is not None:
        return []
    name = shlex.quote(one_line(person_name(ledger.repository)))
    return ["To let you approve, an admin runs:", f"  git automaton trust add {name} '{public}'"]

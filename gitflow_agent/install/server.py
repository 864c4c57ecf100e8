"""A bare repository that judges what is pushed to it."""

from __future__ import annotations

from gitflow_agent.git.repository import Repository
from gitflow_agent.install.git_hooks import install
from gitflow_agent.install.setup import check_usable
from gitflow_agent.ledger.replay import Progress
from gitflow_agent.ledger.verify import verify_ledger
from gitflow_agent.rules.errors import Refusal


def guard_server(repository: Repository, root: str, progress: Progress) -> list[str]:
    """Returns what was done."""
    check_usable(repository)
    if repository.project:
        hint = "run it in the bare repository that people push to"
        raise Refusal("not_bare", "this repository has a work tree", hint)
    if repository.location.tip:
        verify_ledger(repository, root, progress)
    done = install.install(repository, ("pre-receive",))
    repository.set_config("automaton.root", root)
    return done

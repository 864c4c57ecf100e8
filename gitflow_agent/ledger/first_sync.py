"""A ledger that no remote has yet: where it could go, and whether another is there already."""

from __future__ import annotations

from gitflow_agent.git.repository import Repository

ONLY_HERE = "specs and approvals are on this disk alone"
_ASKING_SECONDS = 20


def unchosen_remotes(repository: Repository) -> list[str]:
    """Empty once one is chosen. `origin` stands for all, as it does for `sync`. Asks git for nothing but its config."""
    if "automaton.remote" in repository.config:
        return []
    names = repository.configured_remotes()
    return ["origin"] if "origin" in names else names


def how_to_share(remotes: list[str]) -> str:
    if len(remotes) == 1:
        from shlex import quote

        return f"to share them through {remotes[0]}, run `git automaton sync {quote(remotes[0])}`"
    return f"to share them, run `git automaton sync REMOTE` with one of: {', '.join(remotes)}"


def has_ledger(repository: Repository, remote: str) -> bool:
    """False also if it does not answer: `init` works offline."""
    from gitflow_agent.git.remote_refs import RemoteRefs
    from gitflow_agent.ledger.sync import LAYOUTS

    return RemoteRefs(repository, remote, _ASKING_SECONDS).has_any([layout.ledger for layout in LAYOUTS])

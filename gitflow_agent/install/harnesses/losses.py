"""Settings that `git stash -u` or `git clean` has taken away. Each `start` asks, so this imports nothing slow."""

from __future__ import annotations

from gitflow_agent.checkouts.excused import OURS, excused
from gitflow_agent.git.repository import Repository
from gitflow_agent.guard.calls import SETTINGS


def lost_guards(repository: Repository) -> list[str]:
    """They are not written again unasked: `git stash pop` fails on a file that is there."""
    written = excused(repository, OURS)
    return [
        f"{name} is not guarded, because {path} is gone; run `git stash pop` if it was stashed,"
        f" or else `git automaton connect {name}`"
        for name, path in SETTINGS.items()
        if path in written and not (repository.root / path).exists()
    ]

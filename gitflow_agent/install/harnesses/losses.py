"""Settings that `git stash -u` or `git clean` has taken away. Each `start` asks, so this imports nothing slow."""

from __future__ import annotations

from gitflow_agent.checkouts.excused import OURS, excused
from gitflow_agent.git.repository import Repository
from gitflow_agent.harnesses import all_harnesses


def lost_guards(repository: Repository) -> list[str]:
    """They are not written again unasked: `git stash pop` fails on a file that is there."""
    gone = {path for path in excused(repository, OURS) if not (repository.root / path).exists()}
    if not gone:
        return []
    return [
        f"{harness.name} is not guarded, because {harness.guard_file} is gone; run `git stash pop` if it was stashed,"
        f" or else `git automaton connect {harness.name}`"
        for harness in all_harnesses()
        if harness.has_hook and harness.guard_file in gone
    ]

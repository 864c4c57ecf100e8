"""What the commit hooks do in the usual case, without opening the ledger."""

from __future__ import annotations

import os
import time

from gitflow_agent.git.location import quick_git
from gitflow_agent.guard.permit import Denial
from gitflow_agent.rules.errors import Drift, EnvironmentFault, Refusal
from gitflow_agent.system.environment import agent_marker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitflow_agent.git.location import Location
    from gitflow_agent.guard.permit import Permit

TASK_TRAILER = "Automaton-Task"


def is_rebasing(location: Location) -> bool:
    folders = (os.path.join(location.git_dir, name) for name in ("rebase-merge", "rebase-apply"))
    return not location.branch and any(map(os.path.isdir, folders))


def by_hand(permit: Permit) -> bool:
    return permit.manual_until > time.time() and not agent_marker()


def judge_staged(location: Location, permit: Permit) -> list[Denial]:
    """Git's environment names the index, which is a temporary one during `commit -a` and `commit PATH`."""
    if by_hand(permit):
        return []
    options = ("--cached", "--name-only", "-z", "--no-renames", "--no-relative", "--ignore-submodules=none")
    code, output = quick_git(location.root, "diff", *options)
    if code:
        raise EnvironmentFault("git_failed", "git could not list the staged files", "run `git status` to see why")
    return [denial for path in output.split("\0")[:-1] if (denial := judge_committed(permit, path))]


def judge_committed(permit: Permit, path: str) -> Denial | None:
    if path.startswith(".automaton/tasks/"):
        return Denial(path, "artifacts are kept in the ledger, not in commits", "run `git rm --cached` on it")
    return permit.judge(path)


def drift_of(denials: list[Denial]) -> Drift:
    """For paths that have changed already."""
    refusal = refusal_of(denials)
    return Drift(refusal.message, refusal.hint)


def refusal_of(denials: list[Denial]) -> Refusal:
    """One refusal for many paths: those with the first path's reason, and a count of the rest."""
    from gitflow_agent.rules.text import some

    first = denials[0]
    paths = [denial.path for denial in denials if denial.reason == first.reason]
    others = [denial.path for denial in denials if denial.reason != first.reason]
    also = f"; nor may {some(others)}" if others else ""
    return Refusal("out_of_phase", f"{some(paths)} may not change: {first.reason}{also}", first.hint)

"""Commits that change paths which the phase forbids, and are in order all the same."""

from __future__ import annotations

import os

from gitflow_agent.changes.measure import branch_base, is_same_change
from gitflow_agent.git.diffs import changed_paths
from gitflow_agent.git.location import Location
from gitflow_agent.git.repository import OWN_IDENTITY, Repository
from gitflow_agent.guard.permit import Denial
from gitflow_agent.ledger import queries
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.system.files import read_if_present
from gitflow_agent.trunk.gate import Gate


def still_denied(location: Location, denials: list[Denial]) -> list[Denial]:
    repository = Repository(location, os.environ)
    head = repository.resolve("HEAD")
    if head is None:
        return denials
    staged = repository.run("write-tree")
    if merging := (read_if_present(repository.git_dir / "MERGE_HEAD") or b"").decode().split():
        own = _own_paths(repository, head, merging, staged)
        denials = [denial for denial in denials if denial.path in own]
    if not denials:
        return []
    ledger = Ledger.open(repository)
    task = queries.task_on_branch(ledger, repository.branch)
    # Squashing by hand stages the judged change once more.
    if task and task.change and not task.closed:
        base = repository.tree(branch_base(ledger, task, head))
        if is_same_change(repository, task.change, base, staged):
            return []
    amended = repository.resolve("HEAD^")
    for start in filter(None, (head, amended)):
        if Gate(ledger).covers(start, staged):
            return []
    return denials


def _own_paths(repository: Repository, head: str, others: list[str], staged: str) -> set[str]:
    """What a merge changes beyond git's automatic result, conflicted paths aside."""
    conflicts: set[str] = set()
    for other in others:
        options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
        tree, *conflicted = os.fsdecode(repository.attempt("merge-tree", *options, head, other).stdout).split("\0")
        conflicts.update(conflicted)
        head = repository.run("commit-tree", "-p", head, "-p", other, tree, input=b"merge", env=OWN_IDENTITY)
    return set(changed_paths(repository, repository.tree(head), staged)) - conflicts

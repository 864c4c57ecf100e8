"""What branches hold, and how they came by it."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from gitflow_agent.git.history import commit_ids
from gitflow_agent.git.repository import OWN_IDENTITY, Repository
from gitflow_agent.rules.ids import CommitId

_CREATED = "branch: Created from "
_MADE_A_COMMIT = re.compile(r"(commit( \(.*?\))?|cherry-pick|revert|am): (?!fast-forward$)|[^:]*: Merge made by ")
_REBASED = re.compile(r"\(finish\): \S+ onto (\w+)$")


class BranchCommit(NamedTuple):
    id: CommitId
    parents: list[CommitId]
    trailers: list[str]


class Branch(NamedTuple):
    ref: str

    @property
    def name(self) -> str:
        """Without its remote, so that a branch and its pushed copy have the same."""
        return self.ref.split("/", 2 if self.ref.startswith("refs/heads/") else 3)[-1]

    @property
    def label(self) -> str:
        return self.ref.split("/", 2)[-1]


class Move(NamedTuple):
    """An entry of a reflog."""

    commit: CommitId
    message: str

    @property
    def created_from(self) -> str | None:
        return self.message.removeprefix(_CREATED) if self.message.startswith(_CREATED) else None


def commits_beyond(
    repository: Repository, head: CommitId, known: Iterable[CommitId], trailer: str
) -> list[BranchCommit]:
    """Children before their parents, each with the values of one trailer."""
    layout = f"--format=%H;%P;%(trailers:key={trailer},valueonly,unfold,separator=%x20)"
    output = repository.run("rev-list", "--topo-order", "--no-commit-header", layout, head, "--not", *known, "--")
    rows = (line.split(";", 2) for line in output.split("\n") if line)
    return [BranchCommit(CommitId(commit), commit_ids(parents), values.split()) for commit, parents, values in rows]


def own_line(repository: Repository, head: str, known: Iterable[CommitId]) -> list[CommitId]:
    """Newest first, without what was merged in."""
    return commit_ids(repository.run("rev-list", "--first-parent", head, "--not", *known, "--"))


def containing(repository: Repository, commits: Iterable[CommitId]) -> list[Branch]:
    """The local and remote-tracking branches that have any of `commits`."""
    refs = repository.refs(*(f"--contains={commit}" for commit in commits), "refs/heads", "refs/remotes")
    return [branch for branch in map(Branch, refs) if branch.name != "HEAD"]


def unmerged_branches(repository: Repository, tips: Iterable[CommitId]) -> list[str]:
    """The local branches that are in the history of none of `tips`, the latest first."""
    refs = repository.refs("--sort=-committerdate", *(f"--no-merged={tip}" for tip in tips), "refs/heads")
    return [Branch(ref).name for ref in refs]


def reflog(repository: Repository, ref: str) -> list[Move]:
    """Oldest first. Empty where git has kept none."""
    output = repository.ask("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", ref, "--") or ""
    rows = (line.split(" ", 1) for line in reversed(output.split("\n")) if line)
    return [Move(CommitId(commit), message) for commit, message in rows]


def made_by(repository: Repository, moves: list[Move]) -> set[CommitId]:
    """The commits that came into being on a branch, and did not merely arrive there."""
    made = {move.commit for move in moves if _MADE_A_COMMIT.match(move.message)}
    for before, move in pairwise(moves):
        if rebased := _REBASED.search(move.message):
            made.update(commit_ids(repository.run("rev-list", move.commit, "--not", rebased[1], before.commit, "--")))
    return made


def reaching_all(repository: Repository, commits: list[CommitId]) -> str:
    """One commit with just their history, for commands that take only one. It is made if none of them will do."""
    tips = independent(repository, commits)
    if len(tips) == 1:
        return tips[0]
    parents = [word for tip in tips for word in ("-p", tip)]
    arguments = ("--no-gpg-sign", "-m", "What a rebase is to leave out", *parents, f"{tips[0]}^{{tree}}")
    return repository.run("commit-tree", *arguments, env=OWN_IDENTITY)


def on_no_ref(repository: Repository) -> list[str]:
    """Short ids of the commits that only HEAD has. A stash is soon dropped, so it does not count."""
    others = ("--not", "--exclude=refs/stash", "--glob=refs/*")
    return repository.run("rev-list", "--abbrev-commit", "HEAD", *others, "--").split()


def independent(repository: Repository, commits: list[CommitId]) -> list[CommitId]:
    """Those that no other of them has, in their order."""
    kept = repository.run("merge-base", "--independent", *commits).split()
    return [commit for commit in dict.fromkeys(commits) if commit in kept]

"""Which branches a repository has, here or at a remote, and which one is its default."""

from typing import NamedTuple

from gitflow_agent.git.location import GitCall, quick_git
from gitflow_agent.git.repository import Repository

HEADS = "refs/heads/"


class Branches(NamedTuple):
    names: set[str]
    default: str
    """Empty if it is not known. It need not exist."""


class Known(NamedTuple):
    local: set[str]
    fetched: Branches
    """One remote's, as they were last fetched."""
    tracking: set[str]
    """The branches of that remote which a local one of the same name follows. They need not exist any more."""
    tips: dict[str, str]
    """By the whole name of each ref."""

    def tips_of(self, branch: str) -> list[str]:
        return [tip for ref, tip in self.tips.items() if ref.endswith(f"/{branch}")]


def start_listing(repository: Repository, remote: str) -> GitCall:
    listing = (
        "for-each-ref",
        "--format=%(refname) %(objectname) %(symref) %(upstream)",
        HEADS,
        f"refs/remotes/{remote}/",
    )
    return GitCall(repository.folder, *listing, env=repository.env)


def known_branches(repository: Repository, remote: str, started: GitCall | None = None) -> Known:
    fetched = f"refs/remotes/{remote}/"
    local = set[str]()
    names = set[str]()
    tracking = set[str]()
    tips = {}
    default = ""
    for line in (started or start_listing(repository, remote)).result()[1].split("\n")[:-1]:
        ref, tip, target, upstream = line.split(" ")
        tips[ref] = tip
        if ref.startswith(HEADS):
            name = ref.removeprefix(HEADS)
            local.add(name)
            if upstream == fetched + name:
                tracking.add(name)
        elif ref == f"{fetched}HEAD":
            default = target.removeprefix(fetched)
        else:
            names.add(ref.removeprefix(fetched))
    return Known(local, Branches(names, default), tracking, tips)


def fetches_every_branch(repository: Repository, remote: str) -> bool:
    """A shallow or single-branch clone does not."""
    return repository.config.get(f"remote.{remote}.fetch", "").lstrip("+") == f"{HEADS}*:refs/remotes/{remote}/*"


def renamed_from(repository: Repository, old_name: str) -> str | None:
    """The branch that `git branch -m` made of it. A reflog moves with its branch, and notes the move."""
    wanted = ("--fixed-strings", f"--grep-reflog=renamed {HEADS}{old_name} to ", "--max-count=1")
    listing = ("log", "--walk-reflogs", "--no-show-signature", "--format=%gD", *wanted, "--branches", "--")
    entry = quick_git(repository.folder, *listing, env=repository.env)[1]
    return entry.partition("@{")[0].removeprefix(HEADS) or None

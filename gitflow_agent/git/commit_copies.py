"""Reading commits with their authors, and making them again on another parent."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from gitflow_agent.git.history import commit_ids
from gitflow_agent.git.repository import DURABLE, Repository
from gitflow_agent.git.unattended_commits import signs_commits
from gitflow_agent.rules.ids import CommitId, TreeId

_AUTHOR = re.compile(r"(.*?) ?<(.*?)> ?(.*)")


class Author(NamedTuple):
    name: str
    email: str
    date: str = ""
    """Empty for now."""

    def __str__(self) -> str:
        return f"{self.name} <{self.email}>"


class OwnCommit(NamedTuple):
    """A commit that is no merge."""

    id: CommitId
    parent: CommitId | None
    tree: TreeId
    author: Author
    message: str


def own_commits(repository: Repository, head: CommitId, known: list[CommitId]) -> list[OwnCommit]:
    """Parents before their children. Git gives names and messages in UTF-8, whatever they were written in."""
    layout = "--format=%H%n%P%n%T%n%an <%ae> %ad%n%B%x00"
    options = ("--reverse", "--topo-order", "--no-merges", "--no-commit-header", "--date=raw", "--encoding=UTF-8")
    found = []
    for record in repository.run("rev-list", *options, layout, head, "--not", *known, "--").split("\0")[:-1]:
        commit, parents, tree, author, message = record.removeprefix("\n").split("\n", 4)
        parent = next(iter(commit_ids(parents)), None)
        found.append(OwnCommit(CommitId(commit), parent, TreeId(tree), _author(author), message))
    return found


def recent_subjects(repository: Repository, head: CommitId) -> list[str]:
    """Of the first-parent line: enough to tell a project's style."""
    options = ("--first-parent", "--max-count=30", "--no-commit-header", "--encoding=UTF-8", "--format=%s")
    return repository.run("rev-list", *options, head, "--").split("\n")


def commit_tree(
    repository: Repository, tree: TreeId, parents: list[CommitId], message: str, author: Author | None = None
) -> CommitId:
    """With the user as its committer, and signed if their commits are."""
    repository.objects.flush()
    sign = ["-S"] if signs_commits(repository) else []
    arguments = [word for parent in parents for word in ("-p", parent)]
    env = {}
    if author:
        env = {"GIT_AUTHOR_NAME": author.name or author.email, "GIT_AUTHOR_EMAIL": author.email}
        if author.date:
            env["GIT_AUTHOR_DATE"] = f"@{author.date}"
    command = (*DURABLE, "-c", "i18n.commitEncoding=UTF-8", "commit-tree", *sign, *arguments, tree)
    return CommitId(repository.run(*command, input=os.fsencode(message), env=env))


def begin_history(repository: Repository, branch: str, message: str) -> CommitId:
    """An empty commit, as the first of a branch that has none."""
    commit = commit_tree(repository, TreeId(repository.run("mktree", input=b"").strip()), [], message)
    repository.move_ref(f"refs/heads/{branch}", commit, "")
    return commit


def _author(line: str) -> Author:
    found = _AUTHOR.fullmatch(line)
    return Author(*found.groups()) if found else Author(line, "")


def unnamed_merge(repository: Repository, tree: TreeId, parents: list[CommitId]) -> CommitId:
    """Only to measure from. It has no author and no date, so every clone makes the same one."""
    headers = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
    headers += [f"{role} git automaton <> 0 +0000" for role in ("author", "committer")]
    commit = repository.objects.add("commit", "\n".join([*headers, "", "Merge", ""]).encode())
    repository.objects.flush()
    return CommitId(commit)

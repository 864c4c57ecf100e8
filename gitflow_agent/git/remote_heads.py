"""The default branches of remotes, as this clone last heard of them."""

from __future__ import annotations

from gitflow_agent.git.repository import Repository


def default_branch(repository: Repository) -> str:
    """That of `origin`, or else of the first remote. Empty if none is known."""
    listed = repository.run("for-each-ref", "--format=%(refname:lstrip=2) %(symref:lstrip=3)", "refs/remotes/*/HEAD")
    heads = dict(line.split(" ") for line in listed.splitlines())
    return heads.get("origin/HEAD") or next(iter(heads.values()), "")

"""A diff as git prints it, for somebody to read."""

from __future__ import annotations

from gitflow_agent.git.repository import Repository


def diff_since(repository: Repository, base: str) -> str:
    """Up to HEAD, with a summary first. No program that the work tree names is run for it."""
    options = ("--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short", "--stat", "--patch")
    return repository.run("diff", *options, base, "HEAD", "--")

"""The command lines that commit some paths as a user would, through the hooks. The caller runs them."""

from __future__ import annotations


def staging_command(paths: list[str]) -> list[str]:
    return ["git", "--literal-pathspecs", "add", "--all", "--", *paths]


def commit_command(paths: list[str], message: str) -> list[str]:
    return ["git", "--literal-pathspecs", "commit", f"--message={message}", "--", *paths]

"""Searching a work tree's text, within a time."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from gitflow_agent.git.repository import Repository
from gitflow_agent.system.processes import Tail, supervise

_OUTPUT_LIMIT = 2 * 1024 * 1024
_COMMAND = (
    *("git", "-c", "grep.column=false", "-c", "grep.lineNumber=false", "--literal-pathspecs"),
    *("grep", "-zI", "--no-color", "--no-recurse-submodules"),
)


class MatchingLine(NamedTuple):
    path: str
    number: int
    text: str


class GrepResult(NamedTuple):
    lines: list[MatchingLine]
    problem: str
    """Why there may be more."""


def matching_lines(repository: Repository, pattern: str, under: str, seconds: float) -> GrepResult:
    """Up to ten of each file, untracked files included."""
    output, problem = _grep(repository, ("--line-number", "--max-count=10", "--untracked"), pattern, under, seconds)
    lines = []
    for record in output.split("\n"):
        path, _, rest = record.partition("\0")
        number, _, text = rest.partition("\0")
        if number.isdecimal():
            lines.append(MatchingLine(path, int(number), text))
    return GrepResult(lines, problem)


def files_by_word(repository: Repository, words: Sequence[str], seconds: float) -> dict[str, set[str]]:
    """The tracked files in which each word was found in the time."""
    if not words:
        return {}
    options = ("--only-matching", "--word-regexp", "--max-count=5")
    output, _ = _grep(repository, options, "|".join(words), ".", seconds)
    found: dict[str, set[str]] = {}
    for record in output.split("\n"):
        path, _, word = record.partition("\0")
        found.setdefault(word, set()).add(path)
    return {word: found[word] for word in words if word in found}


def _grep(repository: Repository, options: Sequence[str], pattern: str, under: str, seconds: float) -> tuple[str, str]:
    """Git's output, and what went wrong."""
    output = bytearray()
    errors = Tail(300)
    # Models write Perl's dialect, which is also much the faster. Some builds of git lack it.
    for dialect in ("-P", "-E"):
        ending = supervise(
            [*_COMMAND, dialect, *options, "-e", pattern, "--", under],
            repository.root.resolve(),
            repository.env,
            seconds,
            output.extend,
            errors.add,
            should_stop=lambda: len(output) > _OUTPUT_LIMIT,
        )
        if "USE_LIBPCRE" not in str(errors):
            break
    text = os.fsdecode(bytes(output))
    if ending.cause != "exited":
        return text, "the search was cut short"
    return text, str(errors).strip() if ending.code > 1 else ""


def words_in(repository: Repository, tree: str, words: list[str]) -> set[str]:
    """Those of `words` that some text file of the tree has, as a whole word."""
    options = ("--only-matching", "-h", "-I", "--word-regexp", "--fixed-strings", "--no-color", "--no-line-number")
    done = repository.attempt("grep", *options, "--no-column", "-f", "-", tree, input=os.fsencode("\n".join(words)))
    return set(os.fsdecode(done.stdout).splitlines())


def files_with_word(repository: Repository, tree: str, word: str) -> list[str]:
    options = ("--files-with-matches", "-z", "-I", "--word-regexp", "--fixed-strings", "--no-color", "--full-name")
    done = repository.attempt("grep", *options, "-e", word, tree)
    return [name.removeprefix(f"{tree}:") for name in os.fsdecode(done.stdout).split("\0")[:-1]]

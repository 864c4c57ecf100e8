"""Token estimates: of a text, and of the subtasks of a plan."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.documents import PlanEntry
from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.globs import literal
from gitflow_agent.rules.text import some

BYTES_A_TOKEN = 3
"""Most tokenizers get nearer four, so estimates err on the safe side."""
_WRITTEN_FOR_EACH_OF_SPEC = 4
_UNNAMED_FILE_TOKENS = 1500


class Estimate(NamedTuple):
    title: str
    tokens: int
    fits: bool


def count_tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / BYTES_A_TOKEN)


def clip(text: str, tokens: int, start_share: float = 0.5) -> str:
    """At most `tokens` of `text`: its start and its end, around a note of the gap."""
    data = text.encode(errors="replace")
    if len(data) <= tokens * BYTES_A_TOKEN:
        return data.decode()
    gap = b"\n[... left out for length ...]\n"
    room = tokens * BYTES_A_TOKEN - len(gap)
    start = int(room * start_share)
    return (data[:start] + gap + data[len(data) - (room - start) :]).decode(errors="ignore") if room > 0 else ""


def mentioned_paths(text: str) -> list[str]:
    """Words that could be the names of files."""
    words = (word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w./@+-]+", text))
    return list(dict.fromkeys(word for word in words if ("." in word or "/" in word) and len(word) < 256))


def estimate_subtask(repository: Repository, text: str, scope: Sequence[str], budget: int) -> int:
    """The spec, the code and tests that it calls for, and the files that must be read."""
    root = repository.root
    sizes = {}
    for name in [*(pattern.lstrip("/") for pattern in literal(scope)), *mentioned_paths(text)]:
        with suppress(OSError, ValueError):
            if (root / name).is_file() and (root / name).resolve().is_relative_to(root.resolve()):
                sizes[name] = (root / name).stat().st_size // BYTES_A_TOKEN
    # A large file is read in parts, and no split of the subtask would make it smaller.
    read = sum(min(size, budget // 4) for size in sizes.values() or [_UNNAMED_FILE_TOKENS])
    return count_tokens(text) * (1 + _WRITTEN_FOR_EACH_OF_SPEC) + read


def estimate_plan(repository: Repository, entries: Sequence[PlanEntry], budget: int) -> list[Estimate]:
    sizes = [estimate_subtask(repository, entry["text"], entry["scope"], budget) for entry in entries]
    return [Estimate(entry["title"], size, size <= budget) for entry, size in zip(entries, sizes, strict=True)]


def require_fit(estimates: Sequence[Estimate], budget: int) -> None:
    if large := [f"`{each.title}` (about {each.tokens:,})" for each in estimates if not each.fits]:
        message = f"a subtask may take {budget:,} tokens, and these need more: {some(large, 20)}"
        raise WorkFault("plan_too_large", message, "split each into subtasks with fewer files and shorter specs")


def planning_note(budget: int) -> str:
    # Half of the budget goes to the spec and what it calls for, at about two tokens a word.
    words = min(budget // 2 // (1 + _WRITTEN_FOR_EACH_OF_SPEC) // 2, 600)
    return (
        f"A subtask's spec, the files that it reads and the code that it writes must fit in {budget:,} tokens. "
        f"Name the few files that each needs, keep its spec under {words} words, and split any that needs more."
    )


def subtask_note(budget: int) -> str:
    return f"This subtask is sized for {budget:,} tokens: search first, and read large files in parts."

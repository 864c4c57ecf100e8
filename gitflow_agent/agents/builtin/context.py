"""Gathering the files that a task is most likely to need, within a budget and without reading the repository."""

from __future__ import annotations

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from gitflow_agent.agents.builtin.errors import Mistake
from gitflow_agent.agents.builtin.workspace import Workspace
from gitflow_agent.agents.file_map import FileMap
from gitflow_agent.agents.models.estimates import clip, count_tokens, mentioned_paths
from gitflow_agent.rules.globs import literal, within
from gitflow_agent.system.processes import Tail, supervise

_GREP_SECONDS = 1.0
_GREP_BYTES = 2 * 1024 * 1024
_CANDIDATES, _FILES, _WORDS, _IDENTIFIERS = 200, 8, 60, 12
_NAMED, _NOTED = 100.0, 6.0
_GUIDES = ("AGENTS.md", "CLAUDE.md")
_GENERATED = re.compile(r"(?:\.lock|-lock\.\w+|\.min\.\w+|\.map|\.svg|\.sum)$|^\.automaton/")
_IDENTIFIER = re.compile(
    r"`([A-Za-z_]\w{3,60})(?:\([^`]{0,80})?`|\b([A-Za-z]\w{0,40}(?:_[A-Za-z]|[a-z][A-Z])\w{0,40})\b(?!\.\w)", re.ASCII
)
_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[^\W\da-z_]{3,}")
_OUTLINE = re.compile(
    r"[ \t]{0,4}(?:(?:export|default|pub|public|private|static|async) )*"
    r"(?:def|class|fn|func|function|interface|struct|type|enum|impl) |#{1,3} [A-Z]"
)
_COMMON = re.compile(
    ".?.?|the|and|for|with|that|thi|from|are|not|but|all|any|each|when|then|than|into|have|must|should|will|can|may"
    "|add|use|new|make|spec|test|src|lib|file|code|return|acceptance|criteria|behaviour|problem"
)


class Context(NamedTuple):
    parts: list[str]
    """The most useful first."""
    whole: set[str]
    """The files that are shown in full."""

    @property
    def tokens(self) -> int:
        return count_tokens("\n\n".join(self.parts))


def shown(text: str) -> str:
    """A file's text as a model sees it."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").encode(errors="replace").decode()


def gather(workspace: Workspace, spec: str, named: Sequence[str], budget: int, has_code: bool = True) -> Context:
    """`named` are paths known to matter. Without `has_code` the files are only listed."""
    # Git searches the contents while we list the files.
    with ThreadPoolExecutor(1) as pool:
        holders = pool.submit(_holding, workspace, spec)
        file_map = FileMap(workspace.repository, workspace.files)
        scores = _by_name(workspace, spec, named, file_map)
    for paths in holders.result():
        for path in paths:
            scores[path] += 2 * _rarity(len(paths), len(workspace.files))
    ranked = _best(workspace, scores)
    related = (
        "Files that may matter: " + ", ".join(ranked[: 2 * _FILES]) if ranked and len(workspace.files) > 40 else ""
    )
    overview = clip(shown(f"{related}\n{file_map.overview()}".strip()), min(budget // 4, 500), start_share=1)
    context = Context([overview] if overview else [], set())
    guide = [name for name in _GUIDES if (workspace.root / name).exists()][:1]
    for path in dict.fromkeys([*guide, *ranked[: _FILES * has_code]]):
        # Leaves room for the next, and for the blank line between parts.
        room = (budget - context.tokens - 1) // (4 if path in guide else 1) * 2 // 3
        with suppress(Mistake, OSError):
            if (text := workspace.read(path)) and (part := _part(shown(path), shown(text), room)):
                context.parts.append(part[0])
                context.whole.update([path] * part[1])
    return context


def _part(path: str, text: str, room: int) -> tuple[str, bool] | None:
    if count_tokens(whole := f'<file path="{path}">\n{text}</file>') <= room:
        return whole, True
    lines = text.split("\n")
    outline = "\n".join(f"{number}: {line[:120]}" for number, line in enumerate(lines, 1) if _OUTLINE.match(line))
    head, tail = f'<outline path="{path}" lines="{len(lines)}">\n', "\n</outline>"
    outline = clip(outline, min(room, 600) - count_tokens(head + tail), start_share=1)
    return (head + outline + tail, False) if outline else None


def _by_name(workspace: Workspace, spec: str, named: Sequence[str], file_map: FileMap) -> dict[str, float]:
    """Scores for being mentioned, and for rare words that a path or its note shares with the spec."""
    files = workspace.files
    in_scope = [each.lstrip("/") for scope in workspace.permit.scopes or [] for each in literal(scope)]
    wanted = {*named, *mentioned_paths(spec)[:_WORDS], *in_scope}
    endings = tuple(f"/{name}" for name in wanted)
    scores: dict[str, float] = defaultdict(float)
    scores |= {path: _NAMED / 10 for path in files if path.endswith(endings)}
    scores |= dict.fromkeys(wanted.intersection(files), _NAMED)
    words = _words(spec)
    for word, paths in _paths_by_word(files, words).items():
        weight = _rarity(len(paths), len(files))
        for path in paths:
            scores[path] += weight * (2 if word in path.rpartition("/")[2].lower() else 1)
    for path in (path for word in words for path in file_map.noted_with(word)):
        scores[path] += _NOTED
    return scores


def _paths_by_word(files: Sequence[str], words: Sequence[str]) -> dict[str, list[str]]:
    wanted, found = set(words), defaultdict(list)
    for path in files:
        for word in wanted.intersection(_stems(path)):
            found[word].append(path)
    return found


def _best(workspace: Workspace, scores: dict[str, float]) -> list[str]:
    scopes = workspace.permit.scopes or []
    candidates = sorted(scores, key=lambda path: (-scores[path], path))[:_CANDIDATES]
    best = {path: scores[path] * (2 if scopes and within(scopes, path) else 1) for path in candidates}
    ranked = [path for path in sorted(best, key=lambda path: -best[path]) if _is_useful(workspace, path)]
    # What trails far behind costs tokens in every request and is seldom read.
    return [path for path in ranked if best[path] >= min(best[ranked[0]], _NAMED / 5) / 4]


def _rarity(count: int, total: int) -> float:
    return math.log(1 + total / max(count, 1))


def _words(spec: str) -> list[str]:
    return [
        word for word, _ in Counter(stem for stem in _stems(spec) if not _COMMON.fullmatch(stem)).most_common(_WORDS)
    ]


def _stems(text: str) -> list[str]:
    return [word.lower().removesuffix("s") for word in _WORD.findall(text)]


def _holding(workspace: Workspace, spec: str) -> list[set[str]]:
    """For each identifier of the spec, the files that have it."""
    identifiers = list(dict.fromkeys(quoted or bare for quoted, bare in _IDENTIFIER.findall(spec)))[:_IDENTIFIERS]
    holders: dict[str, set[str]] = {}
    if identifiers:
        options = ("--only-matching", "--word-regexp", "--max-count=5")
        for record in grep(workspace, options, "|".join(identifiers), ".", _GREP_SECONDS)[0].split("\n"):
            path, _, identifier = record.partition("\0")
            holders.setdefault(identifier, set()).add(path)
    return [holders[identifier] for identifier in identifiers if identifier in holders]


def _is_useful(workspace: Workspace, path: str) -> bool:
    try:
        return not _GENERATED.search(path) and os.path.isfile(workspace.root / workspace.resolve(path))
    except Mistake:
        return False


def grep(workspace: Workspace, options: Sequence[str], pattern: str, where: str, seconds: float) -> tuple[str, str]:
    """What git found in the time, and what went wrong. The caller must leave out files that may not be read."""
    found, errors, repository = bytearray(), Tail(300), workspace.repository
    fixed = (
        "-c",
        "grep.column=false",
        "-c",
        "grep.lineNumber=false",
        "--literal-pathspecs",
        "grep",
        "-zI",
        "--no-color",
    )
    # Models write Perl's dialect, which is also much the faster. Some builds of git lack it.
    for dialect in ("-P", "-E"):
        command = ["git", *fixed, "--no-recurse-submodules", dialect, *options, "-e", pattern, "--", where]
        ending = supervise(
            command,
            workspace.root,
            repository.env,
            seconds,
            found.extend,
            errors.add,
            should_stop=lambda: len(found) > _GREP_BYTES,
        )
        if "USE_LIBPCRE" not in str(errors):
            break
    problem = "the search was cut short" if ending.cause != "exited" else str(errors).strip() if ending.code > 1 else ""
    return os.fsdecode(bytes(found)), problem

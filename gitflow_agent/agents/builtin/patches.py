"""Edits and unified diffs as models write them: lax about line numbers and counts, and strict about the text."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from gitflow_agent.agents.builtin.errors import Mistake
from gitflow_agent.rules.text import shorten

_BOM = "\ufeff"
_BETWEEN_FILES = ("diff ", "index ", "new file mode", "deleted file mode", "```")


class HunkLine(NamedTuple):
    mark: str
    """A space, `-` or `+`."""
    text: str
    """Without its line break."""


@dataclass
class Hunk:
    start: int | None
    """How many lines its header says lie before it."""
    lines: list[HunkLine] = field(default_factory=list)
    unbroken: str = ""
    """The marks of the lines that end their file without a line break."""


@dataclass
class FileHunks:
    """One file's part of a diff. A file that is added has no `old` name, and one that is deleted no `new`."""

    old: str | None
    new: str | None
    hunks: list[Hunk] = field(default_factory=list)


def split_lines(text: str) -> list[str]:
    """With their breaks. Unlike `str.splitlines`, and like git, only a line feed ends a line."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def replace_once(text: str, old: str, new: str, path: str) -> str:
    """A model sees line feeds only, so the file's own line breaks are matched and kept."""
    pattern = r"\r?\n".join(map(re.escape, old.replace("\r\n", "\n").split("\n")))
    first = re.search(pattern, text)
    if first is None:
        raise Mistake(f"the old text is not in {path}; read the file, and copy the text exactly")
    after = first.start() + (2 if first[0].startswith("\r\n") else 1)
    if re.compile(pattern).search(text, after):
        raise Mistake(f"the old text is in {path} more than once; include more lines around it")
    return text[: first.start()] + with_breaks_of(text, new) + text[first.end() :]


def rewritten(text: str, new: str) -> str:
    """`new` in the place of all of `text`, saved as that was."""
    return _bom_of(text) + with_breaks_of(text, new.removeprefix(_BOM))


def with_breaks_of(text: str, new: str) -> str:
    return new.replace("\r\n", "\n").replace("\n", "\r\n") if 2 * text.count("\r\n") > text.count("\n") else new


def parse_patch(diff: str) -> list[FileHunks]:
    lines = diff.replace("\r\n", "\n").rstrip("\n").split("\n")
    patches: list[FileHunks] = []
    hunk = None
    at = 0
    while at < len(lines):
        line = lines[at]
        following = [*lines[at + 1 : at + 3], "", ""]
        at += 1
        if line.startswith("--- ") and following[0].startswith("+++ ") and following[1].startswith("@@"):
            patches.append(FileHunks(*_names(line[4:], following[0][4:])))
            hunk = None
            at += 1
        elif line.startswith("@@") and patches:
            hunk = Hunk(_start(line))
            patches[-1].hunks.append(hunk)
        elif line.startswith(_BETWEEN_FILES):
            hunk = None
        elif hunk and line.startswith("\\") and hunk.lines:
            hunk.unbroken += hunk.lines[-1].mark
        elif hunk and line[:1] in ("", " ", "-", "+"):
            hunk.lines.append(HunkLine(line[:1], line[1:]))
        elif line.strip() and (patches or line.startswith(("rename ", "new mode", "Binary "))):
            raise Mistake(f"line {at} of the diff must begin with a space, `-` or `+`: {shorten(line, 80)}")
    if not patches:
        raise Mistake("that is no unified diff: it needs a line `--- a/PATH`, a line `+++ b/PATH`, and `@@` hunks")
    for each in (each for patch in patches for each in patch.hunks):
        # An empty line is context that lost its space, unless it only sets the hunk off from the next.
        while each.lines and not each.lines[-1].mark:
            each.lines.pop()
        each.lines = [HunkLine(mark or " ", text) for mark, text in each.lines]
    return patches


def _names(old: str, new: str) -> tuple[str | None, str | None]:
    names = [name.split("\t")[0].strip().strip('"') for name in (old, new)]
    if all(name == "/dev/null" or name.startswith(prefix) for name, prefix in zip(names, ("a/", "b/"), strict=True)):
        names = [name if name == "/dev/null" else name[2:] for name in names]
    first, second = (None if name == "/dev/null" else name for name in names)
    if not (first or second):
        raise Mistake("the diff names no file")
    return first, second


def _start(header: str) -> int | None:
    match = re.match(r"@@ -(\d{1,9})(,0\b)?", header)
    if not match:
        return None
    # An empty range names the line before it, and any other its own first line.
    return int(match[1]) if match[2] else max(0, int(match[1]) - 1)


def apply_hunks(text: str, hunks: list[Hunk], path: str) -> str:
    """Every hunk is placed in the original text, so their order does not matter."""
    lines = split_lines(text.removeprefix(_BOM))
    line_break = with_breaks_of(text, "\n")
    bare = [line.removesuffix("\n").removesuffix("\r") for line in lines]
    placed = sorted(((_place(hunk, bare, path), hunk) for hunk in hunks), key=lambda pair: pair[0])
    result: list[str] = []
    at = 0
    ends_unbroken = bool(lines) and not lines[-1].endswith("\n")
    for start, hunk in placed:
        if start < at:
            raise Mistake(f"two hunks for {path} overlap")
        result += lines[at:start]
        at = start
        for mark, line in hunk.lines:
            if mark == "+":
                result.append(line + line_break)
                continue
            if mark == " ":
                result.append(lines[at])
            at += 1
        if hunk.unbroken and at == len(lines):
            ends_unbroken = hunk.unbroken != "-"
    whole = "".join(line if line.endswith("\n") else line + line_break for line in [*result, *lines[at:]])
    if ends_unbroken:
        whole = re.sub(r"\r?\n\Z", "", whole)
    return _bom_of(text) + whole


def _bom_of(text: str) -> str:
    return _BOM if text.startswith(_BOM) else ""


def _place(hunk: Hunk, lines: list[str], path: str) -> int:
    old = [line for mark, line in hunk.lines if mark != "+"]
    if hunk.start is not None and hunk.start <= len(lines) and lines[hunk.start : hunk.start + len(old)] == old:
        return hunk.start
    if not old and lines:
        raise Mistake(f"a hunk for {path} needs some unchanged lines to show where it goes")
    if not old:
        return 0
    found = [at for at, line in enumerate(lines) if line == old[0] and lines[at : at + len(old)] == old]
    if len(found) != 1:
        problem = "fits in several places; include more lines" if found else "does not match; read the file again"
        raise Mistake(f"the hunk for {path} that begins `{shorten(old[0], 60)}` {problem}")
    return found[0]

"""The text of a CI job. People add their own steps, so a file is told from the template that it was written from."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.line_edits import line_edits
from gitflow_agent.system.templates import fill, select, shipped

HEADER = "# Written by `git automaton connect`."
_MARKED = re.compile(r"^( *)([\w-]+): (.*?) +# set by connect[ \t]*$", re.MULTILINE)
_EARLIER_RELEASES = ("0.1.0",)


class Edition(NamedTuple):
    """One form of a template, with its `{values}` not filled in."""

    text: str
    is_outdated: bool = False


def template(name: str, has_witness: bool = False) -> str:
    """Only the package's: a job names commands and addresses, and anyone can have written the project's templates."""
    return select((shipped("templates") / "ci" / name).read_text(encoding="utf-8"), {"witness": has_witness})


def can_update(text: str) -> bool:
    return HEADER in text and bool(_MARKED.search(text))


def edition_of(text: str, template_name: str) -> Edition:
    """The one that it differs from least."""
    editions = [Edition(template(template_name, has_witness)) for has_witness in (False, True)]
    for release in _EARLIER_RELEASES:
        if (shipped("templates") / "ci" / release / template_name).exists():
            editions.append(Edition(template(f"{release}/{template_name}"), is_outdated=True))
    lines = set(_lines(text))
    return min(editions, key=lambda edition: len(lines ^ set(_lines(edition.text))))


def is_unedited(text: str, template_name: str) -> bool:
    return _lines(text) == _lines(edition_of(text, template_name).text)


def rewritten(path: str, present: str, old: str, new: str, values: Mapping[str, str]) -> str:
    """The template `new`, filled in, with the changes that people made to `old` in `present`."""
    base = _lines(old)
    # Git's merge would not do: it takes changes to neighbouring lines for a conflict.
    theirs = line_edits(base, _lines(present), is_exact=True)
    ours = [edit for edit in line_edits(base, _lines(new), is_exact=True) if edit not in theirs]
    merged: list[str] = []
    position = 0
    for edit in sorted(ours + theirs, key=lambda edit: (edit.start, edit.end)):
        if edit.start < position:
            message = f"{path} has an edit of yours where this release changes it too, at `{base[edit.start].strip()}`"
            hint = "move the file away, run this command again, and copy your edits into the new one"
            raise Refusal("file_exists", message, hint)
        merged += base[position : edit.start] + edit.lines
        position = edit.end
    text = "\n".join(merged + base[position:]) + "\n"
    wanted = {key: value for _, key, value in _MARKED.findall(present) + _MARKED.findall(fill(new, values))}
    return _MARKED.sub(lambda line: f"{line[1]}{line[2]}: {wanted[line[2]]} # set by connect", text)


def setting(text: str, key: str) -> str:
    found = re.search(rf"""^ *{key}: *(["']?)(.*?)\1 *(?: #.*)?$""", text, re.MULTILINE)
    return found[2] if found else ""


def _lines(text: str) -> list[str]:
    """Without the marked values, which are nobody's edit."""
    return _MARKED.sub(r"\1\2: _ # set by connect", text).removesuffix("\n").split("\n")

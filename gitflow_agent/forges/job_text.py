"""The text of a CI job. People add their own steps, so once a file exists only its marked lines are ours to change."""

from __future__ import annotations

import re

from gitflow_agent.system.templates import shipped

HEADER = "# Written by `git automaton connect`."
_MARKED = re.compile(r"^( *)(\w+): (.*?) +# set by connect[ \t]*$", re.MULTILINE)
_EARLIER_COMMENTS = (
    "# From the commit that this checkout was merged onto, the checks run here, beside the dependencies.",
)


def template(name: str) -> str:
    """Only the package's: a job names commands and addresses, and anyone can have written the project's templates."""
    return (shipped("templates") / "ci" / name).read_text(encoding="utf-8")


def can_update(text: str) -> bool:
    return HEADER in text and bool(_MARKED.search(text))


def is_unedited(text: str, template_name: str) -> bool:
    """Our own comments may be those of an earlier release. Any other comment is an edit."""
    fresh = template(template_name)
    ours = {*_EARLIER_COMMENTS, *(line.strip() for line in fresh.splitlines() if line.lstrip().startswith("#"))}

    def rest(job: str) -> list[str]:
        return [line for line in _MARKED.sub("", job).splitlines() if line.strip() not in ours]

    return (HEADER in text) == (HEADER in fresh) and rest(text) == rest(fresh)


def updated(present: str, fresh: str) -> str:
    """`present` with the marked values of `fresh`, or all of `fresh` if nothing is present."""
    values = {key: value for _, key, value in _MARKED.findall(fresh)}

    def renewed(line: re.Match[str]) -> str:
        indent, key, value = line.groups()
        return f"{indent}{key}: {values.get(key, value)} # set by connect"

    return _MARKED.sub(renewed, present) or fresh


def setting(text: str, key: str) -> str:
    found = re.search(rf"""^ *{key}: *(["']?)(.*?)\1 *(?: #.*)?$""", text, re.MULTILINE)
    return found[2] if found else ""

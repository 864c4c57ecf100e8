"""Files that the package ships, and that the home folder or the project may replace."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from gitflow_agent.rules.documents import decode
from gitflow_agent.rules.events import DOCUMENT_LIMIT
from gitflow_agent.system.environment import automaton_home
from gitflow_agent.system.files import read_if_present


def shipped(folder: str) -> Path:
    """`hooks` or `templates`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / "data" / folder if (package / "data").is_dir() else package.parent / folder


def search_path(project: Path | None) -> list[Path]:
    folders = [Path(automaton_home()), shipped("templates")]
    return [project / ".automaton", *folders] if project else folders


def read_text(path: Path) -> str | None:
    """A file that a person wrote: UTF-8, with or without a byte-order mark, of at most 1 MiB."""
    content = read_if_present(path, DOCUMENT_LIMIT + 1)
    return None if content is None else decode(content, str(path))


def locate_template(name: str, project: Path | None) -> Path | None:
    """The first `name` in the project, the home folder or the package."""
    paths = [folder / name for folder in search_path(project)]
    # A cloned repository can hold links, and private files that they lead to must reach neither a model nor the ledger.
    if project and (
        not (real := Path(os.path.realpath(paths[0]))).is_relative_to(project)
        or ".git" in real.relative_to(project).parts
    ):
        del paths[0]
    return next((path for path in paths if path.is_file()), None)


def is_replaced(name: str, project: Path | None) -> bool:
    """Whether the project or the home folder has its own."""
    return locate_template(name, project) != shipped("templates") / name


def find_template(name: str, project: Path | None) -> str | None:
    path = locate_template(name, project)
    return read_text(path) if path else None


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replaces `{name}` in one pass, so braces in the values and unknown names stay as they are."""
    return re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), template)


def without_empty_lines(template: str, values: Mapping[str, str]) -> str:
    """A placeholder that has a line to itself, and nothing to say, leaves no blank lines behind."""
    empty = {name for name, value in values.items() if not value}
    return re.sub(r"(?m)^\{(\w+)\}\n\n?", lambda line: "" if line[1] in empty else line[0], template)


def select(template: str, conditions: Mapping[str, object]) -> str:
    """Resolves `<if name>…<else>…</if>`, which may be nested. With an unknown name, it stays as it is."""
    inner = r"((?:(?!<if \w+>|<else>|</if>).)*)"
    choice = re.compile(rf"<if ({'|'.join(map(re.escape, conditions))})>{inner}(?:<else>{inner})?</if>", re.DOTALL)
    while conditions and choice.search(template):
        template = choice.sub(lambda match: match[2] if conditions[match[1]] else match[3] or "", template)
    return template

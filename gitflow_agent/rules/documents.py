"""Reading artifacts as the fold does.

Every release must replay a stored document to the same state, so what `parse_verdict` and `parse_plan` return can never
change, even where it is wrong. A new document goes through `rules.reading` first.
"""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import TypedDict

from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.events import DOCUMENT_LIMIT
from gitflow_agent.rules.fields import LINE_LIMIT

SUBTASK_LIMIT = 200
_DECORATION = " \t*_`#>+-"


class PlanEntry(TypedDict):
    title: str
    text: str
    after: list[str]
    scope: list[str]


def decode(document: bytes, name: str) -> str:
    if len(document) > DOCUMENT_LIMIT:
        raise WorkFault("too_large", f"{name} is larger than the limit of 1 MiB", "shorten it and try again")
    try:
        return document.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise WorkFault("bad_encoding", f"{name} is not UTF-8 (byte {error.start})", "save it as UTF-8") from None


def _without_any_comments(text: str) -> str:
    kept = []
    position = 0
    while (start := text.find("<!--", position)) >= 0 and (end := text.find("-->", start)) >= 0:
        kept += [text[position:start], "\n" * text.count("\n", start, end)]
        position = end + 3
    return "".join(kept) + text[position:]


def marked_lines(text: str) -> Iterator[tuple[int, str, bool]]:
    """Each line outside comments, with its number and whether it is prose rather than fenced code."""
    fence = ""
    for number, line in enumerate(_without_any_comments(text).split("\n"), 1):
        marker = re.match(r" *(`{3,}(?=[^`]*$)|~{3,})", line[:LINE_LIMIT])
        yield number, line, not (fence or marker)
        if marker and not fence:
            fence = marker[1]
        elif marker and marker[1].startswith(fence):
            fence = ""


def labelled(line: str, label: str) -> str | None:
    """The value in `Label: value`, however Markdown decorates the label."""
    name, colon, value = line.replace("：", ":").partition(":")
    if not colon or name.strip(_DECORATION + "\xa0").casefold() != label:
        return None
    marks = name[: len(name) - len(name.lstrip(_DECORATION))].split(" ")[-1].lstrip("#>")
    # Only marks that close the label's own emphasis go: `Scope: **/*.py` keeps its stars.
    if marks and not name.rstrip().endswith(marks):
        value = value.removeprefix(marks) if value.startswith(marks) else value.rstrip().removesuffix(marks)
    return value.strip()


def parse_verdict(text: str, name: str) -> str:
    """`pass` or `fail`."""
    found: dict[str, int] = {}
    under_heading = False
    for number, line, prose in marked_lines(text):
        if not prose or not line.strip():
            continue
        value = labelled(line, "verdict")
        if value is None and under_heading and _verdict_word(line, alone=True):
            value = line
        under_heading = line.strip(_DECORATION + ":").casefold() == "verdict"
        if value and value.strip(_DECORATION):
            word = _verdict_word(value, alone=False)
            if word is None:
                message = f"{name}, line {number}: the verdict is neither pass nor fail"
                raise WorkFault("bad_verdict", message, "write `Verdict: pass` or `Verdict: fail`")
            found.setdefault(word, number)
    if len(found) == 2:
        message = f"{name} says pass on line {found['pass']} and fail on line {found['fail']}"
        raise WorkFault("bad_verdict", message, "keep one verdict")
    if not found:
        raise WorkFault("bad_verdict", f"{name} has no verdict", "add a line `Verdict: pass` or `Verdict: fail`")
    return next(iter(found))


def _verdict_word(value: str, alone: bool) -> str | None:
    """A reason may follow after punctuation. `pass or fail`, `pass/fail` and `pass if…` decide nothing."""
    ending = r"[ \t*_`.!]*$" if alone else r"(?!\W*(pass|fail)\W*$)[ \t*_`]*($|[.,;:!(—–✅❌✓✔]|- )"
    match = re.match(rf"[ \t*_`✅❌✓✔\ufe0f]*(pass|fail)(?:ed)?{ending}", value[:LINE_LIMIT].strip().lower())
    return match[1] if match else None


def parse_plan(text: str, name: str) -> list[PlanEntry]:
    """The entries of a decomposition, each after those that it depends on. `after` holds their titles."""
    entries: dict[str, PlanEntry] = {}
    bodies: dict[str, list[str]] = {}
    dependencies: list[tuple[str, int, str]] = []
    key = ""
    for number, line, prose in marked_lines(text):
        if prose and re.match(r" {0,3}##[ \t\xa0]+\S", line):
            title = " ".join(line.split()[1:]).removesuffix(" ##")
            key = _title_key(title)
            if key in entries or not key or len(title) > LINE_LIMIT or len(entries) == SUBTASK_LIMIT:
                rule = f"titles must differ and be short, and a plan has at most {SUBTASK_LIMIT} subtasks"
                raise WorkFault("bad_plan", f"{name}, line {number}: {rule}", "change that heading")
            entries[key] = {"title": title, "text": "", "after": [], "scope": []}
            bodies[key] = []
        elif key and prose and (value := labelled(line, "after")) is not None:
            dependencies.append((key, number, value))
        elif key and prose and (value := labelled(line, "scope")) is not None:
            entries[key]["scope"] += filter(None, (glob.strip(" \t`") for glob in value.split(",")))
        elif key:
            bodies[key].append(line)
    if not entries:
        raise WorkFault("bad_plan", f"{name} has no subtasks", "give each subtask a heading `## Title` and its spec")
    for key, entry in entries.items():
        entry["text"] = "\n".join(bodies[key]).strip()
        if not entry["text"]:
            raise WorkFault("bad_plan", f"{name}: `{entry['title']}` has no spec", "write one under its heading")
    return _in_dependency_order(entries, dependencies, name)


def _in_dependency_order(
    entries: dict[str, PlanEntry], dependencies: list[tuple[str, int, str]], name: str
) -> list[PlanEntry]:
    graph: dict[str, list[str]] = {key: [] for key in entries}
    for key, number, value in dependencies:
        for other in map(_title_key, [value] if _title_key(value) in entries else value.split(",")):
            if other in entries and other not in graph[key]:
                graph[key].append(other)
                entries[key]["after"].append(entries[other]["title"])
            elif other not in entries and other not in ("", "none", "nothing", "n/a"):
                message = f"{name}, line {number}: no subtask is called `{other}`"
                raise WorkFault("bad_plan", message, "name a `## Title` of this file after `After:`")
    try:
        return [entries[key] for key in TopologicalSorter(graph).static_order()]
    except CycleError as error:
        cycle = " → ".join(entries[key]["title"] for key in error.args[1])
        raise WorkFault("cycle", f"{name} has a cycle: {cycle}", "remove one of those `After:` lines") from None


def _title_key(title: str) -> str:
    return " ".join(title.strip(_DECORATION + '".').casefold().split())

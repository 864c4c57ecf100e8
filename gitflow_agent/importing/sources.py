"""From a path to the plan that it holds."""

from __future__ import annotations

import re
from pathlib import Path

from gitflow_agent.importing.beads import looks_like_beads, read_beads
from gitflow_agent.importing.checklists import read_checklist
from gitflow_agent.importing.folders import read_folders
from gitflow_agent.importing.json_files import read_entries, without_title
from gitflow_agent.importing.own import read_own
from gitflow_agent.importing.plans import Plan, read_file
from gitflow_agent.importing.taskmaster import read_taskmaster
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.text import some

_FILES = ("issues.jsonl", ".beads/issues.jsonl", "tasks.json", "tasks/tasks.json", ".taskmaster/tasks/tasks.json")
_SEE_FORMATS = "run `git automaton import -h` for the formats"


def locate(path: Path, format: str | None) -> tuple[Path, str | None]:
    """The plan's own file or folder, given that or a folder around it, and its format if that is known by now."""
    if not path.exists():
        raise Refusal("bad_import", f"there is no {path}", "name a file or folder with tasks")
    if not path.is_dir():
        if format in ("backlog", "folders"):
            raise Refusal("bad_import", f"{path} is not a folder", "name the folder that holds the tasks")
        return path, format
    found = _plans_within(path)
    if format in ("backlog", "folders"):
        found = {each: kind for each, kind in found.items() if kind == format} or {path: format}
    if len(found) > 1:
        raise Refusal("bad_import", f"{path} holds several plans: {some(list(map(str, found)))}", "name one of them")
    if not found:
        raise Refusal("bad_import", f"found no tasks in {path}", _SEE_FORMATS)
    source, kind = found.popitem()
    return source, kind or format


def read_path(path: Path, format: str | None) -> Plan:
    if format == "backlog":
        from gitflow_agent.importing.backlog import read_backlog

        return _not_empty(read_backlog(path), str(path))
    if format == "folders":
        return _not_empty(read_folders(path), str(path))
    return read_text(read_file(path), str(path), format)


def read_text(text: str, name: str, format: str | None) -> Plan:
    format = format or _format_of(text, name)
    if format == "checklist":
        return _not_empty(read_checklist(text, name), name)
    if format == "taskmaster":
        return read_taskmaster(text, name)
    entries = read_entries(text, name)
    is_beads = format == "beads" or (format is None and looks_like_beads(entries))
    return read_beads(entries) if is_beads else read_own(entries)


def _format_of(text: str, name: str) -> str | None:
    """None for JSON Lines, where the fields tell whose they are."""
    suffix, start = Path(name).suffix.casefold(), without_title(text).lstrip()
    if suffix in (".jsonl", ".ndjson"):
        return None
    if suffix in (".md", ".markdown") or (suffix != ".json" and start[:1] not in ("{", "[", "")):
        return "checklist"
    return "taskmaster" if start[:1] == "{" and re.search(r'(?<!\\)"tasks"\s*:\s*\[', start, re.IGNORECASE) else None


def _plans_within(path: Path) -> dict[Path, str | None]:
    found: dict[Path, str | None] = {path / name: None for name in (*_FILES, "tasks.md") if (path / name).is_file()}
    around = [path.parent] if path.name == "tasks" else []
    for folder in (*around, path, path / "backlog", path / ".backlog"):
        if any(re.match(r"\w+-[0-9.]+ - ", each.name) for each in folder.glob("[tc]*/*.md")):
            found[folder] = "backlog"
    for folder in (path / "tasks", path):
        if any(next(folder.glob(f"{above}/[Ss][Pp][Ee][Cc].[Mm][Dd]"), None) for above in ("*", "*/*")):
            # spec-kit's `specs/` has a spec in each folder too, but its tasks are in the files beside them.
            found |= dict.fromkeys(sorted(folder.glob("*/tasks.md"))) or {folder: "folders"}
            break
    return {
        each: kind for each, kind in found.items() if each.resolve().is_relative_to(path.resolve()) or each in around
    }


def _not_empty(plan: Plan, name: str) -> Plan:
    if not plan.items:
        hint = "write each task as `- [ ] Title`" if plan.format == "checklist" else _SEE_FORMATS
        raise Refusal("bad_import", f"found no tasks in {name}", hint)
    return plan

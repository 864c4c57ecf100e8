"""A generated file's patch in a few lines, for a person who signs it unread."""

from __future__ import annotations

import re

from gitflow_agent.changes.generated import is_lock_file
from gitflow_agent.changes.locked_packages import download_sources, locked_versions
from gitflow_agent.git.diffs import FilePatch, sides
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.text import one_line, some

_LINES_TO_READ = 20
_CHARACTERS_TO_READ = 5000
_PACKAGES_SHOWN = 12
# A new package is new code to trust. More than this many are a warning by their number.
_NEW_PACKAGES_SHOWN = 50
_ARCHIVE = re.compile(r"/((?:@[\w.-]+/)?[\w.-]+)/-/[^\s\"]+\.tgz")


def generated_summary(repository: Repository, patch: FilePatch) -> list[str]:
    """Lines that are safe to print. None at all for a patch that is better shown: a short one, or a binary file's."""
    if patch.lines <= _LINES_TO_READ and len(patch.text) <= _CHARACTERS_TO_READ:
        return []
    path = patch.change.path
    old, new = (side.decode(errors="replace") for side in sides(repository, patch.change))
    lines = [f"{'lock' if is_lock_file(path) else 'generated'} file, not shown: +{patch.added} -{patch.removed} lines"]
    before = locked_versions(path, old)
    after = locked_versions(path, new)
    if before is not None and after is not None:
        lines += _package_lines(before, after)
        if strangers := sorted(set(_ARCHIVE.findall(new)) - set(_ARCHIVE.findall(old)) - after.keys()):
            lines.append(f"downloaded under another package's name: {', '.join(strangers)}")
    # Every one is named, since the one that matters could be put last.
    if sources := sorted(download_sources(new) - download_sources(old)):
        lines.append(f"addresses that are new in it: {one_line(', '.join(sources))}")
    elif is_lock_file(path):
        lines.append("it names no new host or repository")
    return lines


def _package_lines(before: dict[str, set[str]], after: dict[str, set[str]]) -> list[str]:
    changed = [name for name in sorted(before.keys() & after.keys()) if before[name] != after[name]]
    groups = {
        "changed": [f"{name} {_listed(before[name])} to {_listed(after[name])}" for name in changed],
        "added": [f"{name} {_listed(after[name])}" for name in sorted(after.keys() - before.keys())],
        "removed": sorted(before.keys() - after.keys()),
    }
    lines = [
        f"{len(names)} {what}: {some(names, _NEW_PACKAGES_SHOWN if what == 'added' else _PACKAGES_SHOWN)}"
        for what, names in groups.items()
        if names
    ]
    return lines or ["no package or version differs, so something else in it does"]


def _listed(versions: set[str]) -> str:
    return "/".join(sorted(versions))

"""Differences between trees. Attributes, rename detection and diff drivers play no part: a change could set them."""

import os
from typing import NamedTuple

from gitflow_agent.git.repository import Repository
from gitflow_agent.git.trees import SUBMODULE, Entry, is_folder, read_tree
from gitflow_agent.rules.ids import TreeId

_BLOB_LIMIT = 8 * 1024 * 1024


class FileChange(NamedTuple):
    """A side that does not exist is None."""

    path: str
    old: Entry | None
    new: Entry | None


class FilePatch(NamedTuple):
    change: FileChange
    added: int
    removed: int
    text: str
    binary: bool

    @property
    def lines(self) -> int:
        """Those that it adds and those that it removes."""
        return self.added + self.removed


def changed_files(repository: Repository, old: TreeId | None, new: TreeId | None) -> list[FileChange]:
    """Reads only the folders that differ. Trees that exist only in memory will do."""
    changes = []
    pending: list[tuple[str, str | None, str | None]] = [("", old, new)] if old != new else []
    while pending:
        prefix, *trees = pending.pop()
        before, after = (read_tree(repository.objects, tree) if tree else {} for tree in trees)
        for name in before.keys() | after.keys():
            entries = before.get(name), after.get(name)
            if entries[0] == entries[1]:
                continue
            path = prefix + os.fsdecode(name)
            folders = [entry[1].hex() if entry and is_folder(entry) else None for entry in entries]
            files = [entry if entry and not is_folder(entry) else None for entry in entries]
            if any(folders):
                pending.append((f"{path}/", folders[0], folders[1]))
            if any(files):
                changes.append(FileChange(path, *files))
    return sorted(changes, key=lambda change: change.path)


def changed_paths(repository: Repository, old: TreeId, new: TreeId) -> list[str]:
    return [change.path for change in changed_files(repository, old, new)]


def content_of(repository: Repository, entry: Entry | None) -> bytes:
    """Past 8 MiB, a binary stand-in."""
    if entry is None:
        return b""
    if entry[0] == SUBMODULE:
        return f"Subproject commit {entry[1].hex()}\n".encode()
    data = repository.objects.read(entry[1].hex(), _BLOB_LIMIT).data
    return b"\0" + entry[1] if data is None else data


def sides(repository: Repository, change: FileChange) -> tuple[bytes, bytes]:
    return content_of(repository, change.old), content_of(repository, change.new)


def added_bytes(repository: Repository, change: FileChange) -> int:
    """Of the lines that are new; for a binary file, all of it."""
    old, new = sides(repository, change)
    if change.new and _is_binary(new):
        return int(repository.run("cat-file", "-s", change.new[1].hex()))
    known = set(old.splitlines())
    return sum(len(line) for line in new.splitlines() if line not in known)


def patch(repository: Repository, change: FileChange) -> FilePatch:
    old, new = sides(repository, change)
    binary = any(_is_binary(side) for side in (old, new))
    added, removed, text = (0, 0, "") if binary else compare(old, new)
    return FilePatch(change, added, removed, text, binary)


def compare(old: bytes, new: bytes) -> tuple[int, int, str]:
    """Lines added, lines removed, and the hunks of a unified diff."""
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    result = Patch.create_from(old, new, flag=DiffOption.FORCE_TEXT)
    _, marker, hunks = result.data.partition(b"\n@@")
    _, added, removed = result.line_stats
    return added, removed, (marker[1:] + hunks).decode(errors="surrogateescape")


def _is_binary(content: bytes) -> bool:
    """Stricter than git, for which one NUL in a comment would hide a source file from the person who signs."""
    start = content[:8000]
    return start.startswith(b"\0") or (b"\0" in start and start.decode(errors="replace").count("\ufffd") > 1)

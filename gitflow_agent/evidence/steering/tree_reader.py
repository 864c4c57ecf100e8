"""Reading single files of a tree."""

from __future__ import annotations

import os

from gitflow_agent.git.diffs import content_of
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.trees import Entry, is_folder, read_tree
from gitflow_agent.rules.ids import TreeId


class TreeReader:
    """One version of the project. It reads only the folders that it is asked about. The root is the empty path."""

    def __init__(self, repository: Repository, tree: TreeId) -> None:
        self._repository = repository
        self._listings = {"": self._read(tree)}

    def listing(self, folder: str) -> dict[str, Entry]:
        if folder not in self._listings:
            entry = self.entry(folder)
            self._listings[folder] = self._read(entry[1].hex()) if entry and is_folder(entry) else {}
        return self._listings[folder]

    def entry(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        return self.listing(folder).get(name)

    def has_file(self, path: str) -> bool:
        entry = self.entry(path)
        return entry is not None and not is_folder(entry)

    def content(self, path: str) -> bytes:
        return content_of(self._repository, self.entry(path)) if self.has_file(path) else b""

    def text(self, path: str) -> str:
        return self.content(path).decode(errors="surrogateescape")

    def _read(self, tree: str) -> dict[str, Entry]:
        return {os.fsdecode(name): entry for name, entry in read_tree(self._repository.objects, tree).items()}


def folders_above(path: str) -> list[str]:
    """From the root down."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts))]

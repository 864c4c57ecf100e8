"""The project's files as a forge will see them: on a branch, or on their way there in the work tree."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from gitflow_agent.git.files import paths_at, unignored_paths
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.events import DOCUMENT_LIMIT
from gitflow_agent.system.templates import read_text


class ProjectFiles(NamedTuple):
    repository: Repository
    ref: str = ""
    """Empty for the work tree."""

    def read(self, path: str) -> str:
        """Empty if it is missing, or cannot be read."""
        if self.ref:
            found = self.repository.objects.find(f"{self.ref}:{path}", DOCUMENT_LIMIT)
            content = found.data if found and found.data else b""
            return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        try:
            return read_text(work_tree_file(self.repository, path)) or ""
        except Refusal:
            return ""

    def paths(self) -> list[str]:
        return paths_at(self.repository, self.ref) if self.ref else unignored_paths(self.repository)

    def describe(self, path: str) -> str:
        if not self.ref:
            return path
        branch = self.ref.split("/", 2)[2]
        return f"{path} on {branch}"


def work_tree_file(repository: Repository, path: str) -> Path:
    file = repository.root / path
    if file.resolve() != repository.root.resolve() / path or file.is_dir():
        raise Refusal("file_exists", f"{path} is a folder, or leads through a symbolic link", "move that away")
    return file

"""The file map in memory: a repository's folders, and notes on its files from people and from earlier tasks."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from gitflow_agent.agents.memory import Memory
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.text import one_line, shorten

NOTE_LIMIT = 300
_FOLDER_LIMIT = 40
_OWN = "# Files\n\nA line like ``- `src/api.py`: the routes`` helps to find that file. Yours go here, and are kept."
_LEARNT = "## From tasks"
_FOLDERS = "## Folders"
_NOTE = re.compile(r"^[ \t]*[-*+][ \t]+`?([^`:\n]+)`?[ \t]*:[ \t]*(.*)", re.MULTILINE)


class FileMap:
    def __init__(self, repository: Repository, files: Sequence[str]) -> None:
        self._memory = Memory(repository)
        self._files = files
        counts = Counter(path.rpartition("/")[0] for path in files)
        folders = Counter[str]()
        for folder, count in counts.items():
            folders["/".join(folder.split("/")[:2])] += count
        largest = sorted(folder for folder, _ in folders.most_common(_FOLDER_LIMIT) if folder)
        self._folders = [f"{one_line(folder)}/ ({folders[folder]})" for folder in largest]
        self._memory.update("files.md", self._with_notes)
        own, learnt = _sections(self._memory.read("files.md"))
        self._own = dict(_NOTE.findall(own))
        self._notes = dict(_NOTE.findall(learnt)) | self._own

    @property
    def lists_every_file(self) -> bool:
        return len(self._files) <= _FOLDER_LIMIT

    def overview(self) -> str:
        notes = "".join(f"{path}: {note}\n" for path, note in self._own.items())
        if self.lists_every_file:
            return f"{notes}Files: {', '.join(self._files) or 'none yet'}"
        at_root = [path for path in self._files if "/" not in path and not path.startswith(".")][:20]
        return (
            f"{notes}Folders, with their counts of files: {', '.join(self._folders)}\nAt the root: {', '.join(at_root)}"
        )

    def noted_with(self, word: str) -> list[str]:
        return [path for path, note in self._notes.items() if word in note.lower()]

    def note(self, paths: Sequence[str], title: str) -> None:
        """Remembers which task changed these files."""
        lines = [f"- `{one_line(path)}`: {one_line(shorten(title, 80))}" for path in paths[:20]]
        self._memory.update("files.md", lambda text: self._with_notes(text, lines))

    def _with_notes(self, text: str, more: Sequence[str] = ()) -> str:
        own, learnt = _sections(text)
        by_path = {}
        for line in filter(None, [*learnt.split("\n"), *more]):
            note = _NOTE.match(line)
            by_path[note[1] if note else line] = line
        notes = "\n".join(list(by_path.values())[-NOTE_LIMIT:])
        return "\n\n".join(filter(None, [own or _OWN, _LEARNT, notes, _FOLDERS, "\n".join(self._folders)])) + "\n"


def _sections(text: str) -> tuple[str, str]:
    """People's part and the tasks' part. The folders are only ever counted anew, but a note put among them is kept."""
    upper, heading, folders = text.rpartition(f"\n{_FOLDERS}\n")
    if not heading:
        upper = text
        folders = ""
    own, _, learnt = upper.partition(_LEARNT)
    misplaced_notes = [line for line in folders.split("\n") if line.strip() and not re.search(r"/ \(\d+\)\s*$", line)]
    return "\n".join([own.strip(), *misplaced_notes]).strip(), learnt.strip()

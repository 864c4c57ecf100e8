"""Guarding ignored files of a linked work tree against `git worktree remove`. `hooks/git/lookout.sh` says how."""

from __future__ import annotations

import os
from pathlib import Path

from gitflow_agent.git.repository import Repository
from gitflow_agent.system.files import read_if_present, write_atomically
from gitflow_agent.system.templates import shipped

SPARES = "drafts"
"""In our private folder, with a folder for each task, and in that one for each work tree."""
_FOLDER = "automaton-lookout"
_CONFIG = f'[core]\n\tfsmonitor = . \\"$GIT_DIR/{_FOLDER}/lookout.sh\\"\n\tfsmonitorHookVersion = 2\n'


class Lookout:
    """It is in git's config only while it has something to watch, and for this work tree alone."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.folder = repository.git_dir / _FOLDER
        self._include_key = f"includeif.gitdir:./worktrees/{repository.git_dir.name}.path"

    def watch_drafts(self, task_id: str) -> None:
        """They are copied to the spares now, and whenever git looks at the work tree."""
        if not (mark := self.folder / "drafts" / task_id).exists():
            self._post()
            write_atomically(mark, b"")
            self.repository.attempt("--no-optional-locks", "status", "--porcelain", "--", ".automaton")

    def forget_drafts(self, task_id: str) -> None:
        if (mark := self.folder / "drafts" / task_id).exists():
            mark.unlink()
            discard_spare(self.repository.private_dir / SPARES / task_id / self.repository.git_dir.name)
            if not any(self.folder.glob("*/*")):
                self.repository.set_config(self._include_key, None)
                _remove(self.folder)

    def watch_hidden(self, path: str) -> None:
        """Once that file changes, the .gitignore beside it is deleted, unless somebody has changed that too."""
        file = self.repository.root / path
        name = os.fsencode(path).hex()
        self._post()
        write_atomically(self.folder / "ignores" / name, file.with_name(".gitignore").read_bytes())
        write_atomically(mark := self.folder / "hidden" / name, os.fsencode(f"{path}\n"))
        written = file.stat().st_mtime_ns
        os.utime(mark, ns=(written, written))

    def would_displace_monitor(self) -> bool:
        monitors = (self.repository.ask("config", "--get-all", "core.fsmonitor") or "").splitlines()
        return any(monitor != "false" and _FOLDER not in monitor for monitor in monitors)

    def _post(self) -> None:
        repository = self.repository
        name = self.repository.git_dir.name
        script = (shipped("hooks") / "git" / "lookout.sh").read_bytes()
        if read_if_present(self.folder / "lookout.sh") == script:
            return
        for key, path in _includes(repository).items():
            if not (repository.common_dir / path).parent.parent.exists():
                repository.set_config(key, None)
        if self._include_key not in repository.config:
            repository.set_config(self._include_key, f"worktrees/{name}/{_FOLDER}/config")
        write_atomically(self.folder / "lookout.sh", script)
        write_atomically(self.folder / "config", _CONFIG.encode())


def orphaned_spares(repository: Repository, task_id: str, is_wiped_here: bool) -> list[Path]:
    """The copies of a task's folder from work trees that have been removed since, and from this one if it has none."""
    admin = repository.common_dir / "worktrees"
    return [
        spare
        for spare in sorted((repository.private_dir / SPARES / task_id).glob("*"))
        if not (admin / spare.name / _FOLDER / "drafts" / task_id).exists()
        or (is_wiped_here and admin / spare.name == repository.git_dir)
    ]


def discard_spare(spare: Path) -> None:
    _remove(spare)
    for folder in (spare.parent, spare.parent.parent):
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


def dismiss_lookouts(repository: Repository) -> None:
    """Only the spares of removed work trees stay."""
    for key in _includes(repository):
        repository.set_config(key, None)
    for folder in repository.common_dir.glob(f"worktrees/*/{_FOLDER}"):
        for mark in folder.glob("drafts/*"):
            discard_spare(repository.private_dir / SPARES / mark.name / folder.parent.name)
        _remove(folder)


def _remove(folder: Path) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)


def _includes(repository: Repository) -> dict[str, str]:
    entries = repository.config.items()
    return {key: path for key, path in entries if key.startswith("includeif.") and path.endswith(f"/{_FOLDER}/config")}

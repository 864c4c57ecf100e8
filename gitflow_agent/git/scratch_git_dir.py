"""A throwaway stand-in for the git directory that work trees share, for a sandbox to show in its place."""

from __future__ import annotations

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gitflow_agent.git.repository import DURABLE, Repository
from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.system.files import read_if_present, write_atomically

_REPLACED = ("objects", "refs", "packed-refs", "reftable", "logs", "lfs")
_SHARED_OBJECTS = "shared-objects"


class ScratchGitDir:
    """It has a copy of every ref, and borrows the objects. The rest is the real thing, read-only."""

    def __init__(self, repository: Repository, folder: Path) -> None:
        self._repository = repository
        self._path = folder / "git"
        self._objects = folder / "objects"
        self._head_file = repository.git_dir / "automaton-head"
        self._branch = f"refs/heads/{repository.branch}"
        self._began_at = repository.commit(self._branch)
        common = repository.common_dir
        entries = [entry for entry in common.iterdir() if entry.name not in _REPLACED and not _is_passing(entry)]
        self.read_only = tuple(entries)
        self.writable = (common / "lfs",)
        self.copies = ((common, self._path), (common / "objects", self._objects))
        self.stand_ins = ((common / _SHARED_OBJECTS, common / "objects"), (common / "objects/info", folder / "info"))
        self.noting_head = f"git rev-parse HEAD >{shlex.quote(str(self._head_file))}"
        """The command that ends the work in the sandbox."""
        self._head_file.unlink(missing_ok=True)
        self._objects.mkdir()
        if "filter.lfs.clean" in repository.config:
            (common / "lfs").mkdir(exist_ok=True)
        (self._path / "refs").mkdir(parents=True)
        write_atomically(folder / "info/alternates", f"../{_SHARED_OBJECTS}\n".encode())
        for link in filter(Path.is_symlink, entries):
            (self._path / link.name).symlink_to(link.readlink())
        self._copy_refs()

    def take_objects(self) -> None:
        """Also after a failure, since the index may name them. They are hashed again on the way."""
        repository = self._repository
        env = {"GIT_OBJECT_DIRECTORY": str(self._objects)}
        names = repository.run("cat-file", "--batch-all-objects", "--batch-check=%(objectname)", env=env)
        if names:
            pack = repository.attempt("pack-objects", "--stdout", "-q", input=f"{names}\n".encode(), env=env).stdout
            repository.run(*DURABLE, "unpack-objects", "-q", input=pack, shielded=True)

    def take_commit(self) -> None:
        repository = self._repository
        made = repository.resolve(os.fsdecode(read_if_present(self._head_file, 100) or b"").strip() + "^{commit}")
        if made is None or not repository.is_ancestor(self._began_at, made):
            raise WorkFault("commit_failed", f"a git hook took commits off {repository.branch}", "mend that hook")
        repository.move_ref(self._branch, made, self._began_at)

    def restore_head(self) -> None:
        """HEAD belongs to the work tree, and so is the real one. It must not lead us to commit on another branch."""
        self._head_file.unlink(missing_ok=True)
        if self._repository.ask("symbolic-ref", "--quiet", "HEAD") != self._branch:
            self._repository.run("symbolic-ref", "HEAD", self._branch)

    def _copy_refs(self) -> None:
        tables = self._repository.common_dir / "reftable"
        if tables.is_dir():
            _copy_tables(tables, self._path / "reftable")
            return
        refs = self._repository.refs("refs/heads", "refs/tags", "refs/remotes", "refs/notes", "refs/automaton")
        lines = "".join(f"{target} {name}\n" for name, target in refs.items())
        write_atomically(self._path / "packed-refs", os.fsencode(lines))


@contextmanager
def scratch_git_dir(repository: Repository) -> Iterator[ScratchGitDir]:
    """For a linked work tree that is on a branch."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = ScratchGitDir(repository, Path(folder))
        try:
            yield scratch
        finally:
            scratch.restore_head()


def _is_passing(entry: Path) -> bool:
    """Locks and the state of the person's own commands, which may be gone before the sandbox starts."""
    return (
        entry.is_file() and entry.name not in ("HEAD", "config", "shallow") and not entry.name.startswith("automaton")
    )


def _copy_tables(source: Path, target: Path) -> None:
    """Another git may merge tables meanwhile, and then lists the new ones."""
    target.mkdir()
    while True:
        listed = (source / "tables.list").read_text()
        with suppress(FileNotFoundError):
            for name in listed.split():
                shutil.copyfile(source / name, target / name)
        if (source / "tables.list").read_text() == listed:
            (target / "tables.list").write_text(listed)
            return

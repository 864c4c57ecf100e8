"""The loop's work trees. Each is locked while a job has it, and is used again once nothing unsaved is in it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from gitflow_agent.checkouts.excused import own_uncommitted
from gitflow_agent.checkouts.pool import remove_checkouts
from gitflow_agent.git import files, worktrees
from gitflow_agent.git.hooks import include_for_work_trees
from gitflow_agent.git.other_folders import untracked_in
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.unattended import Hookless
from gitflow_agent.git.worktree_links import WORKSPACE_PREFIX, default_work_tree, mend_links
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.ignored import IgnoredFiles
from gitflow_agent.loop.journal import CrashJournal
from gitflow_agent.rules.errors import Overtaken, Refusal
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import ARTIFACT_FOLDER
from gitflow_agent.system.folders import remove
from gitflow_agent.tasks.artifacts import unsaved_drafts

_LITTER_KEPT = 5000


class Workspace:
    """One of the loop's work trees, with its lock and its journal. `acquire` it, then `open` it."""

    def __init__(self, repository: Repository, name: str) -> None:
        self.name = name
        self.path = _place(repository, name)
        self.journal = CrashJournal(_folder(repository) / f"{name}.json")
        self.records = _folder(repository) / name
        """A folder for what we know of its dependencies."""
        self.put_aside = self.records / "put-aside"
        """Names the uncommitted work, while a commit is rehearsed without it."""
        self.has_persons_draft = False
        self._lock = FileLock(_folder(repository) / f"{name}.lock", thread_local=False)
        self._ledger: Ledger | None = None

    @property
    def is_open(self) -> bool:
        return self._ledger is not None

    @property
    def ledger(self) -> Ledger:
        assert self._ledger is not None
        return self._ledger

    @property
    def ignored(self) -> IgnoredFiles:
        return IgnoredFiles(self.ledger, self.journal)

    @property
    def repository(self) -> Repository:
        return self.ledger.repository

    @property
    def head(self) -> CommitId:
        """Through the reader that is running already: a tick asks a dozen times."""
        return CommitId(self.repository.objects.read("HEAD").id)

    def with_hooks(self) -> Repository:
        """For asking about them. Only the commit in the sandbox runs them."""
        return Repository.discover(self.path)

    def is_taken(self) -> bool:
        try:
            with self._lock.acquire(blocking=False):
                return False
        except Timeout:
            return True

    def acquire(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        self.journal.load()
        return True

    def release(self) -> None:
        if self.is_open:
            self.repository.objects.close()
        self._lock.release()

    def open(self) -> None:
        self._ledger = Ledger.open(Hookless.discover(self.path))

    def is_idle(self) -> bool:
        """On no branch, where we left it, and with nothing of anybody's in it."""
        if self.repository.branch or self.journal.tick or self.journal.rival_at or own_uncommitted(self.repository):
            return False
        return self.repository.resolve("HEAD") == self.journal.left_at

    def has_drafts(self) -> bool:
        """Of any task that was ever here, and never handed in."""
        return any(map(unsaved_drafts, (self.path / ARTIFACT_FOLDER).glob("*/")))

    def detach(self, commit: CommitId) -> None:
        self.journal.left_at = commit
        self.journal.save()
        worktrees.detach(self.repository, commit)

    @contextmanager
    def noting_litter(self, checkout: Path) -> Iterator[None]:
        """Remembers the untracked files that a check makes in `checkout`: a reviewer who runs it makes them here."""
        before = untracked_in(self.repository, checkout)
        yield
        if made := untracked_in(self.repository, checkout) - before:
            self.journal.litter = sorted({*self.journal.litter, *made})[:_LITTER_KEPT]
            self.journal.save()

    def sweep(self) -> None:
        litter = set(self.journal.litter)
        for path in files.untracked(self.repository) & litter if litter else ():
            with suppress(OSError):
                (self.path / path).unlink()


def arranging(repository: Repository) -> FileLock:
    """Git fails if it meets a work tree that another git is still making, and two jobs must not take one branch."""
    return FileLock(_folder(repository).with_suffix(".lock"))


def workspace_at(repository: Repository, path: Path) -> Workspace | None:
    """The workspace at `path`, locked; None if that is not one of ours."""
    workspace = Workspace(repository, path.name)
    if not path.name.startswith(WORKSPACE_PREFIX) or workspace.path.resolve() != path.resolve():
        return None
    if not workspace.acquire():
        raise Overtaken("claimed", f"another run is working in {path}", "let it finish, or stop it")
    workspace.open()
    return workspace


def idle_workspace(repository: Repository, pool: str, commit: CommitId) -> Workspace:
    """Locked. A new one begins at `commit`."""
    present = {path.resolve() for path in worktrees.checkouts(repository)}
    for number in count(1):
        workspace = Workspace(repository, f"{WORKSPACE_PREFIX}{pool}-{number}")
        if not workspace.acquire():
            continue
        if not workspace.path.exists() and not workspace.journal.tick:
            remove(workspace.records)
            workspace.journal.clear()
            workspace.journal.left_at = commit
            workspace.journal.save()
            worktrees.add_detached(repository, workspace.path, commit)
            present.add(workspace.path.resolve())
        if workspace.path.resolve() in present:
            workspace.open()
            if workspace.is_idle():
                return workspace
        workspace.release()
    raise AssertionError("the numbers do not end")


def unattended(repository: Repository) -> Iterator[Workspace]:
    """Each workspace that no job has, locked in turn and not yet opened. Its folder may have been deleted."""
    for file in sorted(_folder(repository).glob("*.json")):
        workspace = Workspace(repository, file.stem)
        if workspace.acquire():
            try:
                yield workspace
            finally:
                workspace.release()


def uninstall(repository: Repository) -> list[str]:
    """Removes the idle work trees. One that is in use, or has anything unsaved, stays."""
    done = remove_checkouts(repository)
    if relay_folder(repository).exists():
        remove_relay(repository)
    for workspace in unattended(repository):
        with suppress(Refusal):
            workspace.open()
            has_nested = any(workspace.path.resolve() in each.parents for each in worktrees.checkouts(repository))
            if not workspace.is_idle() or workspace.has_drafts() or has_nested:
                done.append(f"kept {workspace.path}, which holds unfinished work")
                continue
            if notice := workspace.ignored.put_away().notice():
                done.append(notice)
            worktrees.remove_worktree(repository, workspace.path)
            done.append(f"removed the work tree {workspace.path}")
            with suppress(OSError):
                workspace.path.parent.rmdir()
    return done


def relay_folder(repository: Repository) -> Path:
    """The hooks of these work trees, where the project's own folder has no room for ours."""
    return repository.common_dir / "automaton-relay"


def remove_relay(repository: Repository) -> None:
    include_for_work_trees(repository, WORKSPACE_PREFIX, relay_folder(repository), is_wanted=False)
    remove(relay_folder(repository))


def forget_deleted(repository: Repository, workspace: Workspace) -> None:
    """Git would go on counting its branch as checked out."""
    for folder in mend_links(repository):
        if folder.name == workspace.name and not folder.exists():
            with suppress(Refusal):
                worktrees.remove_worktree(repository, folder)


def _place(repository: Repository, name: str) -> Path:
    """One that was made before the project's folder was renamed stays where it is."""
    usable = (folder for folder, is_usable in mend_links(repository).items() if is_usable and folder.name == name)
    return next(usable, default_work_tree(repository, name))


def _folder(repository: Repository) -> Path:
    return repository.private_dir / "loop" / "workspaces"

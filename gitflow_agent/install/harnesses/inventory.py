"""The files that we changed in one work tree, with what was there before, so that all of it can be undone."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.checkouts.excused import OURS, excuse, excused
from gitflow_agent.git import tracking
from gitflow_agent.git.excludes import exclude
from gitflow_agent.git.files import is_tracked
from gitflow_agent.git.lookout import Lookout
from gitflow_agent.git.placeholders import is_placeholder
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.worktrees import checkouts, fingerprint
from gitflow_agent.guard.traces import FOLDER
from gitflow_agent.harnesses import NAMES, harness_named
from gitflow_agent.harnesses.facts import MARK, Harness
from gitflow_agent.install.git_hooks.shim import remove_if_empty, rewrite
from gitflow_agent.install.harnesses.edits import Edit, WholeFile, is_outdated
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.events import DOCUMENT_LIMIT
from gitflow_agent.system.files import read_if_present, write_atomically


class EditedFile(NamedTuple):
    before: str | None
    """None if there was no file."""
    after: str


class Inventory:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.folder = repository.git_dir / FOLDER
        with _explained(self.folder / "installed.json"):
            kept = json.loads(read_if_present(self.folder / "installed.json") or b"{}")
            self._files = {path: EditedFile(**change) for path, change in kept.get("files", {}).items()}
        self.names: list[str] = kept.get("names", [])
        self._folders: list[str] = kept.get("folders", [])
        self._unseen: list[str] = kept.get("unseen", [])

    def has(self, path: str, edit: Edit) -> bool:
        with _explained(self.place(path)):
            text = self.read(path)
            return text is not None and edit.is_in(text)

    def check_loadable(self, harness: Harness) -> None:
        """A harness that cannot load its settings may go on without a word, and without the guard."""
        with _explained(self.place(harness.guard_file)):
            text = self.read(harness.guard_file) or ""
        if cause := harness.unloadable(self.repository.root, text if text.strip() else "{}"):
            message = f"{harness.name} loads no hook from {harness.guard_file}: {cause}"
            raise Refusal("bad_settings", message, "correct it, then try again")

    def is_tracked(self, path: str) -> bool:
        return is_tracked(self.repository, self._real(path))

    def apply(self, edits: Mapping[str, Edit], name: str | None) -> list[str]:
        """The paths that changed. If one file cannot be understood, none is written."""
        changes = {path: change for path, edit in edits.items() if (change := self._change(path, edit, name))}
        parents = {str(parent) for path in changes for parent in Path(self._real(path)).parents}
        self._folders += [folder for folder in parents if not (self.repository.root / folder).exists()]
        self._files |= changes
        if name and name not in self.names:
            self.names.append(name)
        self._save()
        for path, change in changes.items():
            if change.before is None and _is_private(path):
                # Else `git add -A` would stage a protected file, and `git stash -u` would switch the guard off.
                exclude(self.repository, [self._real(path)])
            self._write(path, change.after)
        self._excuse([*changes, *self._unexcused(edits.keys() - changes.keys())])
        return list(changes)

    def _unexcused(self, paths: set[str]) -> list[str]:
        """Those that are as we wrote them, in a run that was killed before it could excuse them."""
        written = [path for path in paths if path in self._files and self.read(path) == self._files[path].after]
        marks = excused(self.repository, OURS)
        return [path for path in written if marks.get(self._real(path)) not in ("any", fingerprint(self.place(path)))]

    def _excuse(self, paths: list[str]) -> None:
        # People and harnesses go on to add settings of their own.
        shared = [path for path in paths if not (_is_private(path) or self.is_tracked(path))]
        marks = {self._real(path): "any" if path in shared else fingerprint(self.place(path)) for path in paths}
        excuse(self.repository, OURS, marks)

    def _change(self, path: str, edit: Edit, name: str | None) -> EditedFile | None:
        with _explained(self.place(path)):
            text = self.read(path)
            # A whole file may be an earlier release's, which is replaced if we wrote it here.
            if text is not None and edit.is_in(text) and not (isinstance(edit, WholeFile) or is_outdated(edit, text)):
                return None
            before = self._undone(path, edit)
            after = edit.add(before)
            if name and path == harness_named(name).guard_file and not edit.is_in(after):
                hint = f"move it away, then run `git automaton connect {name}`"
                raise Refusal("file_exists", f"{path} holds other text, and is not ours to change", hint)
        return None if after == text else EditedFile(before, after)

    def _save(self) -> None:
        files = {path: change._asdict() for path, change in self._files.items()}
        kept = {"names": self.names, "files": files, "folders": self._folders, "unseen": self._unseen}
        # Settings can contain keys.
        write_atomically(self.folder / "installed.json", json.dumps(kept).encode(), 0o600)

    def apply_copies(self, edits: Mapping[str, Edit], name: str | None) -> None:
        """Where nobody ran `connect`. In a linked work tree, untracked files would stop `git worktree remove`.

        info/exclude would hide their names in every work tree, so each folder gets a .gitignore that hides itself.
        Git deletes and overwrites what is ignored, so that .gitignore lasts only until somebody edits a copy.
        """
        changed = self.apply(edits, name)
        # The lookout would take the place of the user's file system monitor for good.
        if changed and not Lookout(self.repository).would_displace_monitor():
            self._hide(changed)
        for path in edits:
            self._watch_hidden(path)

    def _hide(self, changed: list[str]) -> None:
        if self.repository.git_dir == self.repository.common_dir:
            return
        made = [Path(self._real(path)) for path in changed if self._files[path].before is None]
        # A .gitignore at the top would be taken for the project's own.
        shared = [path for path in made if path.parent.name and not _is_private(str(path))]
        for folder in {path.parent for path in shared}:
            lines = "".join(f"/{path.name}\n" for path in shared if path.parent == folder)
            self.apply({(folder / ".gitignore").as_posix(): WholeFile(f"/.gitignore\n{lines}")}, None)

    def _watch_hidden(self, path: str) -> None:
        ignore = Path(self._real(path)).with_name(".gitignore").as_posix()
        if path not in self._files or ignore not in self._files or self.read(ignore) != self._files[ignore].after:
            return
        if self._files[path].before is None and self.read(path) == self._files[path].after:
            Lookout(self.repository).watch_hidden(self._real(path))
        else:
            self._write(ignore, None)

    def apply_unseen(self, path: str, edit: Edit) -> None:
        """For a work tree of a loop's own: git is told to overlook our change even in a tracked file."""
        if self.has(path, edit):
            return
        if self.is_tracked(path):
            tracking.overlook_changes(self.repository, self._real(path))
            self._unseen.append(self._real(path))
        self._hide(self.apply({path: edit}, None))

    def undo(self, edits: Mapping[str, Edit]) -> list[str]:
        done = []
        for path in self._files:
            try:
                with _explained(self.place(path)):
                    edit = edits.get(path, WholeFile(""))
                    text = self.read(path)
                    before = self._undone(path, edit)
                    committed = self.repository.objects.find(f"HEAD:{self._real(path)}")
                    is_shared = committed and (before is None or edit.is_in((committed.data or b"").decode()))
            except Refusal as refusal:
                done.append(f"left {path}, whose hooks now do nothing: {refusal.message}")
                continue
            if is_shared and text is not None:
                done.append(f"left {path}, which is committed; its hooks now do nothing in this clone")
            elif text != before:
                self._write(path, before)
                done.append(f"removed {path}" if before is None else f"took our part out of {path}")
            elif text not in (None, self._files[path].before):
                done.append(f"left {path}, which somebody has edited")
        for path in self._unseen:
            tracking.notice_changes(self.repository, path)
        for folder in sorted(self._folders, reverse=True):
            remove_if_empty(self.repository.root / folder)
        return done

    def place(self, path: str) -> Path:
        return self.repository.root / self._real(path)

    def read(self, path: str) -> str | None:
        if self._placeholders(path):
            return None
        content = read_if_present(self.place(path), DOCUMENT_LIMIT + 1)
        if content and len(content) > DOCUMENT_LIMIT:
            raise ValueError("it is larger than 1 MiB")
        return None if content is None else content.decode()

    def _placeholders(self, path: str) -> list[Path]:
        """What a sandbox has left in the place of the file, or of a folder above it."""
        root = self.repository.root
        real = Path(self._real(path))
        return [root / each for each in (real, *real.parents) if is_placeholder(str(root), each.as_posix())]

    def _undone(self, path: str, edit: Edit) -> str | None:
        """The file as it would be had we never touched it."""
        text = self.read(path)
        kept = self._files.get(path)
        if text is None or kept is None:
            return text
        return kept.before if text == kept.after else edit.remove(text, kept.before)

    def _real(self, path: str) -> str:
        """Projects often link `.claude/skills` to `.agents/skills`. A link out of the work tree is not followed."""
        root = self.repository.root.resolve()
        real = (root / path).resolve()
        if not real.is_relative_to(root) or ".git" in real.relative_to(root).parts:
            message = f"{path} leads through a symbolic link to {real}, which is not part of the project"
            raise Refusal("bad_settings", message, "replace the link by a copy, then connect again")
        return real.relative_to(root).as_posix()

    def _write(self, path: str, text: str | None) -> None:
        place = self.place(path)
        for placeholder in self._placeholders(path):
            placeholder.unlink()
        if text is None:
            place.unlink(missing_ok=True)
        elif place.exists():
            rewrite(place, text.encode())
        else:
            write_atomically(place, text.encode())


def inventories(repository: Repository) -> list[Inventory]:
    """Of every work tree of the clone, the main checkout first."""
    folders = [folder for folder in checkouts(repository) if (folder / ".git").exists()]
    return [Inventory(Repository.discover(folder)) for folder in folders]


def connected(repository: Repository) -> list[Harness]:
    """In any work tree of the clone."""
    names = {name for inventory in inventories(repository) for name in inventory.names}
    return [harness_named(name) for name in NAMES if name in names]


def _is_private(path: str) -> bool:
    """Wholly ours, or local by convention. Any other name a teammate may commit, and git overwrites ignored files."""
    return MARK in path or ".local." in path


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RecursionError) as error:
        raise Refusal("bad_settings", f"{path} cannot be read: {error}", "correct it, then try again") from None

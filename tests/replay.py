"""Runs a set-up step once, and gives its outcome to later tests that take the same step from the same state.

The state is every file in the sandbox, and the environment. So a second ledger in one sandbox is still a new ledger,
and a test that has prepared anything differently runs the step itself. Only set-up is replayed: `Repo.run`,
`Repo.git`, `Repo.auto` and `Repo.json`, called by a test, always start the program.
"""

import hashlib
import os
import pickle
import re
import stat
import subprocess
import threading
import time
import weakref
import zlib
from functools import wraps
from typing import NamedTuple

# Events and commits keep the time at which they were recorded, and no test should find them much older than itself.
_SECONDS_KEPT = 180
_MOST_FILES = 500
_LOOSE_OBJECT = re.compile(r"/objects/[0-9a-f]{2}/[0-9a-f]+$")
_ANY_SANDBOX = b"\0sandbox\0"


class Entry(NamedTuple):
    mode: int
    content: bytes
    """Of a link, its target."""


class Recording(NamedTuple):
    written: dict[str, Entry]
    removed: list[str]
    result: bytes
    made: float


_recordings = {}


def replayed(step):
    """Marks a function as set-up.

    It takes a sandbox or a repository first, changes nothing but files in that sandbox, and returns plain data.
    """

    @wraps(step)
    def take(subject, *arguments, **options):
        replayer = getattr(subject, "sandbox", subject).replayer
        return replayer.take(step, (subject, *arguments), options)

    return take


class Replayer:
    def __init__(self, folder, monkeypatch, enabled):
        self.enabled = enabled
        self._folder = str(folder)
        self._name = os.fsencode(folder.name)
        self._as_recorded = {}
        self._started = []
        start = subprocess.Popen.__init__

        def start_and_note(process, *arguments, **options):
            start(process, *arguments, **options)
            self._started.append(weakref.ref(process))

        monkeypatch.setattr(subprocess.Popen, "__init__", start_and_note)

    def take(self, step, arguments, options):
        before = self._read() if self.enabled and self._is_alone() else None
        if before is None:
            return step(*arguments, **options)
        key = self._key(step, arguments, options, before)
        recording = _recordings.get(key)
        if recording and time.monotonic() - recording.made < _SECONDS_KEPT:
            self._write(recording, before)
            return pickle.loads(self._named(recording.result))
        result = step(*arguments, **options)
        after = self._read()
        if after is not None:
            written = {path: entry for path, entry in after.items() if before.get(path) != entry}
            if not any(self._is_bound_here(path, entry) for path, entry in written.items()):
                removed = sorted(before.keys() - after.keys(), reverse=True)
                outcome = self._anonymous(pickle.dumps(result))
                _recordings[key] = Recording(written, removed, outcome, time.monotonic())
        return result

    def _is_alone(self):
        """A program that the test has left running could hold a lock, or see files half written."""
        processes = filter(None, (reference() for reference in self._started))
        is_running = any(process.returncode is None for process in processes)
        return not is_running and threading.current_thread() is threading.main_thread()

    def _key(self, step, arguments, options, files):
        environment = sorted(item for item in os.environ.items() if not item[0].startswith("PYTEST_"))
        # Binary files hold the sandbox's path too, so another name can stand in only if it is as long.
        place = (os.path.dirname(self._folder), len(self._name), os.getcwd())
        digest = hashlib.sha256(self._anonymous(repr((step, arguments, options, environment, place)).encode()))
        for path, entry in files.items():
            digest.update(repr((path, entry.mode, len(entry.content))).encode() + entry.content)
        return digest.digest()

    def _read(self):
        """Parents come before their children. None if the sandbox is too large to be worth it, or holds a socket."""
        files = {}
        folders = [self._folder]
        while folders:
            for name in sorted(os.listdir(folder := folders.pop())):
                path = f"{folder}/{name}"
                mode = os.lstat(path).st_mode
                if stat.S_ISDIR(mode):
                    folders.append(path)
                    content = b""
                elif stat.S_ISLNK(mode):
                    content = os.fsencode(os.readlink(path))
                elif stat.S_ISREG(mode) and len(files) < _MOST_FILES:
                    content = _content(path)
                else:
                    self.enabled = False
                    return None
                content = self._as_recorded.get(content, content) if name == "index" else content
                files[path.removeprefix(self._folder)] = Entry(mode, self._anonymous(content))
        return files

    def _write(self, recording, before):
        for path in recording.removed:
            (os.rmdir if stat.S_ISDIR(before[path].mode) else os.unlink)(self._folder + path)
        for relative, entry in recording.written.items():
            path = self._folder + relative
            if stat.S_ISDIR(entry.mode):
                os.makedirs(path, stat.S_IMODE(entry.mode), exist_ok=True)
                continue
            if relative in before:
                os.unlink(path)
            if stat.S_ISLNK(entry.mode):
                os.symlink(self._named(entry.content), path)
                continue
            with open(os.open(path, os.O_WRONLY | os.O_CREAT, stat.S_IMODE(entry.mode)), "wb") as file:
                file.write(self._named(entry.content))
        for relative, entry in recording.written.items():
            if relative.endswith("/.git/index"):
                self._refresh(self._folder + relative, entry)

    def _refresh(self, index, recorded):
        """Git's index knows files by inode and time, and would take every copied one for changed."""
        work_tree = index.removesuffix("/.git/index")
        subprocess.run(["git", "update-index", "-q", "--unmerged", "--refresh"], cwd=work_tree, check=True)
        self._as_recorded[_content(index)] = recorded.content

    def _is_bound_here(self, path, entry):
        """Whether it belongs to this sandbox in a way that a copy could not be rid of."""
        if os.fsdecode(self._name) in path or (path.endswith("/index") and not path.endswith("/.git/index")):
            return True
        return bool(_LOOSE_OBJECT.search(path)) and self._name in zlib.decompress(self._named(entry.content))

    def _anonymous(self, content):
        return content.replace(self._name, _ANY_SANDBOX)

    def _named(self, content):
        return content.replace(_ANY_SANDBOX, self._name)


def _content(path):
    with open(path, "rb", buffering=0) as file:
        return file.read()

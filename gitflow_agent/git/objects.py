"""Raw objects: read through one `git cat-file`, and written as one pack.

Going through git keeps partial clones, alternates and a server's quarantine working, and spares every write the import
of pygit2, which takes longer than the write.
"""

import subprocess
import weakref
import zlib
from pathlib import Path
from typing import NamedTuple, Protocol

from gitflow_agent.git.object_format import ObjectFormat
from gitflow_agent.rules.errors import Unreadable

_PACK_TYPES = {"commit": 1, "tree": 2, "blob": 3}
_LOOSE_LIMIT = 100
_SMALLEST_WINDOW_BITS = 9


class ObjectStore(Protocol):
    """What this module needs of a repository."""

    git_dir: Path
    common_dir: Path
    env: dict[str, str]

    @property
    def object_format(self) -> ObjectFormat: ...

    def write_durably(self, *arguments: str, input: bytes = b"") -> str: ...


class Object(NamedTuple):
    id: str
    kind: str
    data: bytes | None
    """None if it is over the limit that the reader gave."""


class MissingObject(Unreadable):
    def __init__(self, name: str) -> None:
        hint = "fetch the whole history (`git fetch --unshallow`), then run `git automaton sync`"
        super().__init__("missing_history", f"the object {name} is not in this repository", hint)


class Objects:
    """Not for sharing between threads."""

    def __init__(self, repository: ObjectStore) -> None:
        self._repository = repository
        self._reader: subprocess.Popen[bytes] | None = None
        self._pending: dict[str, Object] = {}

    def read(self, name: str, limit: int | None = None) -> Object:
        found = self.find(name, limit)
        if found is None:
            raise MissingObject(name)
        return found

    def content(self, name: str) -> bytes:
        return self.read(name).data or b""

    def find(self, name: str, limit: int | None = None) -> Object | None:
        if pending := self._pending.get(name):
            return pending if limit is None or len(pending.data or b"") <= limit else pending._replace(data=None)
        reader = self._reader = self._reader or self._start_reader()
        assert reader.stdin and reader.stdout
        reader.stdin.write(name.encode() + b"\n")
        reader.stdin.flush()
        header = reader.stdout.readline().decode().split()
        if len(header) != 3 or not header[2].isdigit():
            if not header:
                self.close()
            return None
        found, kind = header[:2]
        size = int(header[2])
        if limit is not None and size > limit:
            self.close()
            return Object(found, kind, None)
        data = reader.stdout.read(size + 1)
        if len(data) != size + 1:
            self.close()
            return None
        return Object(found, kind, data[:-1])

    def add(self, kind: str, data: bytes) -> str:
        """Readable here at once, and by git after `flush`."""
        new = self._repository.object_format.id_of(kind, data)
        self._pending[new] = Object(new, kind, data)
        return new

    def unflushed(self, name: str) -> Object | None:
        return self._pending.get(name)

    def flush(self) -> None:
        pending = self._pending
        self._pending = {}
        if pending:
            command = ("unpack-objects", "-q") if len(pending) < _LOOSE_LIMIT else ("index-pack", "--stdin")
            pack = _pack(list(pending.values()), self._repository.object_format)
            self._repository.write_durably(*command, input=pack)

    def discard(self) -> None:
        self._pending = {}

    def close(self) -> None:
        if self._reader:
            _stop(self._reader)
            self._reader = None

    def _start_reader(self) -> subprocess.Popen[bytes]:
        reader = subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=self._repository.common_dir,
            env={**self._repository.env, "GIT_DIR": str(self._repository.git_dir)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        weakref.finalize(self, _stop, reader)
        return reader


def _stop(reader: subprocess.Popen[bytes]) -> None:
    with reader:
        reader.kill()


def _pack(objects: list[Object], object_format: ObjectFormat) -> bytes:
    pack = bytearray(b"PACK\0\0\0\2" + len(objects).to_bytes(4, "big"))
    for _, kind, data in objects:
        size = len(data or b"")
        byte = _PACK_TYPES[kind] << 4 | size & 0x0F
        size = size >> 4
        while size:
            pack.append(byte | 0x80)
            byte = size & 0x7F
            size = size >> 7
        pack.append(byte)
        # Trees are mostly hashes, which do not shrink. Setting up a whole window takes longer than a small object does.
        window_bits = min(max(len(data or b"").bit_length(), _SMALLEST_WINDOW_BITS), zlib.MAX_WBITS)
        pack += zlib.compress(data or b"", 0 if kind == "tree" else 1, window_bits)
    return bytes(pack + object_format.checksum(bytes(pack)))

"""Fetching less than a whole history: only its newest commits, or all its commits without their files."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from gitflow_agent.git.config_text import with_settings
from gitflow_agent.git.location import Location
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.transport import FETCH_OPTIONS, Transport, Unreachable

WHOLE_DEPTH = 2**31 - 1
"""What git takes for no limit."""
_TRANSPORT_KEYS = ("credential.", "http.", "url.", "protocol.", "ssh.", "core.sshcommand", "core.askpass", "remote.")


class SparseFetch(Transport):
    def tips(self, patterns: Sequence[str]) -> dict[str, str]:
        code, output, said = self._git("ls-remote", "--refs", "--", self._remote, *patterns)
        if code:
            raise Unreachable(self._remote, said)
        return {ref: tip for tip, _, ref in (line.partition("\t") for line in output.splitlines())}

    def newest(self, refspec: str, depth: int) -> None:
        self._fetch([f"--depth={depth}", "--no-filter"], [refspec])

    def alone(self, objects: Sequence[str]) -> None:
        """No tree or blob but those that are named. This makes a partial clone, so it is for `empty_twin`."""
        if objects:
            self._fetch(["--filter=tree:0"], objects)

    def _fetch(self, options: list[str], wanted: Sequence[str]) -> None:
        code, _, said = self._git("fetch", *FETCH_OPTIONS, *options, "--", self._remote, *wanted)
        if code:
            raise Unreachable(self._remote, said)


@contextmanager
def empty_twin(repository: Repository) -> Iterator[Repository]:
    """A throw-away repository that reaches the same remotes with the same credentials, and stores none."""
    listed = repository.run("config", "--list", "--show-scope", "-z").split("\0")[:-1]
    entries = [entry for scope, entry in zip(listed[::2], listed[1::2], strict=True) if scope in ("local", "worktree")]
    kept = (entry.partition("\n") for entry in entries if entry.startswith(_TRANSPORT_KEYS))
    settings = [(key, value if has_value else "true") for key, has_value, value in kept]
    repository.private_dir.mkdir(exist_ok=True)
    with TemporaryDirectory(prefix="twin-", dir=repository.private_dir) as folder:
        env = with_settings({**repository.env, "GIT_DIR": folder}, settings)
        twin = Repository(Location(folder, folder, "", "", ""), env)
        # A remote's address may be a path that starts from there.
        twin.folder = repository.folder
        twin.run("init", "--quiet", "--bare", "--template=", f"--object-format={repository.object_format.name}")
        try:
            yield twin
        finally:
            twin.objects.close()


def take_packs(repository: Repository, twin: Repository) -> None:
    """Its objects can then be read by their ids. No ref reaches them, so git does not miss the files that they lack."""
    for pack in (twin.common_dir / "objects" / "pack").glob("*.pack"):
        for file in (pack, pack.with_suffix(".idx")):
            shutil.move(file, repository.common_dir / "objects" / "pack" / file.name)

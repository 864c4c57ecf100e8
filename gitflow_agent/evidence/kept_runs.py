"""Results that this clone has observed, so that nothing runs twice. They never leave it, and hold no output."""

from __future__ import annotations

import hashlib
import json
import time
from contextlib import suppress

from gitflow_agent import __version__
from gitflow_agent.evidence.runners.cases import Case, CheckRun
from gitflow_agent.git.repository import Repository
from gitflow_agent.system.files import read_if_present, write_atomically

_SECONDS_KEPT = 14 * 24 * 60 * 60


class KeptRuns:
    def __init__(self, repository: Repository, afresh: bool = False) -> None:
        """With `afresh`, only what is observed from now on counts."""
        self._folder = repository.private_dir / "results"
        self._afresh = afresh
        self._own: dict[str, CheckRun] = {}
        self._has_tidied = False

    def get(self, key: str) -> CheckRun | None:
        if key not in self._own and not self._afresh:
            with suppress(ValueError, TypeError):
                code, seconds, cases, runners, traces = json.loads(read_if_present(self._folder / key) or b"")
                self._own[key] = CheckRun(code, seconds, [Case(*each) for each in cases], runners, traces)
        return self._own.get(key)

    def keep(self, key: str, run: CheckRun) -> None:
        if not self._has_tidied:
            self._drop_old()
        self._own[key] = run
        content = json.dumps([run.code, run.seconds, run.cases, run.runners, run.traces])
        write_atomically(self._folder / key, content.encode())

    def forget(self, key: str) -> None:
        self._own.pop(key, None)
        (self._folder / key).unlink(missing_ok=True)

    def _drop_old(self) -> None:
        self._has_tidied = True
        for path in self._folder.glob("*"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _SECONDS_KEPT:
                    path.unlink()


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps([__version__, *parts]).encode()).hexdigest()[:32]

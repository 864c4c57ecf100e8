"""A task's local log of which context wrote what. Hooks and loops only add to it, and `tasks/writers.py` reads it.

No tool says what a shell command wrote, so the state of the reports is noted as each call begins and as it ends.
"""

from __future__ import annotations

import os

from gitflow_agent.guard.traces import Traces
from gitflow_agent.system.quick_json import write_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Literal

    from gitflow_agent.git.location import Location
    from gitflow_agent.guard.permit import Permit
    from gitflow_agent.harnesses.facts import Caller

    Aim = Literal["edit", "mention"]
    """How a call points at a report: it is there to write that file, or its command has the file's name."""

LOG_PREFIX = "writers-"
ANY_PATH = "/"


class WritingLog:
    """It is shared by all work trees, since a task can move between them."""

    def __init__(self, location: Location, permit: Permit, caller: Caller) -> None:
        self._traces = Traces(location.common_dir)
        self._root = location.root
        self._permit = permit
        self._caller = caller

    def wrote(self, paths: Iterable[str]) -> None:
        """What a review may change, as documentation, is no code."""
        permit = self._permit
        code = [path for path in paths if path != permit.artifact and (not permit.is_review or permit.judge(path))]
        if code:
            self._add({"event": "code", "paths": "\0".join(code)})

    def note_call(self, event: Literal["begin", "end"], call: str, aims: dict[str, Aim]) -> None:
        """`call` is the same at both ends of a call, and `aims` are by the report's path."""
        if self._permit.reports:
            stamps = {path: stamp_of(os.path.join(self._root, path)) for path in self._permit.reports}
            self._add({"event": event, "call": call, "step": self._permit.step, "aims": aims, "stamps": stamps})

    def note_session(self, call: str) -> None:
        """The session in which a loop's call runs. It is an earlier call's where the user has told it to resume."""
        self._add({"event": "session", "call": call})

    def _add(self, entry: dict[str, object]) -> None:
        if self._permit.task:
            self._traces.add_line(LOG_PREFIX + self._permit.task, write_json({**entry, "by": vars(self._caller)}))


def stamp_of(path: str) -> str:
    """`CHECKSUM TIME`, so that writing the same words again shows too. Empty for anything but a plain file."""
    try:
        if not os.path.isfile(path):
            return ""
        with open(path, "rb") as file:
            return f"{checksum(file.read(1 << 20))} {os.fstat(file.fileno()).st_mtime_ns}"
    except OSError:
        return ""


def checksum(content: bytes) -> str:
    """The remainder by a prime. Even `zlib` would add to a hook's time, and nobody gains by a collision."""
    return f"{int.from_bytes(content) % (2**64 - 59):x}"

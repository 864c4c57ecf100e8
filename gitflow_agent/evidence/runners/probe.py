"""How a runner's module reaches into a check, whatever scripts stand between the command and the runner."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from gitflow_agent.evidence.runners.cases import Case, Lines


class Selection(NamedTuple):
    """What one run of a check is asked for."""

    only: tuple[Case, ...] | None = None
    """None runs everything. Otherwise these run and, where the runner allows, no others: none, if it is empty."""
    listing: bool = False
    """Report every other test too, as `listed`. A runner that cannot list its tests runs them."""
    tracing: bool = False


@dataclass
class Probe:
    """Shared by all runners for one run. Each prepares it in case the check starts that runner."""

    root: Path
    """Of the checkout."""
    scratch: Path
    """An empty folder that the check can write to. Each runner keeps to a folder of its own name in it."""
    selection: Selection
    junit: list[str]
    """The policy's globs of the JUnit XML files that checks write."""
    command: str
    """For the shell. A runner may reword it."""
    preamble: list[str] = field(default_factory=list)
    """Lines of shell that come before it. `$AUTOMATON_SCRATCH` is set, until a runner unsets it for its tests."""
    reported: list[Case] = field(default_factory=list)
    """By the runners that have been read so far."""

    def folder_for(self, runner: str) -> Path:
        folder = self.scratch / runner
        folder.mkdir(exist_ok=True)
        return folder

    def chosen(self, runner: str) -> list[Case] | None:
        only = self.selection.only
        return None if only is None else [case for case in only if case.runner == runner]

    def put_on_path(self, program: str, script: str) -> None:
        """`script` stands in for the program. It finds the real one on the path in `$AUTOMATON_PATH`."""
        path = self.folder_for("bin") / program
        path.write_text(script)
        path.chmod(0o755)

    def hide_shims_of_missing(self, folder: Path, programs: Sequence[str]) -> None:
        """A check may ask whether a program is installed. The answer must come from its own path."""
        found = '(PATH=$AUTOMATON_PATH; for p in {}; do command -v "$p" >/dev/null || set -- "$@" {}/"$p"; done; {})'
        self.preamble.append(found.format(shlex.join(programs), shlex.quote(str(folder)), '[ $# = 0 ] || rm "$@"'))


class RunnerReport(NamedTuple):
    cases: list[Case]
    traces: dict[str, Lines]


class SuiteRunner(Protocol):
    """A module of this package is one."""

    NAME: str

    def prepare(self, probe: Probe) -> None:
        """It must be quick, and must change nothing for a check that does not start this runner."""

    def read(self, probe: Probe) -> RunnerReport | None:
        """None if the check did not start this runner. What the check wrote may be anything, of any size."""

"""How a runner's module reaches into a check, whatever scripts stand between the command and the runner."""

from __future__ import annotations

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
    """Lines of shell that come before it."""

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

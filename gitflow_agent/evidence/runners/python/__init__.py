"""The test runners of Python: pytest, and unittest with all that is built on it, such as Django's."""

from __future__ import annotations

from dataclasses import dataclass

from gitflow_agent.evidence.runners.probe import Probe, RunnerReport, SuiteRunner
from gitflow_agent.evidence.runners.python.interpreters import FOLDER, reach_interpreters
from gitflow_agent.evidence.runners.records import read_records, write_request


@dataclass
class PythonRunner:
    NAME: str

    def prepare(self, probe: Probe) -> None:
        if not (probe.scratch / FOLDER).exists():
            reach_interpreters(probe)
        write_request(probe, self.NAME, probe.scratch / FOLDER / self.NAME)

    def read(self, probe: Probe) -> RunnerReport | None:
        return read_records(self.NAME, probe.scratch / FOLDER / self.NAME)


RUNNERS: tuple[SuiteRunner, ...] = (PythonRunner("pytest"), PythonRunner("unittest"))

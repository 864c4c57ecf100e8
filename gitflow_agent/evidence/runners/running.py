"""One run of one check, with a result for each test where its runner is one that we can read."""

from __future__ import annotations

import shlex
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from gitflow_agent.evidence.runners import cargo, go, javascript, junit, python
from gitflow_agent.evidence.runners.cases import CheckRun
from gitflow_agent.evidence.runners.probe import Probe, Selection, SuiteRunner
from gitflow_agent.system.processes import Finished

RUNNERS: tuple[SuiteRunner, ...] = (*python.RUNNERS, *javascript.RUNNERS, go, cargo, junit)

Shell = Callable[[str], Finished]
"""Runs a command in the checkout's root."""


def run_check(
    shell: Shell, root: Path, scratch: Path, command: str, selection: Selection, junit_globs: list[str]
) -> CheckRun:
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as name:
        probe = Probe(root, Path(name), selection, junit_globs, command)
        for runner in RUNNERS:
            runner.prepare(probe)
        path = f'export AUTOMATON_PATH="$PATH" PATH={shlex.quote(str(probe.folder_for("bin")))}:"$PATH"'
        began = time.monotonic()
        finished = shell("\n".join([path, *probe.preamble, probe.command]))
        seconds = time.monotonic() - began
        reports = {runner.NAME: report for runner in RUNNERS if (report := runner.read(probe))}
    return CheckRun(
        code=finished.code,
        seconds=seconds,
        cases=[case for report in reports.values() for case in report.cases],
        runners=list(reports),
        traces={test: lines for report in reports.values() for test, lines in report.traces.items()},
        tail=finished.tail,
    )

"""One run of one check, with a result for each test where its runner is one that we can read."""

from __future__ import annotations

import shlex
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from gitflow_agent.evidence.runners import cargo, go, javascript, junit, python
from gitflow_agent.evidence.runners.cases import Case, CheckRun
from gitflow_agent.evidence.runners.only_checks import without_lint
from gitflow_agent.evidence.runners.probe import Probe, RunnerReport, Selection, SuiteRunner
from gitflow_agent.system.processes import Finished

RUNNERS: tuple[SuiteRunner, ...] = (*python.RUNNERS, *javascript.RUNNERS, go, cargo, junit)

Shell = Callable[[str], Finished]
"""Runs a command in the checkout's root."""


def run_check(
    shell: Shell, root: Path, scratch: Path, command: str, selection: Selection, junit_globs: list[str]
) -> CheckRun:
    if selection.only is not None:
        command = without_lint(command)
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as name:
        probe = Probe(root, Path(name), selection, junit_globs, command)
        probe.preamble.append(f"export AUTOMATON_SCRATCH={shlex.quote(name)}")
        for runner in RUNNERS:
            runner.prepare(probe)
        path = f'export AUTOMATON_PATH="$PATH" PATH={shlex.quote(str(probe.folder_for("bin")))}:"$PATH"'
        began = time.monotonic()
        finished = shell("\n".join([path, *probe.preamble, probe.command]))
        seconds = time.monotonic() - began
        reports: dict[str, RunnerReport] = {}
        for runner in RUNNERS:
            if report := runner.read(probe):
                reports[runner.NAME] = report
                probe.reported += report.cases
    return CheckRun(
        code=1 if finished.code == 0 and _has_chosen_failure(selection, probe.reported) else finished.code,
        seconds=seconds,
        cases=probe.reported,
        runners=list(reports),
        traces={test: lines for report in reports.values() for test, lines in report.traces.items()},
        tail=finished.tail,
    )


def _has_chosen_failure(selection: Selection, cases: list[Case]) -> bool:
    """In a narrowed run a runner may exit with 0 all the same, so that the check goes on to its other chosen tests."""
    if selection.only is None:
        return False
    failures = (case for case in cases if case.outcome == "failed")
    return any(case.name or any(test.id.startswith(case.id) for test in selection.only) for case in failures)

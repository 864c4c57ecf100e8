"""A folder of files in which checks are run with results by test."""

import os
import sys
from pathlib import Path
from textwrap import dedent

from gitflow_agent.evidence.runners.cases import Case
from gitflow_agent.evidence.runners.probe import Selection
from gitflow_agent.evidence.runners.running import run_check
from gitflow_agent.system.processes import run_bounded


class Probed:
    def __init__(self, folder, runner, files, **variables):
        self.root = folder / "the project"
        self.scratch = folder / "the scratch"
        self.scratch.mkdir()
        self.runner = runner
        path = f"{Path(sys.executable).parent}:{os.defpath}"
        self.env = {
            "PATH": path,
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            **variables,
        }
        self.write(files)

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(dedent(text).lstrip("\n"))

    def run(self, command, only=None, junit=(), **asked):
        chosen = None if only is None else tuple(Case(test, self.runner, "", "", "listed") for test in only)
        return run_check(self._shell, self.root, self.scratch, command, Selection(chosen, **asked), list(junit))

    def _shell(self, command):
        return run_bounded(command, self.root, self.env, 200)


def results(run):
    """For each test its fault, or else its outcome."""
    assert len({case.id for case in run.cases}) == len(run.cases)
    assert all(bool(case.fault) == (case.outcome == "failed") for case in run.cases)
    return {case.id: case.fault or case.outcome for case in run.cases}

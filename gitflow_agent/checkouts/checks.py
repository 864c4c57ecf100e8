"""Running the policy's checks. They pass only when we have run them."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.system.processes import Finished

CheckRunner = Callable[[str, Path, float], Finished]
"""Runs a shell command in a folder, for at most so many seconds."""


class CheckFailed(WorkFault):
    def __init__(self, command: str, finished: Finished) -> None:
        how = "ran out of time" if finished.code is None else f"failed with exit code {finished.code}"
        if finished.code == 0:
            how = "exits with 0, though a test fails"
        message = f"the check `{command}` {how}\n{finished.tail.rstrip()}".rstrip()
        super().__init__("check_failed", message, "fix the cause, commit, and run `git automaton advance`", mending="")


def run_checks(commands: list[str], folder: Path, minutes: float, runner: CheckRunner) -> None:
    for command in commands:
        finished = runner(command, folder, minutes * 60)
        if finished.code != 0:
            raise CheckFailed(command, finished)

"""A setup command has failed, and whose doing that is."""

from __future__ import annotations

from gitflow_agent.rules.errors import EnvironmentFault, Refusal, WorkFault
from gitflow_agent.system.processes import Finished


class SetupFailed(Refusal):
    """One of the two below."""


class SetupImpossible(SetupFailed, EnvironmentFault):
    def __init__(self, command: str, finished: Finished) -> None:
        hint = "install the project's dependencies in your checkout, or mend `setup` in the policy or `worktree.setup`"
        super().__init__("setup_failed", _told(command, finished, ""), hint)


class SetupBroken(SetupFailed, WorkFault):
    def __init__(self, command: str, finished: Finished) -> None:
        message = _told(command, finished, ", and it works without this change")
        super().__init__("setup_failed", message, "mend the dependencies or the build, and commit")
        self.mending = "mend the dependencies or the build"


def _told(command: str, finished: Finished, more: str) -> str:
    how = "ran out of time" if finished.code is None else "failed"
    return f"the setup command `{command}` {how}{more}\n{finished.tail.strip()}".strip()

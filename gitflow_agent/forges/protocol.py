"""What we need to know of a forge."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from gitflow_agent.forges.project_files import ProjectFiles
from gitflow_agent.rules.policy import Policy


class JobFault(NamedTuple):
    """Why a job would not run, or would not block a merge."""

    message: str
    remedy: str = ""
    """Empty if connecting again mends it."""


class ManualEdit(NamedTuple):
    """A change to one of the project's own files, which we leave to a person."""

    path: str
    instruction: str


class Forge(Protocol):
    """A module of this package is one."""

    NAME: str
    JOBS: Mapping[str, str]
    """The path of each file of ours, and its template."""
    WITNESSED_JOBS: Mapping[str, str]
    """The same where the policy lists a witness."""
    CHECKS_JOB: str
    """The one in both that runs the policy's checks."""
    ON_EACH_BRANCH: tuple[str, ...]
    """Those that the host does not take from the trunk, so that every guarded branch needs its own."""
    STARTERS: Mapping[str, str]
    """Files of the project that the jobs need, each with the template for a project that lacks it."""
    KEY_AT_THE_HOST: tuple[str, ...]
    """What an admin must do there for the witness to run, and its key to be safe. `{trunk}` is filled in."""
    REMINDERS: Mapping[str, str]
    """For a job, what it needs at the host that `doctor` cannot see."""

    def host_steps(self, policy: Policy, report_only: bool) -> list[str]:
        """What an admin must set there for the jobs to start, and to block a merge."""

    def job_settings(self, files: ProjectFiles) -> dict[str, str]:
        """What its templates need beyond the common settings. Refuses if the jobs do not fit the project."""

    def manual_edits(self, files: ProjectFiles) -> list[ManualEdit]: ...

    def job_fault(self, files: ProjectFiles, path: str) -> JobFault | None: ...


def guarded_in_words(policy: Policy) -> str:
    return ", ".join(dict.fromkeys([policy.trunk, *policy.guarded]))

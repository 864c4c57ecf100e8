"""What we need to know of a forge."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from gitflow_agent.forges.project_files import ProjectFiles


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
    CHECKS_JOB: str
    """The one of `JOBS` that runs the policy's checks."""
    STARTERS: Mapping[str, str]
    """Files of the project that the jobs need, each with the template for a project that lacks it."""
    AT_THE_HOST: str
    """What an admin must set there for the jobs to block a merge. `{trunk}` is filled in."""

    def job_settings(self, files: ProjectFiles) -> dict[str, str]:
        """What its templates need beyond the common settings. Refuses if the jobs do not fit the project."""

    def manual_edits(self, files: ProjectFiles) -> list[ManualEdit]: ...

    def job_fault(self, files: ProjectFiles, path: str) -> JobFault | None: ...

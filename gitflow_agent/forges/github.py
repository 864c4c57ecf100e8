"""GitHub. It runs every file in .github/workflows by itself, so our jobs need nothing of the project's."""

from __future__ import annotations

from collections.abc import Mapping

from gitflow_agent.forges.project_files import ProjectFiles
from gitflow_agent.forges.protocol import JobFault, ManualEdit

NAME = "github"
CHECKS_JOB = ".github/workflows/automaton-checks.yml"
JOBS: Mapping[str, str] = {".github/workflows/automaton-gate.yml": "github-gate.yml", CHECKS_JOB: "github-checks.yml"}
STARTERS: Mapping[str, str] = {}
AT_THE_HOST = "on GitHub, require the checks `Trunk gate` and `Policy checks` for {trunk}"


def job_settings(files: ProjectFiles) -> dict[str, str]:
    return {}


def manual_edits(files: ProjectFiles) -> list[ManualEdit]:
    return []


def job_fault(files: ProjectFiles, path: str) -> JobFault | None:
    return None

"""GitHub. It runs every file in .github/workflows by itself, so our jobs need nothing of the project's."""

from __future__ import annotations

from collections.abc import Mapping

from gitflow_agent.forges.project_files import ProjectFiles
from gitflow_agent.forges.protocol import JobFault, ManualEdit, guarded_in_words
from gitflow_agent.rules.policy import Policy

NAME = "github"
CHECKS_JOB = ".github/workflows/automaton-checks.yml"
_GATE = ".github/workflows/automaton-gate.yml"
_WITNESS = ".github/workflows/automaton-witness.yml"
_RELAY = ".github/workflows/automaton-relay.yml"
_ALLOW_THE_EVENT = (
    "in a public repository it starts only once an active policy under Settings > Actions > Policies "
    f"allows the events `pull_request_target` and `merge_group` for {_GATE}"
)

JOBS: Mapping[str, str] = {_GATE: "github-gate.yml", CHECKS_JOB: "github-checks.yml"}
WITNESSED_JOBS: Mapping[str, str] = {
    _WITNESS: "github-witness.yml",
    _RELAY: "github-relay.yml",
    CHECKS_JOB: "github-checks.yml",
}
ON_EACH_BRANCH: tuple[str, ...] = (CHECKS_JOB, _RELAY, _GATE)
STARTERS: Mapping[str, str] = {}
KEY_AT_THE_HOST: tuple[str, ...] = (
    "on GitHub, under Settings > Environments, make `automaton-witness`, with the default as its one selected branch",
    "store the witness's key as that environment's secret AUTOMATON_WITNESS_KEY, and never as the repository's",
)
REMINDERS: Mapping[str, str] = {
    _GATE: _ALLOW_THE_EVENT,
    _WITNESS: "its key must be a secret of the environment `automaton-witness`, for the default branch alone",
}


def host_steps(policy: Policy, report_only: bool) -> list[str]:
    steps = [] if policy.witnesses else [f"let the gate start: {_ALLOW_THE_EVENT}"]
    if not report_only:
        steps.append(f"on GitHub, require the checks `Trunk gate` and `Policy checks` for {guarded_in_words(policy)}")
    return steps


def job_settings(files: ProjectFiles) -> dict[str, str]:
    return {}


def manual_edits(files: ProjectFiles) -> list[ManualEdit]:
    return []


def job_fault(files: ProjectFiles, path: str) -> JobFault | None:
    return None

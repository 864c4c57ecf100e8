"""Gitea. It has no environments, and every branch can read a repository's secrets, so the witness runs in another."""

from __future__ import annotations

from collections.abc import Mapping

from gitflow_agent.forges.project_files import ProjectFiles
from gitflow_agent.forges.protocol import JobFault, ManualEdit, guarded_in_words
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.policy import Policy

NAME = "gitea"
CHECKS_JOB = ".gitea/workflows/automaton-checks.yml"
_GATE = ".gitea/workflows/automaton-gate.yml"
_WITNESS = ".gitea/automaton-witness.yml"

JOBS: Mapping[str, str] = {_GATE: "gitea-gate.yml", CHECKS_JOB: "gitea-checks.yml"}
WITNESSED_JOBS: Mapping[str, str] = {_WITNESS: "gitea-witness.yml", CHECKS_JOB: "gitea-checks.yml"}
ON_EACH_BRANCH: tuple[str, ...] = (CHECKS_JOB, _GATE)
STARTERS: Mapping[str, str] = {}
KEY_AT_THE_HOST: tuple[str, ...] = (
    f"on Gitea, make a private repository that only admins can write, and copy {_WITNESS} to its .gitea/workflows/ "
    "(again whenever `connect` changes it)",
    "give that repository the variable AUTOMATON_PROJECT (this one's OWNER/NAME), and the secrets "
    "AUTOMATON_WITNESS_KEY and AUTOMATON_FORGE_TOKEN (of an account of its own that may write here)",
    "register one runner for that repository alone, with the label `automaton-witness`",
)
REMINDERS: Mapping[str, str] = {_WITNESS: "it runs only as a copy in a repository of its own"}


def host_steps(policy: Policy, report_only: bool) -> list[str]:
    gate = "Trunk gate" if policy.witnesses else "git automaton gate / Trunk gate (pull_request_target)"
    checks = "git automaton checks / Policy checks (pull_request)"
    step = f"on Gitea, protect {guarded_in_words(policy)}, and require the status checks “{gate}” and “{checks}”"
    return [] if report_only else [step]


def job_settings(files: ProjectFiles) -> dict[str, str]:
    """Gitea reads `.github/workflows` only while there is no `.gitea/workflows`."""
    paths = [path for path in files.paths() if path.endswith((".yml", ".yaml"))]
    running = [path for path in paths if path.startswith(".github/workflows/") and "/automaton-" not in path]
    if running and not (files.repository.root / ".gitea/workflows").is_dir():
        message = f"beside our jobs in .gitea/workflows, Gitea would no longer run {running[0]} and its like"
        hint = "make the folder .gitea/workflows, and copy into it those that Gitea should run"
        raise Refusal("hidden_workflows", message, hint)
    return {}


def manual_edits(files: ProjectFiles) -> list[ManualEdit]:
    return []


def job_fault(files: ProjectFiles, path: str) -> JobFault | None:
    return None

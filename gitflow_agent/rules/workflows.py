"""Workflows: lists of phases, as data."""

import re
from typing import NamedTuple

from gitflow_agent.rules.fields import Fields

COMPLETE, LANDED, CANCELLED = "complete", "landed", "cancelled"
ENDED = (COMPLETE, LANDED, CANCELLED)
NAME = r"[a-z][a-z0-9_-]{0,39}"
_ARTIFACT = r"[A-Za-z0-9][A-Za-z0-9_-]{0,60}\.md"


class Phase(NamedTuple):
    name: str
    artifact: str
    optional: bool
    approvals: int
    edit: str | list[str]
    """`nothing`, `scope`, or globs that narrow the task's scope."""
    checks: bool | list[str]
    """True stands for the policy's checks."""
    subtasks: bool
    verdict: bool
    max_files: int
    max_lines: int


def parse_workflow(table: Fields) -> list[Phase]:
    table.only(["phases"])
    phases = [_parse_phase(entry) for entry in table.tables("phases")]
    artifacts = [phase.artifact.lower() for phase in phases if phase.artifact]
    if len({phase.name for phase in phases}) < len(phases) or len(set(artifacts)) < len(artifacts):
        raise table.wrong("phases", "uses a phase name or an artifact twice")
    if not any(phase.edit == "scope" for phase in phases):
        raise table.wrong("phases", 'needs a phase with `edit = "scope"`')
    work = phases.index(work_phase(phases))
    if phases[0].optional or phases[work].optional:
        raise table.wrong("phases", "must not make its first phase or its first edit phase optional")
    if any(phase.subtasks for phase in phases[work:]) or any(phase.verdict for phase in phases[: work + 1]):
        raise table.wrong("phases", "must put `subtasks` before the first edit phase and `verdict` after it")
    if sum(phase.subtasks for phase in phases) > 1:
        raise table.wrong("phases", "may have only one phase with `subtasks`")
    return phases


def work_phase(phases: list[Phase]) -> Phase:
    """The first phase that may change the whole scope: `implement` in the built-in workflows."""
    return next(phase for phase in phases if phase.edit == "scope")


def _parse_phase(table: Fields) -> Phase:
    table.only(Phase._fields)
    phase = Phase(
        name=table.line("name"),
        artifact=table.line("artifact", ""),
        optional=table.flag("optional"),
        approvals=table.integer("approvals", 0),
        edit=table.lines("edit") if isinstance(table.values.get("edit"), list) else table.line("edit", "nothing"),
        checks=table.lines("checks") if isinstance(table.values.get("checks"), list) else table.flag("checks"),
        subtasks=table.flag("subtasks"),
        verdict=table.flag("verdict"),
        max_files=table.integer("max_files", 0),
        max_lines=table.integer("max_lines", 0),
    )
    if not re.fullmatch(NAME, phase.name) or phase.name in ENDED:
        raise table.wrong("name", f"must be a lower-case word other than {', '.join(ENDED)}")
    if phase.artifact and not re.fullmatch(_ARTIFACT, phase.artifact):
        raise table.wrong("artifact", "must be a plain file name that ends in .md")
    if not phase.edit or (isinstance(phase.edit, str) and phase.edit not in ("nothing", "scope")):
        raise table.wrong("edit", 'must be "nothing", "scope" or a list of globs')
    if (phase.subtasks or phase.verdict) and not phase.artifact:
        raise table.wrong("artifact", "is needed in a phase with `subtasks` or `verdict`")
    if phase.subtasks and not phase.approvals:
        raise table.wrong("approvals", "must be at least 1 in a phase with `subtasks`")
    return phase

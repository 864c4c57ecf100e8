"""Tasks as the JSON answers show them."""

import json
from typing import TypedDict, cast

from gitflow_agent.ledger import queries
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.ids import CommitId, TaskId
from gitflow_agent.rules.state import Approval, Change, Remark, Task


class TaskSummary(TypedDict):
    id: TaskId
    title: str
    workflow: str
    phase: str
    waiting: str | None
    branch: str | None
    claimed_by: str | None
    parent: TaskId | None
    after: list[TaskId]
    artifact: str | None
    priority: int
    scope: list[str]
    children: list[TaskId]
    cost_usd: float


class TaskDetails(TaskSummary):
    text: str
    phases: list[str]
    approvals: list[Approval]
    change: Change | None
    checks: list[str]
    concerns: list[str]
    verdict: str | None
    questions: list[Remark]
    feedback: list[Remark]
    landing: CommitId | None
    parked: Remark | None
    tokens: int


def summary_of(task: Task) -> TaskSummary:
    return cast(TaskSummary, task.summary())


def summaries_of(ledger: Ledger, where: queries.Filter, limit: int = -1) -> list[TaskSummary]:
    """Most urgent first."""
    return list(json.loads(f"[{','.join(queries.summaries(ledger, where, limit))}]"))


def details_of(task: Task) -> TaskDetails:
    return {
        **summary_of(task),
        "text": task.text,
        "phases": task.phases,
        "approvals": task.approvals,
        "change": task.change,
        "checks": task.checks,
        "concerns": task.concerns,
        "verdict": task.verdict,
        "questions": task.questions,
        "feedback": task.feedback,
        "landing": task.landing,
        "parked": task.parked,
        "tokens": task.tokens,
    }

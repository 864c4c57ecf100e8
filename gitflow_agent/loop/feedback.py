"""What one attempt tells the next."""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.agents import prompts
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.system.files import write_atomically
from gitflow_agent.system.memos import read_memo


class Feedback(NamedTuple):
    """It has what agents and checks printed, so it stays in this clone."""

    failure: str = ""
    hint: str = ""
    must_merge: bool = False

    def section(self) -> str:
        parts = prompts.section("Why the last attempt failed", self.failure), prompts.section("A hint", self.hint)
        return "\n\n".join(filter(None, parts))


class Score(NamedTuple):
    """The verifier's last word on a task."""

    subject: str = ""
    """A digest of the change, and of what was asked for."""
    score: float = 0
    hint: str = ""


def read_score(repository: Repository, task: TaskId) -> Score:
    return read_memo(_score_file(repository, task), Score) or Score()


def keep_score(repository: Repository, task: TaskId, score: Score) -> None:
    write_atomically(_score_file(repository, task), json.dumps(score._asdict()).encode(), mode=0o600)


def read_feedback(repository: Repository, task: TaskId) -> Feedback:
    return read_memo(_feedback_file(repository, task), Feedback) or Feedback()


def keep_feedback(repository: Repository, task: TaskId, feedback: Feedback | None) -> None:
    if feedback:
        write_atomically(_feedback_file(repository, task), json.dumps(feedback._asdict()).encode(), mode=0o600)
    else:
        _feedback_file(repository, task).unlink(missing_ok=True)


def _score_file(repository: Repository, task: TaskId) -> Path:
    return repository.private_dir / "loop" / "scores" / f"{task}.json"


def _feedback_file(repository: Repository, task: TaskId) -> Path:
    return repository.private_dir / "loop" / "feedback" / f"{task}.json"

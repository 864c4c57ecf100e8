"""What goes into an attempt's prompt besides the task: the last failure, the plan, and what earlier runs learnt."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.agents import prompts
from gitflow_agent.agents.memory import Memory
from gitflow_agent.agents.models import estimates
from gitflow_agent.agents.models.sizing import size_model
from gitflow_agent.git.repository import Repository
from gitflow_agent.loop.calls import Job
from gitflow_agent.loop.figures import plan_of
from gitflow_agent.loop.run import Run
from gitflow_agent.rules.documents import decode
from gitflow_agent.rules.state import State, Task
from gitflow_agent.rules.text import one_line
from gitflow_agent.system.files import read_if_present, write_atomically
from gitflow_agent.tasks.artifacts import PLAN_FILE, read_artifact


class Feedback(NamedTuple):
    """From one attempt to the next. It holds what agents and checks printed, so it stays in this clone."""

    failure: str = ""
    hint: str = ""
    must_merge: bool = False

    def section(self) -> str:
        parts = prompts.section("Why the last attempt failed", self.failure), prompts.section("A hint", self.hint)
        return "\n\n".join(filter(None, parts))


def read_feedback(repository: Repository, task: str) -> Feedback:
    with suppress(ValueError, TypeError):
        return Feedback(**json.loads(read_if_present(_feedback_file(repository, task)) or b"{}"))
    return Feedback()


def keep_feedback(repository: Repository, task: str, feedback: Feedback | None) -> None:
    if feedback:
        write_atomically(_feedback_file(repository, task), json.dumps(feedback._asdict()).encode(), mode=0o600)
    else:
        _feedback_file(repository, task).unlink(missing_ok=True)


def prompt_values(job: Job, task: Task) -> dict[str, str]:
    repository = job.workspace.repository
    has_documents = "{artifact_content}" in job.run.crew["implement"].prompt
    return prompts.task_values(job.ledger, task, has_documents) | {
        "next_hint": read_feedback(repository, task.id).section(),
        "memory": Memory(repository).prompt_text(),
        "plan": _plan_section(job, task),
    }


def check_plan_fits(job: Job, task: Task) -> None:
    """Refuses a plan with a subtask that is too large for the model, and names it."""
    from gitflow_agent.rules.reading.plans import read_plan

    entries = read_plan(decode(read_artifact(job.ledger, task), task.artifact_name), task.artifact_name)
    found = estimates.estimate_plan(job.workspace.repository, entries, _budget(job.run))
    estimates.require_fit(found, _budget(job.run))
    for number, estimate in enumerate(found, 1):
        job.run.say("plan", f"{number}. {estimate.title} (about {estimate.tokens:,} tokens)", task.id)


def plan_text(state: State, parent: Task) -> str:
    def line(entry: dict[str, object]) -> str:
        needs = f"; after {', '.join(map(str, needs))}" if isinstance(needs := entry["needs"], list) and needs else ""
        waits = f", waits for {entry['waiting']}" if entry["waiting"] else ""
        return f"{entry['number']}. {one_line(str(entry['title']))} ({entry['id']}: {entry['phase']}{waits}{needs})"

    return "\n".join([f"# {one_line(parent.title)}", "", *map(line, plan_of(state, parent)), ""])


def _plan_section(job: Job, task: Task) -> str:
    """Also leaves the plan as a file in the task's folder."""
    state = job.ledger.state
    if state.phase(task).subtasks:
        return estimates.planning_note(_budget(job.run))
    parent = task if task.children else task.parent and state.task(task.parent)
    if not parent:
        return ""
    text = plan_text(state, parent)
    write_atomically(job.workspace.path / task.folder / PLAN_FILE, text.encode(errors="replace"))
    note = estimates.subtask_note(_budget(job.run)) if parent is not task else ""
    return f"{prompts.section(f'The plan, also in {task.folder}/{PLAN_FILE}', text)}\n\n{note}".strip()


def _budget(run: Run) -> int:
    member = run.crew["implement"]
    return int(
        run.first_time(
            "budget", lambda: size_model(run.repository, run.settings, member.agent.name, member.model).budget
        )
    )


def _feedback_file(repository: Repository, task: str) -> Path:
    return repository.private_dir / "loop" / "feedback" / f"{task}.json"

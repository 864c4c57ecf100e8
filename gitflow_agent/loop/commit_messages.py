"""The messages that a run may give its commits."""

from __future__ import annotations

import textwrap

from gitflow_agent.git.commit_copies import recent_subjects
from gitflow_agent.guard.commits import TASK_TRAILER
from gitflow_agent.loop.run import Run
from gitflow_agent.loop.workspaces import Workspace
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import one_line
from gitflow_agent.system.templates import fill
from gitflow_agent.trunk.message_style import are_conventional, conventional_subject

_SHORT_SUBJECT = 50
_NO_TEMPLATE = "{title}"


def commit_messages(run: Run, workspace: Workspace, task: Task) -> list[str]:
    """The best first. The others are for a hook that refuses it."""
    return [f"{subject}\n\n{TASK_TRAILER}: {task.id}\n" for subject in dict.fromkeys(_subjects(run, workspace, task))]


def _subjects(run: Run, workspace: Workspace, task: Task) -> list[str]:
    title = one_line(task.approved_title)
    if (template := run.settings.commit_message) != _NO_TEMPLATE:
        return [fill(template, {"title": title, "task": task.id, "phase": task.phase})]
    recent = recent_subjects(workspace.repository, workspace.head)
    conventional = conventional_subject(title, task.workflow, [], recent)
    whole = [conventional, title] if are_conventional(recent) else [title, conventional]
    short = [next(iter(textwrap.wrap(subject, _SHORT_SUBJECT)), subject) for subject in (*whole, conventional.lower())]
    return [*whole, *short]

"""`brief`."""

from __future__ import annotations

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.tasks.brief import brief_here, task_brief


@command("brief")
@task_argument(required=False)
def brief(app: App, name: str | None) -> None:
    """Print what an agent needs for this phase, in about 1,000 tokens.

    That is the phase's instructions, what may change, the approved documents' paths, any rejection or answer, and the
    project's .automaton/rules.md and agent.md. On a branch without a task, it says how to begin one.
    """
    text = brief_here(app.ledger) if name is None else task_brief(app.ledger, app.task(name))
    app.emit({"brief": text}, text)

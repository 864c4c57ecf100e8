"""`brief`."""

from __future__ import annotations

import os

import click

from gitflow_agent.cli.app import App, command, task_argument


@command("brief")
@task_argument(required=False)
@click.option("--reviewer", is_flag=True, help="Print the instructions for a reviewer who wrote none of the code.")
@click.option("--phase", metavar="PHASE", help="Brief the reviewer of this hunt, which runs beside the current one.")
def brief(app: App, name: str | None, reviewer: bool, phase: str | None) -> None:
    """Print what an agent needs for this phase, in about 1,000 tokens.

    That is the phase's instructions, what may change, the approved documents' paths, any rejection or answer, and the
    project's .automaton/rules.md and agent.md. On a branch without a task, it says how to begin one. In a review phase,
    it tells an agent how to start a reviewer.
    """
    from gitflow_agent.harnesses import shells_caller
    from gitflow_agent.tasks.reviewer_briefs import brief_for, reviewers_brief

    if reviewer or phase:
        text = reviewers_brief(app.ledger, app.task(name), phase)
    else:
        text = brief_for(app.ledger, None if name is None else app.task(name), shells_caller(os.environ))
    app.emit({"brief": text}, text)

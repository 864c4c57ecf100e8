"""`review`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command, complete_task
from gitflow_agent.cli.options import actor_option
from gitflow_agent.tasks.lookup import names_a_range


@command("review")
@click.argument("subject", metavar="[TASK | RANGE]", required=False, shell_complete=complete_task)
@actor_option
def review(app: App, subject: str | None, actor: str | None) -> None:
    """Print Markdown for a pull request: the spec, who approved what, checks, verdict, cost and state commits."""
    from gitflow_agent.changes.measure import parse_range
    from gitflow_agent.views.review import review_range, review_task

    if subject and names_a_range(app.ledger, subject):
        text = review_range(app.ledger, *parse_range(app.ledger, subject), actor)
    else:
        task = app.task(subject)
        if actor:
            raise click.UsageError("--actor needs a RANGE")
        text = review_task(app.ledger, task)
    app.emit({"markdown": text}, text)

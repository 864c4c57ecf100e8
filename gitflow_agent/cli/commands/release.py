"""`release`."""

from __future__ import annotations

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.ledger.sharing import try_exchange
from gitflow_agent.tasks import claims


@command("release")
@task_argument(required=False)
def release(app: App, name: str | None) -> None:
    """Give up the claim on a task. Its branch and drafts stay."""
    task = claims.release(app.ledger, app.task(name))
    app.say(*try_exchange(app.ledger))
    app.emit_task(task)

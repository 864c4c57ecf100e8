"""`land`."""

from __future__ import annotations

from gitflow_agent.cli.app import App, command, task_argument


@command("land")
@task_argument(required=False)
def land(app: App, name: str | None) -> None:
    """Put a complete task through the trunk gate, and merge it into its target branch.

    Where the target has moved, the checks run on the merged tree first. A task that its target has lost lands again.
    """
    app.read_config_ahead()
    from gitflow_agent.trunk.attended_landing import land_and_leave

    app.emit_task(land_and_leave(app.ledger, app.task(name), app.say))

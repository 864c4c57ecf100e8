"""`export`."""

from __future__ import annotations

import json

from gitflow_agent.cli.app import App, command


@command("export")
def export(app: App) -> None:
    """Print every task as JSON Lines that `import` reads back. Approvals and history stay in the ledger."""
    from gitflow_agent.importing.export import exported

    tasks = list(exported(app.ledger))
    app.emit(tasks, lambda: "\n".join(map(json.dumps, tasks)))

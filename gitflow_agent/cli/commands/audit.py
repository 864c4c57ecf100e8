"""`audit`."""

from __future__ import annotations

from gitflow_agent.cli.app import App, command
from gitflow_agent.rules.errors import EXIT_REFUSED
from gitflow_agent.rules.text import one_line


@command("audit")
def audit(app: App) -> int:
    """List what is out of order, each with a remedy. Exits with 1 if there is anything."""
    from gitflow_agent.trunk.audit import audit

    findings = audit(app.ledger)
    lines = [
        f"{each.kind}: {one_line(each.place)}: {one_line(each.message)}\n  {one_line(each.remedy)}" for each in findings
    ]
    app.emit([each._asdict() for each in findings], "\n".join(lines) or "nothing found")
    return EXIT_REFUSED if findings else 0

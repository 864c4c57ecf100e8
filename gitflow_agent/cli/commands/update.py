"""`update`."""

from __future__ import annotations

from gitflow_agent.cli.app import App, command
from gitflow_agent.cli.run_options import source_option
from gitflow_agent.rules.text import one_line


@command("update")
@source_option
def update(app: App, source: str | None) -> None:
    """Upgrade the tool from its git source, keeping the improvements that you have landed."""
    from gitflow_agent.schedule import self_update

    done = self_update.update(source)
    # Nothing may be imported from here on: the files under this process are those of another version.
    verb = "installed" if done.changed else "up to date at"
    app.emit(done._asdict(), one_line(f"{verb} {done.commit[:12]}, from {done.source}"))

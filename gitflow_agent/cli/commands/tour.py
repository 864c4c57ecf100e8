"""`tour`."""

from __future__ import annotations

import tempfile
from pathlib import Path

from gitflow_agent.cli.app import App, command, yes_option
from gitflow_agent.system.environment import at_terminal


@command("tour")
@yes_option
def tour(app: App, yes: bool) -> None:
    """Walk one task through a scratch repository. Needs no model and no key, and touches nothing of yours."""
    from gitflow_agent.cli.tour.guide import Guide
    from gitflow_agent.cli.tour.script import walk

    with tempfile.TemporaryDirectory(prefix="automaton-tour-") as folder:
        guide = Guide(app, Path(folder), pauses=at_terminal() and not yes)
        walk(guide)
    app.emit({"steps": guide.steps}, "\nThat was all of it. In a repository of your own, run `git automaton init`.")

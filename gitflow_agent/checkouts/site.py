"""Who is running the project's code, and how. It is light to import."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathlib import Path

    from gitflow_agent.checkouts.checks import CheckRunner
    from gitflow_agent.git.repository import Repository
    from gitflow_agent.settings import Settings


class Site(NamedTuple):
    """How the project's code is run. The default suits somebody who is present; a loop gives its `Run.site`."""

    runner_for: Callable[[Repository], CheckRunner] | None = None
    """Given the checkout. With None, commands run as the user."""
    announce: Callable[[str], None] = lambda message: None
    settings: Settings | None = None
    """None has the user's read."""
    started_in: Path | None = None
    """The user's checkout, where the source is an agent's work tree. That lends nothing."""

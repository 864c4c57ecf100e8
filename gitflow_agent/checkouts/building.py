"""The checkout that builds: a committed tree with the project's dependencies, and nothing else of its author's."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.checkouts.checks import CheckRunner
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import CommitId, TreeId
from gitflow_agent.system.processes import Finished


class Recipe(NamedTuple):
    setup: list[str] | None
    """None has the commands detected."""
    minutes: float
    """For each command."""


class Site(NamedTuple):
    """How the project's code is run. The default suits somebody who is present; a loop gives its own."""

    runner_for: Callable[[Repository], CheckRunner] | None = None
    """Given the checkout. With None, commands run as the user."""
    announce: Callable[[str], None] = lambda message: None


class BuildingCheckout:
    root: Path
    scratch: Path
    """A folder that commands can write to, and that git and the project's tools pass over."""

    def dependencies(self, tree: TreeId) -> str:
        """Differs whenever what is installed for `tree` may. It checks nothing out."""
        raise NotImplementedError

    def move_to(self, commit: CommitId, tree: TreeId | None = None) -> None:
        """HEAD is `commit` and the files are `tree`, by default its own, ready to be tested. Raises `SetupFailed`."""
        raise NotImplementedError

    def edited(self, files: Mapping[str, bytes]) -> AbstractContextManager[None]:
        """For a mutant. No build, inside the block or after it, takes one version of a file for another."""
        raise NotImplementedError

    def run(self, command: str, seconds: float, confined: bool = False) -> Finished:
        """`confined` asks for the sandbox, where this machine has one and the user has not switched it off."""
        raise NotImplementedError

    def fault_of_the_setup(self, check: str) -> Refusal | None:
        """For a check that fails here on the base too: what this checkout lacks, if the user's passes it."""
        raise NotImplementedError

    def withheld(self) -> list[str]:
        """Ignored files of the author's that this checkout was not given, and that a check might have needed."""
        raise NotImplementedError


@contextmanager
def building_checkout(source: Repository, base: CommitId, recipe: Recipe, site: Site) -> Iterator[BuildingCheckout]:
    """Ours alone within the block, and free of cost until it is first moved. `source` lends what `base` needs."""
    raise NotImplementedError
    yield

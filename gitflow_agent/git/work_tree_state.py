"""A work tree's files as a tree, and putting some of them back. The real index is left alone."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from gitflow_agent.git.repository import Repository
from gitflow_agent.git.unattended import tree_of_everything
from gitflow_agent.rules.ids import TreeId


def current_tree(repository: Repository) -> TreeId:
    """Of all that git would commit."""
    with _copied_index(repository) as env:
        return tree_of_everything(repository, env)


def put_back(repository: Repository, paths: Iterable[str], source: TreeId, current: TreeId) -> None:
    """Makes those files as `source` has them, as far as git can. `current` tells git which are there to remove."""
    with _copied_index(repository) as env:
        repository.run("read-tree", current, env=env)
        restore = ("restore", "--source", source, "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul")
        repository.attempt("--literal-pathspecs", *restore, input=os.fsencode("\0".join(paths)), env=env)


@contextmanager
def _copied_index(repository: Repository) -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        with suppress(FileNotFoundError):
            # With its time, by which git knows which entries to distrust.
            shutil.copy2(repository.git_dir / "index", f"{folder}/index")
        yield {"GIT_INDEX_FILE": f"{folder}/index"}

"""Snapshots of unsaved work, and putting files back once they are in one."""

from __future__ import annotations

import os
import shutil
import time
from pathlib import Path

from gitflow_agent.git import history
from gitflow_agent.git.repository import OWN_IDENTITY, Repository
from gitflow_agent.git.unattended import tree_of_everything
from gitflow_agent.loop.run import new_id
from gitflow_agent.loop.workspaces import Workspace
from gitflow_agent.rules.errors import EnvironmentFault
from gitflow_agent.rules.state import ARTIFACT_FOLDER
from gitflow_agent.system.files import write_atomically


def set_aside(workspace: Workspace, name: str, paths: list[str]) -> Path:
    """Puts `paths` back as HEAD has them, after a snapshot."""
    repository, saved = workspace.repository, snapshot(workspace, name)
    if paths:
        options = ("--pathspec-from-file=-", "--pathspec-file-nul")
        repository.run("--literal-pathspecs", "reset", "--quiet", *options, input=joined(paths), shielded=True)
        tracked = listed_files(repository, "--cached") & set(paths)
        for path in set(paths) - tracked:
            # A folder is listed only if it is a repository of its own, which no snapshot holds.
            if path.endswith("/"):
                shutil.move(workspace.path / path, f"{saved}.{new_id()[-8:]}")
            else:
                (workspace.path / path).unlink(missing_ok=True)
        repository.run("checkout-index", "--force", "-u", "-z", "--stdin", input=joined(list(tracked)), shielded=True)
    return saved


def snapshot(workspace: Workspace, name: str) -> Path:
    """The work tree as a commit on HEAD, in a bundle. It has no ref, so not even `push --mirror` publishes it."""
    repository = workspace.repository
    path = repository.private_dir / "snapshots" / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{new_id()[-4:]}.bundle"
    index = repository.git_dir / "automaton-snapshot-index"
    env = {"GIT_INDEX_FILE": str(index), **OWN_IDENTITY}
    index.with_suffix(".lock").unlink(missing_ok=True)
    repository.run("read-tree", "HEAD", env=env)
    repository.attempt("add", "--force", "--", f"{ARTIFACT_FOLDER}/{name}", env=env)
    tree = tree_of_everything(repository, env)
    index.unlink()
    saved = repository.run("commit-tree", "-p", "HEAD", "-m", f"Unsaved work on {name}", tree, env=env)
    trunks = history.branch_tips(repository, workspace.ledger.policy.trunk)
    base = repository.ask("merge-base", saved, *trunks) if trunks else None
    pack = repository.attempt(
        "pack-objects", "--revs", "--stdout", "-q", input=f"{saved}\n{f'^{base}' if base else ''}\n".encode()
    )
    if pack.returncode:
        raise EnvironmentFault(
            "cannot_save", f"the work in {workspace.path} could not be saved", "free some disk space"
        )
    header = "# v2 git bundle\n" + (f"-{base}\n" if base else "") + f"{saved} HEAD\n\n"
    write_atomically(path, header.encode() + pack.stdout, mode=0o600, durable=True)
    return path


def listed_files(repository: Repository, *options: str) -> set[str]:
    return set(repository.run("ls-files", "-z", "--exclude-standard", *options).split("\0")[:-1])


def joined(paths: list[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))

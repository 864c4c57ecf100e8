"""The hooks in a loop's work tree: the project's own run there as they do for the user, and ours run too."""

from __future__ import annotations

import os
import shlex
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.checkouts.lender import Lender
from gitflow_agent.git import files
from gitflow_agent.git.hooks import include_for_work_trees
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.worktree_links import WORKSPACE_PREFIX
from gitflow_agent.git.worktrees import fingerprint
from gitflow_agent.install.git_hooks.install import has_only_ours, hooks_run
from gitflow_agent.install.git_hooks.shim import CLIENT_HOOKS, LINE, SHIM
from gitflow_agent.loop.hook_runs import are_sandboxed, run_like_a_hook
from gitflow_agent.loop.run import Run
from gitflow_agent.loop.workspaces import Workspace, relay_folder, remove_relay
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.system.files import write_atomically

_RELAYED = (*CLIENT_HOOKS, "post-commit", "pre-merge-commit", "post-merge", "post-rewrite")


class HookSettings(NamedTuple):
    """Whatever decides which hooks git runs. Quick to compare, where proving that they run is not."""

    config: dict[str, str]
    fingerprints: list[str]


def hook_settings(workspace: Workspace) -> HookSettings:
    repository = workspace.repository
    config = {key: value for key, value in repository.config.items() if key.startswith(("core.hookspath", "hook."))}
    folder = workspace.path / config.get("core.hookspath", repository.common_dir / "hooks")
    return HookSettings(config, [fingerprint(path) for path in sorted(folder.glob("*commit*"))])


def kept_hooks(repository: Repository) -> list[str]:
    """The fingerprints of the user's hooks that ours have taken the place of, and run."""
    return [fingerprint(path) for path in sorted((repository.common_dir / SHIM).parent.glob("*commit*"))]


def hooks_refusal(run: Run, workspace: Workspace) -> Refusal | None:
    """Why git would not stop a forbidden commit there. Finding that out runs a hook, which may be an agent's work."""
    is_confined = are_sandboxed(run) and not has_only_ours(workspace.repository)
    confined = partial(run_like_a_hook, run, workspace.repository) if is_confined else None
    return hooks_run(workspace.with_hooks(), confined)


def equip_workspace(run: Run, workspace: Workspace) -> None:
    """Refuses unless git would stop a forbidden commit there."""
    users = run.repository
    folder = os.path.expanduser(users.config.get("core.hookspath", ""))
    if _is_in_each_work_tree(Path(folder)):
        with workspace.ignored.accepting():
            _give_ignored_hooks(users, workspace, folder)
    is_relayed = relay_folder(users).exists()
    if is_relayed:
        _relay(users, workspace, folder)
    refusal = hooks_refusal(run, workspace)
    if refusal and folder and not is_relayed:
        _relay(users, workspace, folder)
        if hooks_refusal(run, workspace) is None:
            return
        _relay(users, workspace, "")
    if refusal:
        raise refusal


def _is_in_each_work_tree(folder: Path) -> bool:
    return bool(folder.parts) and not folder.anchor and {"..", ".git"}.isdisjoint(folder.parts)


def _give_ignored_hooks(users: Repository, workspace: Workspace, folder: str) -> None:
    """An install writes them, and no install has run here. Without them the project's hooks fail, or never start."""
    ignored = files.ignored_among(users, users.root, [folder])
    Lender(workspace.repository, users.root).give(workspace.path, ignored)


def _relay(users: Repository, workspace: Workspace, folder: str) -> None:
    """`folder` is not ours to add to, so our work trees get one whose hooks run ours and then those.

    With no folder, they get git's own again.
    """
    relay = relay_folder(users)
    if folder and folder != relay.as_posix():
        # A work tree of the user's may be named like ours, and must lose none of its hooks.
        others = (path.name for path in (users.root / folder).glob("*") if path.is_file() and not path.suffix)
        for name in {*_RELAYED, *others} - {"config"}:
            finding = f"hook={shlex.quote(folder)}; hook=$hook/{shlex.quote(name)}"
            theirs = f'{finding}; [ ! -x "$hook" ] || exec "$hook" "$@"\n'
            lines = ["#!/bin/sh", LINE if name in CLIENT_HOOKS else "", theirs]
            write_atomically(relay / name, os.fsencode("\n".join(lines)), 0o755)
        include_for_work_trees(users, WORKSPACE_PREFIX, relay, is_wanted=True)
    elif not folder:
        remove_relay(users)
    workspace.repository.objects.close()
    workspace.open()

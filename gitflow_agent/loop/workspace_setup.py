"""Bringing into a work tree what git does not: copies of ignored files, and what setup commands make."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from threading import Event

from gitflow_agent.checkouts.excused import OURS, excuse, own_uncommitted
from gitflow_agent.git import files, staged_files
from gitflow_agent.git.repository import Repository
from gitflow_agent.loop.journal import Provisions
from gitflow_agent.loop.run import Run
from gitflow_agent.loop.workspaces import Workspace
from gitflow_agent.rules.errors import EnvironmentFault, Refusal


class SetupFailed(EnvironmentFault):
    def __init__(self, command: str, folder: Path, output: str) -> None:
        message = f"the setup command `{command}` failed in {folder}\n{output.strip()}".strip()
        super().__init__("setup_failed", message, "mend it, or `worktree.setup` in your config.toml")


def set_up(run: Run, workspace: Workspace, purpose: str, stop: Event) -> None:
    """For each new task, since its branch may need other dependencies."""
    wanted = Provisions(purpose, run.settings.worktree.copy, run.settings.worktree.setup)
    journal = workspace.journal
    if not (wanted.copy or wanted.setup) or journal.set_up_for == wanted:
        return
    before = own_uncommitted(workspace.repository)
    try:
        copied = [path for pattern in wanted.copy for path in _copy(run, pattern, workspace)]
        journal.copied = sorted({*journal.copied, *copied})
        journal.save()
        for command in wanted.setup:
            _run_command(run, workspace, command, stop)
    finally:
        _disown_what_it_made(workspace.repository, before)
    journal.set_up_for = wanted
    journal.save()


def _run_command(run: Run, workspace: Workspace, command: str, stop: Event) -> None:
    run.log.say("setup", f"running {command}")
    with workspace.ignored.accepting():
        done = run.runner(workspace.repository, stop)(command, workspace.path, run.limits.check_minutes * 60)
    if done.code != 0:
        raise SetupFailed(command, workspace.path, done.tail)


def _disown_what_it_made(repository: Repository, before: dict[str, str]) -> None:
    """None of it is the agent's work."""
    made = {path: mark for path, mark in own_uncommitted(repository).items() if path not in before}
    # A tracked file that setup rewrote, such as a lock file, would keep git from switching branches here.
    tracked = files.tracked(repository) & made.keys() if made else set()
    if tracked:
        staged_files.restore(repository, tracked)
    excuse(repository, OURS, {path: made[path] for path in made.keys() - tracked})


def _copy(run: Run, pattern: str, workspace: Workspace) -> list[str]:
    root = run.repository.root
    name = pattern.removeprefix("./").strip("/")
    if not name or ".." in Path(name).parts or Path(name).anchor:
        raise Refusal("bad_setting", f"`{pattern}` is not a path within the checkout", "correct `worktree.copy`")
    found = [path.relative_to(root).as_posix() for path in root.glob(name)]
    if not found:
        run.log.notice(f"there is no `{pattern}` to copy in {root}")
    copied = []
    for path in found:
        source = root / path
        target = workspace.path / path
        if ".git" in Path(path).parts or files.is_tracked(workspace.repository, path):
            run.log.notice(f"`{path}` is not copied: git has it, or files in it")
        elif target.parent.resolve().is_relative_to(workspace.path.resolve()):
            target.parent.mkdir(parents=True, exist_ok=True)
            if not source.is_dir():
                target.unlink(missing_ok=True)
                shutil.copy2(source, target)
            elif not os.path.lexists(target):
                shutil.copytree(source, target, symlinks=True)
            copied.append(path)
    return copied

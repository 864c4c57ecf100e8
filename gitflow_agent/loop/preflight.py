"""Setting a work tree up, and making sure before the first paid call that the work could count."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from pathlib import Path
from threading import Event

from gitflow_agent.checkouts.excused import OURS, excuse, own_uncommitted
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.worktrees import fingerprint
from gitflow_agent.install.git_hooks.install import hooks_run
from gitflow_agent.loop import ignored
from gitflow_agent.loop.committing import signed_copy, signs
from gitflow_agent.loop.run import Run
from gitflow_agent.loop.workspaces import Workspace
from gitflow_agent.rules.errors import Drift, EnvironmentFault, Refusal
from gitflow_agent.rules.state import Task
from gitflow_agent.system.sandbox import require_sandbox

_PLAIN_PROGRAM = re.compile(r"\s*([\w./+-]+)(?:\s|$)")


def prepare(run: Run, workspace: Workspace, task: Task | None, stop: Event) -> None:
    """Refuses, having spent nothing, unless the agent starts, the hooks run, checks can run and commits need nobody."""
    state = workspace.ledger.state
    checks = [check for phase in state.phases(task) for check in state.policy.checks_of(phase)] if task else []
    checks = list(dict.fromkeys(checks or state.policy.checks))
    has_builtin = any(member.agent.name == "builtin" for member in run.crew.values())
    if run.sandboxed and (checks or run.settings.worktree.setup or has_builtin):
        require_sandbox()
    _provision(run, workspace, task.id if task else workspace.head, stop)
    run.first_time("agents", lambda: _check_agents(run, workspace.path))
    run.first_time("commits", lambda: _check_commits(workspace.repository))
    run.first_time(f"checks {checks}", lambda: _check_programs(run, workspace, checks, stop))
    if workspace.name not in run.known:
        if refusal := hooks_run(workspace.with_hooks()):
            raise refusal
        run.known[workspace.name] = True


def hook_settings(workspace: Workspace) -> list[object]:
    """Whatever decides that git runs our hooks. Quick to compare, where proving that they run is not."""
    repository = workspace.repository
    settings = {key: value for key, value in repository.config.items() if key.startswith(("core.hookspath", "hook."))}
    folder = workspace.path / settings.get("core.hookspath", repository.common_dir / "hooks")
    return [settings, *(fingerprint(path) for path in sorted(folder.glob("*commit*")))]


def check_hooks_kept(workspace: Workspace, before: list[object]) -> None:
    if hook_settings(workspace) != before and hooks_run(workspace.with_hooks()):
        raise Drift("our git hooks were switched off while the agent ran; `git automaton doctor` says how")


def _provision(run: Run, workspace: Workspace, purpose: str, stop: Event) -> None:
    """For each new task, since its branch may need other dependencies."""
    patterns, commands, repository = run.settings.worktree.copy, run.settings.worktree.setup, workspace.repository
    wanted = [purpose, patterns, commands]
    if not (patterns or commands) or workspace.notes.get("set_up_for") == wanted:
        return
    before = own_uncommitted(repository)
    try:
        copied = [path for pattern in patterns for path in _copy(run, pattern, workspace)]
        workspace.note(copied=sorted({*workspace.notes.get("copied", []), *copied}))
        for command in commands:
            run.say("setup", f"running {command}")
            with ignored.accepting(workspace):
                done = run.runner(repository, stop)(command, workspace.path, run.limits.check_minutes * 60)
            if done.code != 0:
                message = f"the setup command `{command}` failed in {workspace.path}\n{done.tail.strip()}".strip()
                raise EnvironmentFault("setup_failed", message, "mend it, or `worktree.setup` in your config.toml")
    finally:
        made = {path: mark for path, mark in own_uncommitted(repository).items() if path not in before}
        # A tracked file that setup rewrote, such as a lock file, would keep git from switching branches here.
        tracked = set(repository.run("ls-files", "-z").split("\0")) & made.keys() if made else set()
        if tracked:
            repository.run("checkout-index", "--force", "-z", "--stdin", input=os.fsencode("\0".join(tracked)))
        excuse(repository, OURS, {path: made[path] for path in made.keys() - tracked})
    workspace.note(set_up_for=wanted)


def _copy(run: Run, pattern: str, workspace: Workspace) -> list[str]:
    root, name = run.repository.root, pattern.removeprefix("./").strip("/")
    if not name or ".." in Path(name).parts or Path(name).anchor:
        raise Refusal("bad_setting", f"`{pattern}` is not a path within the checkout", "correct `worktree.copy`")
    found = [path.relative_to(root).as_posix() for path in root.glob(name)]
    if not found:
        run.notice(f"there is no `{pattern}` to copy in {root}")
    copied = []
    for path in found:
        source, target = root / path, workspace.path / path
        if ".git" in Path(path).parts or workspace.repository.run("ls-files", "--", f":(literal){path}"):
            run.notice(f"`{path}` is not copied: git has it, or files in it")
        elif target.parent.resolve().is_relative_to(workspace.path.resolve()):
            target.parent.mkdir(parents=True, exist_ok=True)
            if not source.is_dir():
                target.unlink(missing_ok=True)
                shutil.copy2(source, target)
            elif not os.path.lexists(target):
                shutil.copytree(source, target, symlinks=True)
            copied.append(path)
    return copied


def _check_agents(run: Run, folder: Path) -> dict[str, bool]:
    """Whether our hook should run in each."""
    hooked = {}
    for agent in {id(member.agent): member.agent for member in run.crew.values()}.values():
        readiness = agent.check(folder, run.env)
        hooked[agent.name], key = readiness.has_hook, readiness.key_variable
        billed = f"the key in {key} will be billed" if key else "no key variable will be billed"
        name = "the agent command" if agent.name == "command" else f"{agent.name} {readiness.version}".strip()
        if key and not run.billed:
            run.notice(f"billing is `{run.settings.agent.billing}`, so money does not brake, but {name} sees {key}")
        run.say("preflight", f"{name}: {billed}" if run.billed else f"{name}: {run.settings.agent.billing} billing")
    return hooked


def _check_commits(repository: Repository) -> None:
    if not (repository.ask("var", "GIT_AUTHOR_IDENT") and repository.ask("var", "GIT_COMMITTER_IDENT")):
        hint = "run `git config user.name NAME` and `git config user.email ADDRESS`"
        raise EnvironmentFault("cannot_commit", "git does not know who commits here", hint)
    if signs(repository):
        signed_copy(repository)


def _check_programs(run: Run, workspace: Workspace, checks: list[str], stop: Event) -> None:
    """The checks themselves may rightly fail before the work, and a script of theirs may be still to be written."""
    if not checks:
        run.say("preflight", "the policy has no checks, so no test is run; add some with `git automaton policy edit`")
    for check in checks:
        program = match[1] if (match := _PLAIN_PROGRAM.match(check)) else ""
        if not program or ("/" in program and not (run.repository.root / program).exists()):
            continue
        if run.runner(workspace.repository, stop)(f"command -v -- {shlex.quote(program)}", workspace.path, 60).code:
            hint = "install it, or bring it in with `--copy PATH` or `--setup CMD`"
            raise EnvironmentFault(
                "check_missing", f"the check `{check}` cannot run in a work tree: no `{program}`", hint
            )

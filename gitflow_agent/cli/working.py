"""`start` and `advance`."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

import click

from gitflow_agent.checkouts.checks import CheckRunner, run_plainly
from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.sharing import exchange, try_exchange
from gitflow_agent.rules.errors import EXIT_WAITING, Overtaken, Refusal
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.workflows import CANCELLED
from gitflow_agent.system.processes import Finished
from gitflow_agent.tasks.lookup import at_work_tree_of

_POLL_SECONDS, _FETCH_EVERY = 0.5, 20


@command("start")
@task_argument()
@click.option("--worktree", is_flag=True, help="Check its branch out in a work tree of its own.")
@click.option("--here", is_flag=True, help="Adopt the current branch, and what is on it.")
def start(app: App, name: str, worktree: bool, here: bool) -> None:
    """Claim a task and switch to its branch, keeping uncommitted work."""
    from gitflow_agent.git.worktree_links import default_work_tree
    from gitflow_agent.tasks.start import start_task

    if worktree and here:
        raise click.UsageError("--worktree and --here contradict each other")
    try:
        task = app.task(name)
    except Refusal:
        # A teammate may have made it since the last sync.
        app.say(*try_exchange(app.ledger, push=False))
        task = app.task(name)
    folder = default_work_tree(app.repository, task.id) if worktree else None
    task, there, notices = start_task(app.ledger, task, here, folder)
    notices += equip_with_hooks(there.repository)
    notices += equip_with_harnesses(there.repository)
    app.say(*notices, *([f"its work tree is {there.repository.root}"] if worktree else []))
    if app.as_json:
        app.emit({**task.summary(), "worktree": str(there.repository.root)}, "")
    else:
        app.emit_task(task, there)


@command("advance")
@task_argument(required=False)
@click.option("--wait", is_flag=True, help="Where approval is needed, wait until a person has decided.")
def advance(app: App, name: str | None, wait: bool) -> int:
    """Record the phase's work, run what the phase demands, and move on.

    Exits with 3 where a person must approve or answer.
    """
    from gitflow_agent.changes.judged import unpushed_notice
    from gitflow_agent.rules.phase_rules import change_reasons
    from gitflow_agent.tasks.advance import advance

    app.say(*equip_with_hooks(app.repository))
    task = advance(app.ledger, app.task(name), announcing_runner(app))
    if task.waiting:
        if task.position == len(task.phases) - 1:
            app.say(*(f"the change needs a person: {reason}" for reason in change_reasons(app.ledger.state, task)))
        app.say(*try_exchange(app.ledger), *unpushed_notice(app.ledger, task))
        submitted, task = task, _decision(app, task, wait)
        if task.step != submitted.step and (task.position <= submitted.position or task.phase == CANCELLED):
            app.say(f"{task.id} was not approved" + "".join(f": {each['text']}" for each in task.feedback[-1:]))
            app.emit_task(task)
            return 1
        if task.step == submitted.step and not task.submitted:
            raise Overtaken("overtaken", f"what was handed in for {task.id} is void", "run `git automaton status`")
    app.emit_task(task)
    return EXIT_WAITING if task.waiting else 0


def equip_with_hooks(repository: Repository) -> list[str]:
    """A hook manager's folder may be missing in a new work tree, or have been reset since. Says what is still off."""
    from gitflow_agent.guard.installed import hooks_are_displaced

    if "core.hookspath" not in repository.config and not hooks_are_displaced(repository):
        return []
    from gitflow_agent.install.git_hooks import install as git_hooks

    problem = git_hooks.keep_in_force(repository)
    return [f"warning: {problem.message}; {problem.hint}"] if problem else []


def equip_with_harnesses(repository: Repository) -> list[str]:
    """For a linked work tree that no `post-checkout` hook has connected. Returns what is still unguarded."""
    from gitflow_agent.guard.traces import FOLDER

    if not (repository.common_dir / FOLDER).exists():
        return []
    if repository.git_dir == repository.common_dir:
        from gitflow_agent.install.harnesses.losses import lost_guards

        return lost_guards(repository)
    from gitflow_agent.install.harnesses import connect as harnesses

    return harnesses.connect_work_tree(repository)


def announcing_runner(app: App) -> CheckRunner:
    def run(check: str, folder: Path, seconds: float) -> Finished:
        app.say(f"running {check}")
        return run_plainly(check, folder, seconds)

    return run


def _decision(app: App, submitted: Task, wait: bool) -> Task:
    """The task as it is after the sync, or with `wait` once a person has decided."""
    from gitflow_agent.tasks.artifacts import materialise

    polls = 0
    while (task := app.ledger.state.task(submitted.id)).step == submitted.step and task.submitted:
        if polls == 0 and (wait or app.as_json):
            app.say(f"waiting for a person to run: git automaton approve {task.id}")
        if not wait:
            break
        time.sleep(_POLL_SECONDS)
        polls += 1
        if polls % _FETCH_EVERY == 0:
            with suppress(Refusal):
                exchange(app.ledger)
    materialise(at_work_tree_of(app.ledger, task), task)
    return task

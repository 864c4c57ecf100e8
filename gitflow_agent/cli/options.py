"""Options that several commands take."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

import click

from gitflow_agent.cli.app import App, Callback, complete_task

actor_option = click.option("--actor", metavar="NAME", help="Whom CI vouches for, for the policy's exemptions.")
onto_option = click.option(
    "--onto", metavar="BRANCH", help="The guarded branch that it is for, if the range does not begin with its name."
)
approver_key_option = click.option(
    "--approver-key", "key", metavar="FILE", type=click.Path(path_type=Path), help="Sign with this SSH key of yours."
)


def with_all(options: tuple[Callable[[Callback], Callback], ...], function: Callback) -> Callback:
    for option in reversed(options):
        function = option(function)
    return function


def root_option(required: bool = False) -> Callable[[Callback], Callback]:
    return click.option(
        "--root", metavar="ID", required=required, callback=_whole_id, help="The ledger's first commit."
    )


def forge_options(function: Callback) -> Callback:
    options = (
        click.option(
            "--forge", metavar="NAME", help="github, gitlab or gitea. Default: as the CI job or the remote's URL tells."
        ),
        click.option("--api", metavar="URL", help="The address of the forge's API."),
        click.option("--project", metavar="OWNER/NAME", help="The repository's name on the forge."),
    )
    return with_all(options, function)


def checkpoint_options(function: Callback) -> Callback:
    start = "For CI: fetch the ledger, and start from its newest checkpoint or from an earlier command's work."
    stay = "With --from-checkpoint: use the ledger as an earlier command fetched it."
    function = click.option("--no-fetch", is_flag=True, help=stay)(function)
    return click.option("--from-checkpoint", is_flag=True, help=start)(function)


def start_from_checkpoint(app: App, root: str | None, is_wanted: bool, no_fetch: bool) -> None:
    if no_fetch and not is_wanted:
        raise click.UsageError("--no-fetch goes with --from-checkpoint")
    if is_wanted:
        from gitflow_agent.install.team_ledger import open_on_runner

        app.ledger = open_on_runner(app.repository, root, app.progress, app.say, fetch=not no_fetch)


def task_options(function: Callback) -> Callback:
    options = (
        click.option("--with", "with_phases", metavar="PHASE", multiple=True, help="Add an optional phase."),
        click.option(
            "--after", metavar="TASK", multiple=True, shell_complete=complete_task, help="Wait until it has landed."
        ),
        click.option("--scope", metavar="GLOB", multiple=True, help="What the task may change, as in .gitignore."),
        click.option("--priority", metavar="N", type=click.IntRange(min=0), help="Lower comes first; 2 is usual."),
        click.option("--text", help="The request, from which the spec is written."),
        click.option("--link", metavar="URL", help="The address of its issue elsewhere. `none` removes it."),
    )
    return with_all(options, function)


def _whole_id(context: click.Context, parameter: click.Parameter, given: str | None) -> str | None:
    if given is None:
        return None
    root = given.strip().lower()
    if not re.fullmatch(r"[0-9a-f]{40,64}", root):
        raise click.BadParameter("give the root's whole id, as `git automaton verify` prints it")
    return root

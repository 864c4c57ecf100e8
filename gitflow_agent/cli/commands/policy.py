"""`policy`."""

from __future__ import annotations

from pathlib import Path
from shlex import quote

import click

from gitflow_agent.cli.app import App, command
from gitflow_agent.cli.options import checkpoint_options, root_option, start_from_checkpoint
from gitflow_agent.cli.policy_change import PolicyChange
from gitflow_agent.cli.signing import fetch, signing_options
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.text import refusal_text, visible
from gitflow_agent.system.environment import at_terminal
from gitflow_agent.system.templates import read_text

policy = click.Group("policy", help="Show or change the signed policy.")


@command("show", policy)
def show(app: App) -> None:
    """Print the policy, as TOML."""
    from gitflow_agent.tasks.policy import PolicyDraft

    app.emit(app.ledger.state.record("policy")["values"], lambda: visible(PolicyDraft(app.ledger).text).rstrip("\n"))


@command("target", policy)
@click.argument("branch")
@root_option()
@checkpoint_options
def target(app: App, branch: str, root: str | None, from_checkpoint: bool, no_fetch: bool) -> None:
    """Print what a CI job judges a pull request into BRANCH for: that branch if it is guarded, or else the trunk."""
    if root and not from_checkpoint:
        raise click.UsageError("--root goes with --from-checkpoint")
    start_from_checkpoint(app, root, from_checkpoint, no_fetch)
    in_force = app.ledger.policy
    onto = branch if in_force.is_guarded(branch) else in_force.trunk
    app.emit({"onto": onto}, onto)


@command("edit", policy)
@signing_options
def edit(app: App, key: str | None, yes: bool) -> None:
    """Edit the policy in your editor, and sign the result."""
    from gitflow_agent.git.editor import users_editor

    if not at_terminal():
        hint = "run `git automaton policy show > FILE`, edit that file, then run `git automaton policy set FILE`"
        raise Refusal("no_terminal", "there is no terminal for an editor", hint)
    change = PolicyChange.after_fetch(app, key, yes)
    draft = change.draft
    while True:
        draft.text = click.edit(draft.text, editor=users_editor(app.repository), extension=".toml") or draft.text
        try:
            draft.check_written()
            change.sign()
            return
        except Refusal as refusal:
            if refusal.code not in ("bad_policy", "credential"):
                raise
            app.say(refusal_text(refusal.message, refusal.hint).rstrip())
            if not click.confirm("Edit it again?", default=True, err=True):
                raise


@command("set", policy)
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@signing_options
def set_policy(app: App, file: Path, key: str | None, yes: bool) -> None:
    """Sign a file as the new policy."""
    from gitflow_agent.tasks.policy import PolicyDraft

    text = read_text(file)
    if text is None:
        hint = f"make one with `git automaton policy show > {quote(str(file))}`"
        raise Refusal("no_file", f"there is no file {file}", hint)
    # Begun before fetching: the file was written against the policy that this clone knew.
    change = PolicyChange.after_fetch(app, key, yes, PolicyDraft(app.ledger))
    change.draft.text = text
    change.draft.check_written()
    change.sign()


@command("upgrade", policy)
@signing_options
def upgrade(app: App, key: str | None, yes: bool) -> None:
    """Raise the ledger to the newest format, and sign the result.

    Versions of git automaton that do not know that format then stop at this ledger, so upgrade every clone, server and
    CI job first. It adds the detected JUnit reports. It offers the detected setup and any new workflows, and
    `--yes` takes them.
    """
    from gitflow_agent.tasks.format_upgrade import plan_upgrade, upgrade_policy
    from gitflow_agent.tasks.policy import PolicyDraft

    fetch(app)
    planned = plan_upgrade(app.ledger.policy, app.repository.project)
    if planned is None:
        app.emit({"changed": False}, f"the ledger has format {app.ledger.policy.format}, which is the newest")
        return
    change = PolicyChange(app, PolicyDraft(app.ledger), key, yes)
    app.say(
        f"warning: versions of git automaton that do not know format {planned.new_format} will stop at this ledger;"
        " upgrade every clone, server and CI job first"
    )
    with_workflows = True
    if planned.offered_workflows and not yes:
        question = f"Add the new workflows ({', '.join(planned.offered_workflows)})?"
        with_workflows = click.confirm(question, default=True, err=True)
    takes_setup = True
    if planned.offered_setup and not yes:
        question = visible(f"Add the detected setup ({'; '.join(planned.offered_setup)})?")
        takes_setup = click.confirm(question, default=True, err=True)
    change.draft.text = upgrade_policy(change.draft.text, planned, with_workflows, takes_setup)
    change.sign()

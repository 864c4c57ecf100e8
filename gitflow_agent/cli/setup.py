"""`init` and `join`."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

import click

from gitflow_agent.cli.app import App, command, yes_option
from gitflow_agent.cli.checking import root_option
from gitflow_agent.cli.policy import recovery_notice
from gitflow_agent.cli.signing import new_key, open_key
from gitflow_agent.install import setup
from gitflow_agent.install.git_hooks import install as git_hooks
from gitflow_agent.install.harnesses import connect as harnesses
from gitflow_agent.install.policy_template import read_template
from gitflow_agent.install.stacks.detect import detect_checks
from gitflow_agent.ledger import keys
from gitflow_agent.ledger.first_sync import ONLY_HERE, has_ledger, how_to_share, unchosen_remotes
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import EXIT_USAGE, Refusal
from gitflow_agent.rules.policy import ADMIN, read_policy
from gitflow_agent.rules.text import one_line, refusal_text
from gitflow_agent.system.environment import at_terminal
from gitflow_agent.tasks.policy import check_one_key_each
from gitflow_agent.views.terminal import facts, next_line

_FIRST_STEP = 'run `git automaton new "TITLE" --start`'
_key_option = click.option(
    "--approver-key", "key", metavar="FILE", type=click.Path(path_type=Path), help="Sign with this SSH key of yours."
)


@command("init")
@_key_option
@click.option("--check", "checks", metavar="CMD", multiple=True, help="A command that must pass. Default: detected.")
@click.option("--workflow", metavar="NAME", help="The default workflow: full, standard or quick.")
@click.option("--trunk", metavar="BRANCH", help="Default: the remote's HEAD, else the current branch.")
@yes_option
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
def init(
    app: App,
    key: Path | None,
    checks: tuple[str, ...],
    workflow: str | None,
    trunk: str | None,
    yes: bool,
    dry_run: bool,
) -> None:
    """Start the ledger, with you as admin and approver, and install the hooks. Adds no tracked file.

    Without `--approver-key` it makes a key with a passphrase. Run again, it only repairs the hooks.
    At a terminal it offers to publish the ledger on your remote; `--yes` never does.
    """
    repository = app.repository
    if repository.location.tip:
        _refuse_other_policy(app.ledger, list(checks), workflow, trunk)
        _repair(app, key, yes, dry_run)
        return
    if "automaton.root" in repository.config:
        raise Refusal(
            "no_ledger", "this clone's ledger is gone", "run `git automaton join`, or `uninstall --purge` first"
        )
    plan, path = setup.plan_ledger(repository, trunk), key or keys.default_key_path()
    template = read_template()
    commands = list(checks) or template.checks or detect_checks(repository.root)
    is_new_key = key is None and not path.exists()
    shown = {"trunk": plan.trunk, "admin": plan.name, "key": f"{path}{' (new)' * is_new_key}", "checks": commands}
    summary = facts({**shown, "checks": "; ".join(commands) or "none found; set some with --check"}.items())
    app.say(*template.left_out(plan.trunk))
    taken = next((remote for remote in unchosen_remotes(repository) if has_ledger(repository, remote)), None)
    if taken:
        app.say(
            f"warning: {taken} has a ledger already, and a second one cannot be shared there",
            f"to work with your team, run `git automaton join {shlex.quote(taken)}` and not `init`",
        )
    if dry_run:
        app.emit({**shown, "root": None}, f"{summary}\nwould start the ledger and install the git hooks")
        return
    app.require_consent(yes)
    if taken:
        app.confirm("Start a separate ledger all the same?", yes)
    click.echo(summary, err=True)
    if commands and not checks and not yes and not click.confirm("Use those checks?", default=True, err=True):
        commands = list(
            filter(None, [click.prompt("Test command (empty for none)", default="", show_default=False, err=True)])
        )
    app.confirm("Start the ledger and install the git hooks?", yes)
    admin = new_key(path) if is_new_key else open_key(app, path)
    code = keys.new_recovery_code() if at_terminal() else None
    policy = setup.first_policy(plan, admin.key, code and keys.recovery_signer(code).key, commands, workflow)
    check_one_key_each(read_policy(policy.encode()))
    ledger = app.ledger = setup.create_ledger(repository, plan, policy, admin, path)
    if code:
        app.say(recovery_notice(code))
    _install(app, ledger, yes)
    if taken:
        app.say(f"{ONLY_HERE}; to use the team's ledger instead, run `git automaton uninstall --purge`, then `join`")
    else:
        _offer_remote(app, ledger, yes)
    app.emit({**shown, "root": ledger.root}, f"the ledger's root is {ledger.root}\n{next_line(_FIRST_STEP)}")


@command("join")
@click.argument("remote", required=False)
@root_option()
@_key_option
@yes_option
def join(app: App, remote: str | None, root: str | None, key: Path | None, yes: bool) -> None:
    """In a clone: fetch and check the team's ledger, pin its root, and install the hooks.

    Get the root from an admin. Without `--root` you are trusting whatever the remote holds now.
    """
    from gitflow_agent.ledger.replay import wrong_root
    from gitflow_agent.ledger.sync import Sync, choose_remote

    repository = app.repository
    setup.check_usable(repository)
    pinned = repository.config.get("automaton.root")
    if root and pinned and root != pinned:
        raise wrong_root(pinned, root)
    is_trusted = yes or bool(root or pinned)
    app.require_consent(is_trusted)
    if key:
        keys.public_key(key)
    had_ledger, ledger = bool(repository.location.tip), Ledger(repository, app.progress)
    try:
        Sync(ledger, choose_remote(ledger, remote)).run(push=False, root=root or pinned)
        if root and ledger.root != root:
            raise wrong_root(ledger.root, root)
        admins = ", ".join(name for name, person in ledger.policy.people.items() if person.role == ADMIN)
        app.confirm(f"The root is {ledger.root}, and the admins are {admins}. Trust this ledger?", is_trusted)
    except BaseException:
        if not had_ledger and not pinned:
            setup.forget_ledger(repository)
        raise
    setup.settle(ledger)
    app.ledger = ledger
    _install(app, ledger, yes)
    _choose_key(app, ledger, key, yes)
    text = f"joined the ledger {ledger.root}\n{next_line('run `git automaton status`')}"
    app.emit({"root": ledger.root, "remote": ledger.remote, "events": ledger.index.length()}, text)


def _refuse_other_policy(ledger: Ledger, checks: list[str], workflow: str | None, trunk: str | None) -> None:
    """The command that made the ledger may be run again."""
    policy = ledger.policy
    for flag, given, key in (
        ("--check", checks, "checks"),
        ("--workflow", workflow, "default_workflow"),
        ("--trunk", trunk, "trunk"),
    ):
        if given and given != getattr(policy, key):
            message = f"this repository has a ledger already, and {flag} does not change its policy"
            hint = f"an admin sets `{key}` with `git automaton policy edit`; `init` alone repairs the hooks"
            raise Refusal("usage", message, hint, EXIT_USAGE)


def _offer_remote(app: App, ledger: Ledger, yes: bool) -> None:
    """Whoever can read the remote can then read the specs, so only a person's own word publishes them."""
    remotes = unchosen_remotes(ledger.repository)
    if len(remotes) == 1 and at_terminal() and not yes:
        from gitflow_agent.trunk.sync import sync

        question = f"Publish the ledger on {remotes[0]}, so that specs and approvals are shared and backed up there?"
        try:
            if click.confirm(one_line(question), err=True):
                sync(ledger, remotes[0])
                app.say(f"published on {remotes[0]}; from now on `git push` takes the ledger along")
                return
        except Refusal as refusal:
            app.say(refusal_text(refusal.message, refusal.hint).rstrip())
    if remotes:
        app.say(f"{ONLY_HERE}; {how_to_share(remotes)}")


def _repair(app: App, key: Path | None, yes: bool, dry_run: bool) -> None:
    ledger = app.ledger
    if key:
        keys.public_key(key)
    if not dry_run:
        setup.settle(ledger)
        app.say(*git_hooks.install(app.repository))
        if key:
            _choose_key(app, ledger, key, yes)
        _offer_remote(app, ledger, yes)
    app.emit({"root": ledger.root}, f"the ledger's root is {ledger.root}\n{next_line('run `git automaton doctor`')}")


def _install(app: App, ledger: Ledger, yes: bool) -> None:
    """`--yes` connects no harness: that may add files to the project, which only a person's own word does."""
    app.say(*git_hooks.install(ledger.repository))
    for name in harnesses.found(ledger.repository):
        if yes or not at_terminal():
            app.say(f"found {name}; to stop its edits before they happen, run `git automaton connect {name}`")
        elif click.confirm(
            f"Connect {name}, so that its edits are stopped before they happen?", default=True, err=True
        ):
            app.say(*harnesses.connect(ledger, name))


def _choose_key(app: App, ledger: Ledger, key: Path | None, yes: bool) -> None:
    path = key or keys.default_key_path()
    if key is None and "automaton.key" in ledger.repository.config:
        return
    if not path.exists():
        if (
            yes
            or not at_terminal()
            or not click.confirm("Will you approve work here? That needs a key.", default=True, err=True)
        ):
            return
        new_key(path)
    ledger.repository.set_config("automaton.key", os.path.abspath(path))
    if ledger.policy.person(public := keys.public_key(path)) is None:
        name = shlex.quote(one_line(setup.person_name(ledger.repository)))
        app.say("To let you approve, an admin runs:", f"  git automaton trust add {name} '{public}'")

"""`sync` and `server`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command
from gitflow_agent.cli.checking import root_option
from gitflow_agent.cli.signing import PersonsKey, signing_options
from gitflow_agent.rules.errors import EXIT_USAGE, Refusal
from gitflow_agent.rules.policy import ADMIN

server = click.Group("server", help="Enforce the rules in a bare repository that others push to.")


@command("sync")
@click.argument("remote", required=False)
@click.option("--on-branch", is_flag=True, help="From now on keep the ledger on the branch automaton-ledger there.")
@click.option("--restore", is_flag=True, help="As an admin, give a rewound or damaged remote this clone's history.")
@signing_options
def sync(app: App, remote: str | None, on_branch: bool, restore: bool, key: str | None, yes: bool) -> None:
    """Fetch, check, merge and push the ledger. The first sync chooses the remote; any other is a mirror."""
    from gitflow_agent.trunk.sync import sync

    if key and not restore:
        raise click.UsageError("--key goes with --restore; nothing else here is signed by a person")
    chosen = app.ledger.remote
    is_mirror = remote not in (None, chosen) and f"remote.{chosen}.url" in app.repository.config
    if is_mirror and (restore or on_branch):
        message = f"--restore and --on-branch are for the chosen remote, {chosen}; {remote} would only be a mirror"
        hint = f"leave out `{remote}`; or choose it first, with `git automaton join {remote}`"
        raise Refusal("usage", message, hint, EXIT_USAGE)
    admin = None
    if restore:
        person = PersonsKey(app, key, ADMIN)
        app.confirm("Declare this clone's ledger the true one? What only the remote has is replayed after it.", yes)
        admin = person.signer
    report = sync(app.ledger, remote, admin, on_branch)
    app.say(*(f"`{event['summary']}` is void: {event['void']}" for event in report["void"]))
    app.say(*(f"{title} has landed" for title in report["landed"]))
    if report["removed"]:
        app.say(
            f"removed {report['removed']} refs with code that release 0.1.0 had published on {report['remote']};"
            " replace any secret that was ever in a judged change"
        )
    if report["not_removed"]:
        app.say(
            f"warning: {report['remote']} still has code that release 0.1.0 published: {report['not_removed']}",
            "allow those refs to be deleted there, and sync again",
        )
    moved = "mirrored" if report["mirror"] else f"received {report['received']} events, sent {report['sent']}"
    app.emit(report, f"{report['remote']}: {moved}")


@command("install", server)
@root_option(required=True)
def install(app: App, root: str) -> None:
    """Install the pre-receive hook, which guards the ledger and runs the trunk gate."""
    from gitflow_agent.install.git_hooks import install as git_hooks
    from gitflow_agent.install.setup import check_usable
    from gitflow_agent.ledger.verify import verify_ledger

    repository = app.repository
    check_usable(repository)
    if repository.project:
        raise Refusal(
            "not_bare", "this repository has a work tree", "run it in the bare repository that people push to"
        )
    if repository.location.tip:
        verify_ledger(repository, root, app.progress)
    app.say(*git_hooks.install(repository, ("pre-receive",)))
    repository.set_config("automaton.root", root)
    app.emit({"root": root}, "pushes are now judged against that root")

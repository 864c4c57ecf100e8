"""`trust`."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

import click

from gitflow_agent.cli.app import App, command
from gitflow_agent.cli.policy_change import PolicyChange
from gitflow_agent.cli.signing import recovery_notice, signing_options
from gitflow_agent.rules.policy import ADMIN, APPROVER, WORKER
from gitflow_agent.rules.text import one_line
from gitflow_agent.views.terminal import table

trust = click.Group("trust", help="Manage people and their keys.")


@command("add", trust)
@click.argument("name")
@click.argument("keyfile", metavar="KEYS")
@click.option("--role", type=click.Choice([APPROVER, ADMIN, WORKER]), help="Default: approver, or the role they have.")
@signing_options
def add(app: App, name: str, keyfile: str, role: str | None, key: str | None, yes: bool) -> None:
    """Trust a person's keys. Use the same name for their further devices.

    KEYS is a file of one or more keys, - for standard input, or the public key itself.
    """
    from gitflow_agent.ledger.signatures import key_fingerprint

    added = _given_keys(keyfile)
    change = PolicyChange.after_fetch(app, key, yes)
    for each in added:
        change.draft.add_key(name, each, role)
        app.say(f"the key's fingerprint is {key_fingerprint(each)}")
    change.sign()


@command("remove", trust)
@click.argument("name")
@click.argument("keyfile", metavar="[KEYS]", required=False)
@signing_options
def remove(app: App, name: str, keyfile: str | None, key: str | None, yes: bool) -> None:
    """Stop trusting a person or a worker, or only some keys of theirs. What has landed still counts.

    Work that they approved and that has not landed needs a new approval, and is listed.
    """
    removed = None if keyfile is None else _given_keys(keyfile)
    change = PolicyChange.after_fetch(app, key, yes)
    change.draft.remove(name, removed)
    change.sign()


@command("recovery", trust)
@signing_options
def recovery(app: App, key: str | None, yes: bool) -> None:
    """Make a new recovery code. The old one stops working."""
    from gitflow_agent.ledger.keys import new_recovery_code, recovery_signer

    code = new_recovery_code()
    change = PolicyChange.after_fetch(app, key, yes)
    change.draft.set_recovery_key(recovery_signer(code).key)
    change.sign()
    app.say(recovery_notice(code))


@command("list", trust)
@click.option("--worker-key", is_flag=True, help="Print only this clone's worker key, for an admin to list.")
def list_keys(app: App, worker_key: bool) -> None:
    """List who is trusted, and with which keys."""
    from gitflow_agent.tasks.trusted_keys import trusted_keys

    if worker_key:
        app.emit(app.ledger.worker.key, app.ledger.worker.key)
        return
    listed = trusted_keys(app.ledger)
    app.emit(listed, table([(one_line(each["name"]), each["role"], each["fingerprint"]) for each in listed]))


@command("export", trust)
def export(app: App) -> None:
    """Print an allowed-signers file, with which stock `git verify-commit` checks every event."""
    from gitflow_agent.tasks.trusted_keys import allowed_signers

    text = allowed_signers(app.ledger)
    app.emit(text.splitlines(), text.rstrip("\n"))


def _given_keys(keyfile: str) -> list[str]:
    from gitflow_agent.tasks.trusted_keys import keys_from, keys_named

    if keyfile != "-":
        return keys_named(keyfile)
    keys = keys_from(sys.stdin.buffer, "standard input")
    _listen_to_terminal()
    return keys


def _listen_to_terminal() -> None:
    """The keys came through a pipe, and the confirmation and the passphrase are still to be typed."""
    if os.isatty(2):
        with suppress(OSError), open("/dev/tty", "rb") as terminal:
            os.dup2(terminal.fileno(), 0)

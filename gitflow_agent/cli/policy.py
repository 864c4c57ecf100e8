"""`policy` and `trust`."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from gitflow_agent.cli.app import App, command
from gitflow_agent.cli.signing import PersonsKey, fetch, publish, signing_options
from gitflow_agent.git.diffs import compare
from gitflow_agent.ledger.key_lists import count_keys
from gitflow_agent.ledger.keys import (
    KEY_FILE_LIMIT,
    key_file_text,
    new_recovery_code,
    parse_public_keys,
    public_keys,
    recovery_signer,
)
from gitflow_agent.ledger.signatures import key_fingerprint
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.policy import ADMIN, APPROVER, RECOVERY, WORKER
from gitflow_agent.rules.text import one_line, refusal_text, visible
from gitflow_agent.system.environment import at_terminal
from gitflow_agent.system.templates import read_text
from gitflow_agent.tasks.policy import PolicyDraft, allowed_signers
from gitflow_agent.tasks.status import awaiting_renewal
from gitflow_agent.tasks.trunk_name import trunk_problem
from gitflow_agent.views.approval_requests import diff_text
from gitflow_agent.views.terminal import table

policy = click.Group("policy", help="Show or change the signed policy.")
trust = click.Group("trust", help="Manage people and their keys.")
_FILE = click.Path(path_type=Path, dir_okay=False)


@command("show", policy)
def show(app: App) -> None:
    """Print the policy, as TOML."""
    app.emit(app.ledger.state.record("policy")["values"], lambda: visible(PolicyDraft(app.ledger).text).rstrip("\n"))


@command("edit", policy)
@signing_options
def edit(app: App, key: str | None, yes: bool) -> None:
    """Edit the policy in your editor, and sign the result."""
    if not at_terminal():
        raise Refusal("no_terminal", "there is no terminal for an editor", "run `git automaton policy set FILE`")
    draft, admin = _begin(app, key, yes)
    while True:
        draft.text = (
            click.edit(draft.text, editor=app.repository.ask("var", "GIT_EDITOR"), extension=".toml") or draft.text
        )
        try:
            draft.check_written()
            _sign(app, draft, admin, yes)
            return
        except Refusal as refusal:
            if refusal.code not in ("bad_policy", "credential"):
                raise
            app.say(refusal_text(refusal.message, refusal.hint).rstrip())
            if not click.confirm("Edit it again?", default=True, err=True):
                raise


@command("set", policy)
@click.argument("file", type=_FILE)
@signing_options
def set_policy(app: App, file: Path, key: str | None, yes: bool) -> None:
    """Sign a file as the new policy."""
    text = read_text(file)
    if text is None:
        raise Refusal("no_file", f"there is no file {file}", "make one with `git automaton policy show > FILE`")
    # Begun before fetching: the file was written against the policy that this clone knew.
    draft = PolicyDraft(app.ledger)
    admin = _begin(app, key, yes)[1]
    draft.text = text
    draft.check_written()
    _sign(app, draft, admin, yes)


@command("add", trust)
@click.argument("name")
@click.argument("keyfile", metavar="KEYS")
@click.option("--role", type=click.Choice([APPROVER, ADMIN, WORKER]), help="Default: approver, or the role they have.")
@signing_options
def add(app: App, name: str, keyfile: str, role: str | None, key: str | None, yes: bool) -> None:
    """Trust a person's keys. Use the same name for their further devices.

    KEYS is a file of one or more keys, - for standard input, or the public key itself.
    """
    added = _named_keys(keyfile)
    draft, admin = _begin(app, key, yes)
    for each in added:
        draft.add_key(name, each, role)
        app.say(f"the key's fingerprint is {key_fingerprint(each)}")
    _sign(app, draft, admin, yes)


@command("remove", trust)
@click.argument("name")
@click.argument("keyfile", metavar="[KEYS]", required=False)
@signing_options
def remove(app: App, name: str, keyfile: str | None, key: str | None, yes: bool) -> None:
    """Stop trusting a person or a worker, or only some keys of theirs. What has landed still counts.

    Work that they approved and that has not landed needs a new approval, and is listed.
    """
    removed = None if keyfile is None else _named_keys(keyfile)
    draft, admin = _begin(app, key, yes)
    draft.remove(name, removed)
    _sign(app, draft, admin, yes)


@command("recovery", trust)
@signing_options
def recovery(app: App, key: str | None, yes: bool) -> None:
    """Make a new recovery code. The old one stops working."""
    code = new_recovery_code()
    draft, admin = _begin(app, key, yes)
    draft.set_recovery_key(recovery_signer(code).key)
    _sign(app, draft, admin, yes)
    app.say(recovery_notice(code))


@command("list", trust)
@click.option("--worker-key", is_flag=True, help="Print only this clone's worker key, for an admin to list.")
def list_keys(app: App, worker_key: bool) -> None:
    """List who is trusted, and with which keys."""
    current = app.ledger.policy
    if worker_key:
        app.emit(app.ledger.worker.key, app.ledger.worker.key)
        return
    keys = [(name, person.role, key) for name, person in current.people.items() for key in person.keys]
    keys += [(RECOVERY, ADMIN, current.recovery_key)] if current.recovery_key else []
    keys += [("this clone" if key == app.ledger.worker.key else WORKER, WORKER, key) for key in current.workers]
    listed = [{"name": name, "role": role, "key": key, "fingerprint": key_fingerprint(key)} for name, role, key in keys]
    app.emit(listed, table([(one_line(each["name"]), each["role"], each["fingerprint"]) for each in listed]))


@command("export", trust)
def export(app: App) -> None:
    """Print an allowed-signers file, with which stock `git verify-commit` checks every event."""
    text = allowed_signers(app.ledger)
    app.emit(text.splitlines(), text.rstrip("\n"))


def recovery_notice(code: str) -> str:
    return (
        f"\nYour recovery code, shown only now:\n\n    {code}\n\n"
        "It acts as an admin if you lose your key (`--key recovery`). Keep it where no agent can read it.\n"
    )


def _named_keys(keyfile: str) -> list[str]:
    if keyfile == "-":
        text = key_file_text(sys.stdin.buffer.read(KEY_FILE_LIMIT + 1), "standard input")
        _listen_to_terminal()
        return parse_public_keys(text, "standard input")
    if count_keys(keyfile):
        return parse_public_keys(keyfile, "the argument")
    if not os.path.exists(keyfile):
        raise Refusal("key_missing", f"there is no key file {keyfile}", "give a .pub file, or the public key itself")
    return public_keys(Path(keyfile))


def _listen_to_terminal() -> None:
    """The keys came through a pipe, and the confirmation and the passphrase are still to be typed."""
    if os.isatty(2):
        with suppress(OSError), open("/dev/tty", "rb") as terminal:
            os.dup2(terminal.fileno(), 0)


def _begin(app: App, key: str | None, yes: bool) -> tuple[PolicyDraft, PersonsKey]:
    app.require_consent(yes)
    fetch(app)
    return PolicyDraft(app.ledger), PersonsKey(app, key, ADMIN)


def _sign(app: App, draft: PolicyDraft, admin: PersonsKey, yes: bool) -> None:
    draft.check()
    if draft.text == draft.original:
        app.emit({"changed": False}, "the policy is unchanged")
        return
    app.present(diff_text(compare(draft.original.encode(), draft.text.encode())[2]))
    app.confirm("Sign this policy?", yes)
    draft.sign(admin.signer)
    publish(app)
    if problem := trunk_problem(app.ledger):
        app.say(f"warning: {problem.message}; {problem.hint}")
    lapsed = awaiting_renewal(app.ledger)
    app.say(*(f"{name} needs a new approval: {step}" for name, step in lapsed.items()))
    app.emit({"changed": True, "lapsed": list(lapsed)}, "the policy is changed")

"""`board`."""

from __future__ import annotations

import sys

import click

from gitflow_agent.cli.app import App, command
from gitflow_agent.cli.signing import RECOVERY_KEY, PersonsKey
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.system.environment import at_terminal


@command("board")
@click.option("--key", metavar="FILE", help="The key to sign with. Default: the one chosen at init or join.")
def board(app: App, key: str | None) -> int | None:
    """See what waits for you, tasks by phase and loops, live; approve, reject and answer from the keyboard.

    Press ? for the keys. A passphrase is asked for each signature, and never kept.
    """
    if key == RECOVERY_KEY:
        raise click.UsageError("the board signs with a key file; type the recovery code at a command")
    if app.as_json or not at_terminal() or not sys.stdout.isatty():
        hint = "run it at a terminal; `git automaton list --json` and `git automaton report --html FILE` need none"
        raise Refusal("no_terminal", "the board needs a terminal, and has no JSON", hint)
    from gitflow_agent.views.board.app import Board
    from gitflow_agent.views.board.snapshot import Key

    def choose_key(ledger: Ledger) -> Key:
        # The board calls this from another thread, with a ledger of that thread's own.
        own = App()
        own.repository = ledger.repository
        own.ledger = ledger
        person = PersonsKey(own, key)
        assert person.path
        return Key(person.path, person.name)

    screen = Board(app.ledger, choose_key)
    screen.run()
    return screen.return_code

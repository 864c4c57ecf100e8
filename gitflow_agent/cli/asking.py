"""Asking a person from inside a hook, whose streams belong to git."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import click

from gitflow_agent.cli.app import App
from gitflow_agent.cli.signing import PersonsKey
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.text import visible
from gitflow_agent.system.environment import colour_choice
from gitflow_agent.system.terminals import TERMINAL, read_line
from gitflow_agent.tasks.approval_request import ApprovalRequest
from gitflow_agent.tasks.approve import sign
from gitflow_agent.views.approval_requests import request_text

if TYPE_CHECKING:
    from gitflow_agent.ledger.signers import Signer

PATIENCE_SECONDS = 120
"""In case nobody is watching the terminal after all."""
_PASSPHRASE_TRIES = 3
_STREAMS = (0, 1, 2)
_LINES_OF_QUESTION = 8


@contextmanager
def at_controlling_terminal() -> Iterator[None]:
    """Prompts, the pager and a signing program then work as in any command. Giving up is no error."""
    saved = [os.dup(stream) for stream in _STREAMS]
    with open(TERMINAL, "r+b", buffering=0) as terminal:
        for stream in _STREAMS:
            os.dup2(terminal.fileno(), stream)
    # Being killed in the middle of a prompt would leave the terminal without echo, or deaf to Ctrl-C.
    on_termination = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(click.Abort, KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, on_termination)
        sys.stdout.flush()
        sys.stderr.flush()
        for stream, copy in zip(_STREAMS, saved, strict=True):
            os.dup2(copy, stream)
            os.close(copy)


def key_of_approver(app: App) -> PersonsKey | None:
    """None for somebody who could not sign anyway."""
    try:
        return PersonsKey(app, None)
    except Refusal:
        return None


def choose(question: str, letters: str) -> str:
    """One of the letters. Empty for no, which is also what Enter, Ctrl-C, Ctrl-D and silence mean."""
    while True:
        answer = _read_answer(f"{question} [{'/'.join(letters)}/N]: ").lower()[:1]
        if answer in ("", "n"):
            return ""
        if answer in letters:
            return answer


def unlock(app: App, key: PersonsKey) -> Signer:
    """A slip of the finger should not stop a release half way."""
    for _ in range(_PASSPHRASE_TRIES - 1):
        try:
            return key.signer
        except Refusal as refusal:
            if refusal.code != "key_locked":
                raise
            app.say(refusal.message)
    return key.signer


class SigningDialogue:
    """What fits on the screen is shown before the question. No pager opens unasked."""

    def __init__(self, app: App, key: PersonsKey, requests: Sequence[ApprovalRequest]) -> None:
        self._app = app
        self._key = key
        self._requests = requests
        self._text = "\n\n".join(map(request_text, requests))
        self._is_shown = False

    def show_if_short(self) -> None:
        import shutil

        if self._text.count("\n") < shutil.get_terminal_size().lines - _LINES_OF_QUESTION:
            click.echo(f"\n{self._text}\n", color=colour_choice())
            self._is_shown = True

    @property
    def verb(self) -> str:
        return "sign" if self._is_shown else "read and sign"

    def sign(self) -> bool:
        """False if the person has read it and declines."""
        if not self._is_shown:
            click.echo_via_pager(self._text, color=colour_choice())
            if not choose("Sign this?", "y"):
                return False
        signer = unlock(self._app, self._key)
        for request in self._requests:
            sign(self._app.ledger, request, signer)
        return True


def _read_answer(prompt: str) -> str:
    typed = read_line(lambda: click.echo(visible(prompt), nl=False, err=True), PATIENCE_SECONDS)
    if typed.endswith(b"\n"):
        return typed.decode(errors="replace").strip()
    click.echo(err=True)
    return ""

"""What a person does from the board, through the functions that the commands call."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from textual.app import App

from gitflow_agent.ledger import keys
from gitflow_agent.ledger.sharing import try_exchange
from gitflow_agent.ledger.signers import Signer
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop import control
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import one_line
from gitflow_agent.tasks import steering
from gitflow_agent.tasks.approve import request_for_task, sign
from gitflow_agent.tasks.signed_commands import fate_of_commands
from gitflow_agent.trunk.landing import conflict_before_signing
from gitflow_agent.views.approval_requests import request_text
from gitflow_agent.views.board.dialogs import Confirm, ConfirmLanding, PassphraseDialog, ReplyDialog
from gitflow_agent.views.board.pages import Page, waiting_text
from gitflow_agent.views.board.snapshot import Key, open_ledger

Result = TypeVar("Result")
Write = Callable[[Ledger, Signer], object]
_STOPPING_SECONDS = 30


class Declined(Exception):
    """The person backed out."""


class Actions:
    """Each returns what to tell the person. No key stays unlocked after the one event that it was unlocked for."""

    def __init__(self, app: App[None], folder: Path, choose_key: Callable[[Ledger], Key]) -> None:
        self._app = app
        self._folder = folder
        self._choose_key = choose_key
        self._drafts: dict[tuple[str, str], str] = {}

    async def approve(self, page: Page) -> str:
        task = _task_of(page)
        key = await self._run(self._choose_key)
        request = await self._run(
            lambda ledger: request_for_task(ledger, ledger.state.task(task.id), person=key.person)
        )
        if conflict := await self._run(
            lambda ledger: conflict_before_signing(ledger, request, ledger.state.task(task.id))
        ):
            raise conflict
        await self._confirm(Confirm("Sign this?", request_text(request), request_text(request, whole=True)))
        await self._sign(key, lambda ledger, signer: sign(ledger, request, signer))
        signed = request.fields.get("proposed")
        fate = await self._run(lambda ledger: fate_of_commands(ledger.state, ledger.state.task(task.id), signed))
        return "; ".join(filter(None, [f"approved {request.heading}", fate]))

    async def reject(self, page: Page) -> str:
        await self._reply(page, "What must be different?", page.text, steering.reject)
        return f"rejected {_task_of(page).id}"

    async def answer(self, page: Page) -> str:
        await self._reply(page, "Your answer", waiting_text(_task_of(page)), steering.answer)
        return f"answered {_task_of(page).id}"

    async def resume(self, page: Page) -> str:
        key = await self._run(self._choose_key)
        loop = page.loop
        await self._confirm(Confirm("Resume this? What a brake stopped gets a fresh allowance", page.text))
        if loop:
            await self._run(partial(_let_run_end, loop["name"]))
            await self._sign(key, lambda ledger, signer: control.resume_loop(ledger, loop, signer))
        else:
            await self._sign(key, lambda ledger, signer: control.resume(ledger, _task_of(page), signer))
        return f"resumed {loop['name'] if loop else _task_of(page).id}"

    async def land(self, page: Page) -> str:
        """With the terminal, since the checks may run, and the person's hooks do."""
        from gitflow_agent.trunk.attended_landing import land_and_leave

        task = _task_of(page)
        said = []

        def tell(text: str) -> None:
            said.append(one_line(text))
            print(said[-1], flush=True)

        await self._confirm(ConfirmLanding("Land this?", page.text))
        self._at_terminal(
            f"Landing {task.id}…", lambda ledger: land_and_leave(ledger, ledger.state.task(task.id), tell)
        )
        return "\n".join(said[-3:])

    async def pause(self, page: Page) -> str:
        assert page.loop
        name = page.loop["name"]
        await self._run(lambda ledger: control.pause_loop(ledger, name))
        return f"paused {name}"

    def sync(self) -> list[str]:
        """With the terminal, so that git and ssh can ask for what they need."""
        return self._at_terminal("Syncing…", try_exchange)

    async def _reply(
        self, page: Page, question: str, about: str, act: Callable[[Ledger, Task, str, Signer], Task]
    ) -> None:
        task = _task_of(page)
        key = await self._run(self._choose_key)
        draft = question, task.id
        text, send = await self._app.push_screen_wait(ReplyDialog(question, about, self._drafts.get(draft, "")))
        self._drafts[draft] = text
        if not send:
            raise Declined
        await self._sign(key, lambda ledger, signer: act(ledger, task, text, signer))
        del self._drafts[draft]

    async def _confirm(self, dialog: Confirm) -> None:
        if not await self._app.push_screen_wait(dialog):
            raise Declined

    async def _sign(self, key: Key, write: Write) -> None:
        path = key.path
        problem = ""

        def unlock_and_write(passphrase: str | None, ledger: Ledger) -> None:
            program = ledger.repository.config.get("gpg.ssh.program", "ssh-keygen")
            write(ledger, keys.load_signer(path, lambda _: passphrase, program))

        if path.suffix == ".pub" or keys.public_key(path).startswith("sk-"):
            # ssh-keygen signs for these, and asks for a touch or a PIN at the terminal.
            return self._at_terminal(f"Signing with {path}…", partial(unlock_and_write, None))
        if not keys.needs_a_person(path):
            return await self._run(partial(unlock_and_write, None))
        while True:
            passphrase = await self._app.push_screen_wait(PassphraseDialog(f"{problem}Passphrase for {path}"))
            if passphrase is None:
                raise Declined
            try:
                return await self._run(partial(unlock_and_write, passphrase))
            except Refusal as refusal:
                if refusal.code != "key_locked":
                    raise
                problem = "That did not open it. "

    def _at_terminal(self, saying: str, job: Callable[[Ledger], Result]) -> Result:
        with self._app.suspend():
            print(one_line(saying), flush=True)
            # `suspend` takes the screen back only if nothing is raised through it.
            try:
                return job(open_ledger(self._folder))
            except (Refusal, OSError) as error:
                failure: Exception = error
            except KeyboardInterrupt:
                failure = Declined()
        raise failure

    async def _run(self, job: Callable[[Ledger], Result]) -> Result:
        return await asyncio.to_thread(lambda: job(open_ledger(self._folder)))


def _let_run_end(name: str, ledger: Ledger) -> None:
    """A run that was told to stop may still be saving its work."""
    with control.ticking(ledger.repository, name, _STOPPING_SECONDS):
        pass


def _task_of(page: Page) -> Task:
    assert page.task
    return page.task

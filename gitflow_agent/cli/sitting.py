"""A person's sitting: things are shown and signed in turn, and the key is unlocked once, for this command alone."""

from __future__ import annotations

from collections.abc import Callable

import click

from gitflow_agent.changes.backers import is_ready_to_land
from gitflow_agent.cli.app import App
from gitflow_agent.cli.signing import PersonsKey, publish
from gitflow_agent.ledger.signers import Signer
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import counted, refusal_text
from gitflow_agent.rules.workflows import COMPLETE
from gitflow_agent.tasks import steering
from gitflow_agent.tasks.approval_outcomes import ready_drafts, request_unless_complete, waiting_for
from gitflow_agent.tasks.approval_request import ApprovalRequest
from gitflow_agent.tasks.approve import sign
from gitflow_agent.tasks.signed_commands import fate_of_commands
from gitflow_agent.views.approval_requests import request_text
from gitflow_agent.views.terminal import heading, remark


class Sitting:
    def __init__(self, app: App, person: PersonsKey, yes: bool, whole: bool, land: bool) -> None:
        self._app = app
        self._person = person
        self._yes = yes
        self._whole = whole
        self._land = land
        self._is_unlocking = False
        self.has_failures = False

    def show_and_sign(self, request: ApprovalRequest) -> None:
        app = self._app
        app.present(request_text(request, self._whole))
        app.confirm("Sign this?", self._yes)
        task = sign(app.ledger, request, self._signer())
        if task and (fate := fate_of_commands(app.ledger.state, task, request.fields.get("proposed"))):
            app.say(fate)
        publish(app)

    def approve(self, task_id: TaskId) -> Task:
        app = self._app
        ledger = app.ledger
        request = request_unless_complete(ledger, task_id, app.site, self._person.name)
        if request is None:
            app.say(f"{task_id} needed no further approval")
        else:
            self._check_no_conflict(request, ledger.state.task(task_id))
            self.show_and_sign(request)
        task = ledger.state.task(task_id)
        if request and request.kind == "approve-widening" and task.submitted and not task.widening:
            return self.approve(task_id)
        if self._land and is_ready_to_land(ledger, task):
            from gitflow_agent.trunk.attended_landing import land_with_foundations

            task = land_with_foundations(ledger, task, app.say)
        return task

    def go_through_all(self) -> list[Task]:
        """Those that were shown, as they are afterwards. One that is declined or refused does not stop the rest."""
        ledger = self._app.ledger
        waiting = waiting_for(ledger, self._person.name)
        drafts = [] if self._yes else ready_drafts(ledger)
        self._in_turn(waiting, self._settle)
        question = f"Also read {counted(len(drafts), 'draft spec')} that nobody has handed in?"
        if drafts and click.confirm(question, err=True):
            self._in_turn(drafts, self.approve)
            waiting += drafts
        return [ledger.state.task(task.id) for task in waiting]

    def _in_turn(self, tasks: list[Task], settle: Callable[[TaskId], object]) -> None:
        for number, task in enumerate(tasks, 1):
            self._app.say(f"\n[{number} of {len(tasks)}]")
            try:
                settle(task.id)
            except Refusal as refusal:
                if self._is_unlocking:
                    raise
                self._pass_over(task, refusal)

    def _signer(self) -> Signer:
        """If this fails, nothing else can be signed either."""
        self._is_unlocking = True
        signer = self._person.signer
        self._is_unlocking = False
        return signer

    def _settle(self, task_id: TaskId) -> None:
        ledger = self._app.ledger
        if (task := ledger.state.task(task_id)).questions:
            self._answer(task)
        if (task := ledger.state.task(task_id)).parked:
            self._resume(task)
        task = ledger.state.task(task_id)
        if task.waiting == "approval" or task.phase == COMPLETE:
            self.approve(task_id)

    def _answer(self, task: Task) -> None:
        """`--yes` stands in for a confirmation, and never for a person's words."""
        self._app.present("\n".join([heading(task.id, task.title), *map(remark, task.questions)]))
        prompt = "Your answer, or nothing to leave it"
        if not self._yes and (text := click.prompt(prompt, default="", show_default=False, err=True).strip()):
            steering.answer(self._app.ledger, task, text, self._signer())
            publish(self._app)

    def _resume(self, task: Task) -> None:
        """Never with `--yes`, since that gives it a fresh allowance of money."""
        from gitflow_agent.loop import control

        self._app.present("\n".join([heading(task.id, task.title), *map(remark, filter(None, [task.parked]))]))
        if not self._yes and click.confirm("Let it go on, with a fresh allowance?", err=True):
            control.resume(self._app.ledger, task, self._signer())
            publish(self._app)

    def _pass_over(self, task: Task, refusal: Refusal) -> None:
        if refusal.code == "declined":
            self._app.say(f'left as it is; to send it back, run `git automaton reject {task.id} --reason "WHY"`')
            return
        self.has_failures = True
        click.echo(refusal_text(refusal.message, refusal.hint), err=True, nl=False)

    def _check_no_conflict(self, request: ApprovalRequest, task: Task) -> None:
        """A script only hears of it. A document cannot conflict, and is spared the import."""
        if not request.fields.get("change"):
            return
        from gitflow_agent.trunk.landing import conflict_before_signing

        if conflict := conflict_before_signing(self._app.ledger, request, task):
            if not self._yes:
                raise conflict
            self._app.say(conflict.message)

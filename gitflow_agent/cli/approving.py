"""What only a person does to tasks: `approve`, `reject`, `answer` and `manual`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command, complete_task, task_argument
from gitflow_agent.cli.landing import land_and_leave
from gitflow_agent.cli.signing import PersonsKey, fetch, note_unused_key, publish, signing_options
from gitflow_agent.cli.working import announcing_runner
from gitflow_agent.ledger import queries
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.lapses import is_in_force, record_signers
from gitflow_agent.rules.state import change_key
from gitflow_agent.rules.text import one_line
from gitflow_agent.rules.workflows import COMPLETE
from gitflow_agent.system.durations import parse_duration
from gitflow_agent.system.environment import at_terminal
from gitflow_agent.tasks import steering
from gitflow_agent.tasks.approve import ApprovalRequest, request_for_range, request_for_staged, request_for_task, sign
from gitflow_agent.views.approval_requests import request_text
from gitflow_agent.views.terminal import moment, remark


@command("approve")
@click.argument("names", metavar="[TASK]...", nargs=-1, shell_complete=complete_task)
@click.option("--change", "span", metavar="RANGE", help="Sign the change in this range, task or no task.")
@click.option("--staged", is_flag=True, help="Sign what is staged, so that it can be committed and pushed.")
@click.option("--whole", is_flag=True, help="Show a document in full, not only what changed since its last approval.")
@click.option("--land", is_flag=True, help="Land each task that this completes.")
@signing_options
def approve(
    app: App,
    names: tuple[str, ...],
    span: str | None,
    staged: bool,
    whole: bool,
    land: bool,
    key: str | None,
    yes: bool,
) -> None:
    """Show what is to be signed, sign it, and move the task on once enough people have."""
    if sum(map(bool, (names or land, span, staged))) > 1:
        raise click.UsageError("give tasks, --change or --staged, and only one of them")
    if whole and (span or staged):
        raise click.UsageError("--whole goes with a task's document; a change is always shown in full")
    ledger = app.ledger
    app.require_consent(yes)
    fetch(app)
    person = PersonsKey(app, key)

    def show_and_sign(request: ApprovalRequest) -> None:
        app.present(request_text(request, whole))
        app.confirm("Sign this?", yes)
        sign(ledger, request, person.signer)
        publish(app)

    if span or staged:
        request = request_for_range(ledger, span) if span else request_for_staged(ledger)
        show_and_sign(request)
        record = ledger.state.record(change_key(request.fields["change"]))
        outcome = f"it can be {'committed and ' if staged else ''}pushed, once"
        people = record_signers(ledger.policy, record)
        if not is_in_force(ledger.policy, record):
            outcome = f"it needs {ledger.policy.change_approvals} people, and has {', '.join(people)}"
        app.emit(
            {"title": record["title"], "change": record["change"], "approved_by": people},
            one_line(f"approved; {outcome}"),
        )
        return
    done = []
    for task_id in dict.fromkeys(app.task(name).id for name in names or [None]):
        try:
            show_and_sign(request_for_task(ledger, ledger.state.task(task_id), announcing_runner(app), person.name))
        except Refusal as refusal:
            # Handing the last phase in may have completed the task, with nothing left for a person to sign.
            if refusal.code != "nothing_to_approve" or ledger.state.task(task_id).phase != COMPLETE:
                raise
            app.say(f"{task_id} needed no further approval")
        task = ledger.state.task(task_id)
        done.append(land_and_leave(app, task) if land and task.phase == COMPLETE else task)
        if not app.as_json:
            app.emit_task(done[-1])
    if app.as_json:
        app.emit([task.summary() for task in done] if len(names) > 1 else done[0].summary(), "")


@command("reject")
@task_argument(required=False)
@click.option("--reason", required=True, metavar="TEXT", help="What must be different. The agent is told.")
@click.option("--to", metavar="PHASE", help="Send it further back.")
@click.option(
    "--change", "span", metavar="RANGE", help="Instead, withdraw what `approve --change` or `--staged` signed."
)
@signing_options
def reject(
    app: App, name: str | None, reason: str, to: str | None, span: str | None, key: str | None, yes: bool
) -> None:
    """Send a document back to its phase, or a change back to its edit phase."""
    if span and (name is not None or to):
        raise click.UsageError("give a task or --change, not both")
    fetch(app)
    if span:
        change = request_for_range(app.ledger, span).fields["change"]
        steering.withdraw(app.ledger, change, reason, PersonsKey(app, key).signer)
        publish(app)
        app.emit({"change": change}, "the change is no longer approved")
        return
    task = steering.reject(app.ledger, app.task(name), reason, PersonsKey(app, key).signer, to)
    publish(app)
    app.emit_task(task)


@command("answer")
@task_argument()
@click.argument("text")
@signing_options
def answer(app: App, name: str, text: str, key: str | None, yes: bool) -> None:
    """Answer a task's open questions, which makes it ready again."""
    known = [question for task in queries.tasks(app.ledger, queries.WAITING) for question in task.questions]
    fetch(app)
    task, person = app.task(name), PersonsKey(app, key)
    # An answer must not be bound to a question that arrived only with that fetch, unless there is no other.
    seen = [question for question in task.questions if question in known]
    task.questions = seen or task.questions
    app.present("\n".join(map(remark, task.questions)))
    if task.questions[1:] and not seen and (yes or not at_terminal()):
        raise Refusal("unseen_questions", f"{task.id} has several new questions", "read them, and answer again")
    if task.questions and at_terminal():
        app.confirm("Sign this answer?", yes)
    task = steering.answer(app.ledger, task, text, person.signer)
    publish(app)
    app.emit_task(task)


@command("manual")
@click.option("--for", "duration", metavar="DURATION", help="How long, such as 30m or 2d. Default: 8h.")
@click.option("--off", is_flag=True, help="End it now.")
@signing_options
def manual(app: App, duration: str | None, off: bool, key: str | None, yes: bool) -> None:
    """Work by hand: let commits through on branches without a task, in this clone.

    Agents stay held to the rules, and the trunk gate still needs `approve --change` for the result.
    """
    if off and duration:
        raise click.UsageError("--for and --off contradict each other")
    if off:
        note_unused_key(app, key)
        steering.end_manual(app.ledger)
        app.emit({"until": None}, "commits need a task again")
        return
    until = steering.allow_manual(app.ledger, parse_duration(duration or "8h"), PersonsKey(app, key).signer)
    after = "before they reach the trunk, run `git automaton approve --change RANGE`"
    app.emit({"until": until}, f"commits without a task pass until {moment(until)}; {after}")

"""`approve`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command, complete_task
from gitflow_agent.cli.options import onto_option
from gitflow_agent.cli.signing import PersonsKey, fetch, signing_options
from gitflow_agent.ledger import queries
from gitflow_agent.rules.errors import EXIT_REFUSED, Refusal
from gitflow_agent.rules.state import Change, Task
from gitflow_agent.rules.text import one_line
from gitflow_agent.rules.workflows import ENDED
from gitflow_agent.tasks.lookup import current_task


@command("approve")
@click.argument("names", metavar="[TASK]...", nargs=-1, shell_complete=complete_task)
@click.option("--all", "everything", is_flag=True, help="Show each thing that waits, in turn, for one passphrase.")
@click.option("--change", "span", metavar="RANGE", help="Sign the change in this range, task or no task.")
@click.option("--staged", is_flag=True, help="Sign what is staged, so that it can be committed and pushed.")
@onto_option
@click.option("--whole", is_flag=True, help="Show all of a document or a change, not only what needs a new look.")
@click.option("--land", is_flag=True, help="Land each task that this completes.")
@signing_options
def approve(
    app: App,
    names: tuple[str, ...],
    everything: bool,
    span: str | None,
    staged: bool,
    onto: str | None,
    whole: bool,
    land: bool,
    key: str | None,
    yes: bool,
) -> int:
    """Show what is to be signed, sign it, and move the task on once enough people have.

    With `--all`, questions, parked tasks and draft specs with criteria take their turn too. `--yes` leaves those alone.
    """
    app.read_config_ahead()
    from gitflow_agent.cli.sitting import Sitting
    from gitflow_agent.tasks.change_requests import request_for_range, request_for_staged

    if len([given for given in (names, everything, span, staged) if given]) > 1:
        raise click.UsageError("give tasks, --all, --change or --staged, and only one of them")
    if land and (span or staged):
        raise click.UsageError("--land goes with a task; any other change is committed or pushed")
    if onto and not (span or staged):
        raise click.UsageError(
            "--onto goes with --change or --staged; for a task, run `git automaton edit TASK --onto BRANCH`"
        )
    ledger = app.ledger
    app.require_consent(yes)
    fetch(app)
    sitting = Sitting(app, PersonsKey(app, key), yes, whole, land)

    if span or staged:
        request = request_for_range(ledger, span, onto) if span else request_for_staged(ledger, onto)
        sitting.show_and_sign(request)
        _emit_change(app, request.fields["change"], request.onto, staged)
        return 0
    if everything:
        _emit_all(app, sitting.go_through_all())
        return EXIT_REFUSED if sitting.has_failures else 0
    if not names and current_task(ledger) is None and queries.count(ledger, queries.WAITING):
        raise Refusal("no_task", "this branch has no task", "run `git automaton approve --all`, or name a task")
    done = []
    for task_id in dict.fromkeys(app.task(name).id for name in names or [None]):
        task = sitting.approve(task_id)
        done.append(task.summary())
        if not app.as_json:
            app.emit_task(task)
    app.emit(done if len(names) > 1 else done[0], "")
    return 0


def _emit_all(app: App, tasks: list[Task]) -> None:
    from gitflow_agent.changes.backers import is_ready_to_land
    from gitflow_agent.loop.waits import stopped_runs
    from gitflow_agent.tasks.summaries import summary_of
    from gitflow_agent.views.story import step_with
    from gitflow_agent.views.terminal import next_line, task_rows

    summaries = [summary_of(task) for task in tasks]
    commands = ["git automaton land --all"] if any(is_ready_to_land(app.ledger, task) for task in tasks) else []
    commands += [wait.command for wait in stopped_runs(app.ledger)]
    if not commands and any(not task.claim and not task.waiting and task.phase not in ENDED for task in tasks):
        commands = ["git automaton run --continuous"]
    ending = [next_line(step_with(commands))] if commands else []
    app.emit(summaries, "\n".join(["", task_rows(summaries), *ending]) if tasks else "nothing waits for you")


def _emit_change(app: App, change: Change, onto: str, staged: bool) -> None:
    from gitflow_agent.tasks.approval_outcomes import approved_change
    from gitflow_agent.tasks.change_requests import approvals_lacking

    approved = approved_change(app.ledger, change, onto)
    if lacking := approvals_lacking(app.ledger, change, onto):
        outcome = lacking
    elif staged:
        outcome = "it can be committed and pushed, once"
    else:
        outcome = "it can be pushed, once"
    app.emit(approved, one_line(f"approved{f' for {onto}' if onto else ''}; {outcome}"))

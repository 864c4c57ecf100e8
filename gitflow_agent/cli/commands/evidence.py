"""`evidence`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command, complete_task
from gitflow_agent.rules.errors import EXIT_WAITING
from gitflow_agent.rules.text import one_line, some
from gitflow_agent.tasks.lookup import current_task, names_a_range


@command("evidence")
@click.argument("subject", metavar="[TASK | RANGE]", required=False, shell_complete=complete_task)
@click.option(
    "--check", "checks", metavar="CMD", multiple=True, help="For a range: run this instead of what is detected."
)
@click.option("--afresh", is_flag=True, help="Run everything again, whatever is recorded or kept.")
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request or a CI job's summary.")
def evidence(app: App, subject: str | None, checks: tuple[str, ...], afresh: bool, markdown: bool) -> int:
    """Show by running the tests what a change does: what it breaks, what it proves, and what is untested.

    A range needs no ledger and no `init`. With no argument it takes this branch's task, or else this branch against the
    trunk. Exits with 3 where a person must look, and with 1 if the checks fail.
    """
    from gitflow_agent.git.worktrees import uncommitted
    from gitflow_agent.tasks.asking_for_evidence import ask_of_range, ask_of_task
    from gitflow_agent.views.evidence import outcome, showing_markdown, showing_text
    from gitflow_agent.views.markdown import inline

    repository = app.repository
    ledger = app.ledger if repository.location.tip else None
    if not subject and repository.project and (left_out := list(uncommitted(repository))):
        app.say(f"only commits count, so this leaves out {some(left_out)}")
    if ledger and (not names_a_range(ledger, subject) if subject else current_task(ledger)):
        if checks:
            raise click.UsageError("--check goes with a RANGE; a task has the policy's checks")
        showing = ask_of_task(ledger, app.task(subject), app.site, afresh)
    else:
        showing = ask_of_range(repository, ledger.policy if ledger else None, subject, list(checks), app.site, afresh)

    def text() -> str:
        if markdown:
            return f"### {inline(showing.title)}\n\n{outcome(showing)}\n\n{showing_markdown(showing)}"
        body = showing_text(showing, with_request=not showing.evidence.proofs)
        return f"{click.style(one_line(showing.title), bold=True)}\n\n{body}\n\n{outcome(showing)}"

    app.emit(showing.evidence._replace(concerns=showing.reasons).public(), text)
    return EXIT_WAITING if showing.reasons else 0

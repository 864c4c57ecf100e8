"""`verify`, `review` and `audit`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import click

from gitflow_agent.cli.app import App, Callback, command, complete_task
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.text import one_line

_actor_option = click.option("--actor", metavar="NAME", help="Whom CI vouches for, for the policy's exemptions.")


def root_option(required: bool = False) -> Callable[[Callback], Callback]:
    def check(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"[0-9a-f]{40,64}", value := value.strip().lower()):
            raise click.BadParameter("give the root's whole id, as `git automaton verify` prints it")
        return value

    return click.option("--root", metavar="ID", required=required, callback=check, help="The ledger's first commit.")


@command("verify")
@click.argument("span", metavar="[RANGE]", required=False)
@root_option()
@click.option(
    "--in-progress", is_flag=True, help="For draft pull requests: accept a task that has reached an edit phase."
)
@click.option("--run-checks", is_flag=True, help="Run the policy's checks on what the trunk would hold.")
@_actor_option
def verify(
    app: App, span: str | None, root: str | None, in_progress: bool, run_checks: bool, actor: str | None
) -> None:
    """Replay the whole ledger, trusting no cache. With a range, also run the trunk gate as if it were to land."""
    from gitflow_agent.trunk.verify import verify

    if span is None and (in_progress or run_checks or actor):
        raise click.UsageError("--in-progress, --run-checks and --actor need a RANGE")
    report = verify(app.repository, root, span, actor, in_progress, run_checks, app.progress)
    app.emit(report, lambda: "\n".join(map(one_line, _verify_lines(report))))


@command("review")
@click.argument("subject", metavar="[TASK | RANGE]", required=False, shell_complete=complete_task)
@_actor_option
def review(app: App, subject: str | None, actor: str | None) -> None:
    """Print Markdown for a pull request: the spec, who approved what, checks, verdict, cost and state commits."""
    from gitflow_agent.changes.measure import parse_range
    from gitflow_agent.views.review import review_range, review_task

    try:
        text = review_task(app.ledger, app.task(subject))
    except Refusal as refusal:
        if refusal.code != "unknown_task" or not subject or not (".." in subject or app.repository.resolve(subject)):
            raise
        text = review_range(app.ledger, *parse_range(app.ledger, subject), actor)
    else:
        if actor:
            raise click.UsageError("--actor needs a RANGE")
    app.emit({"markdown": text}, text)


@command("audit")
def audit(app: App) -> int:
    """List what is out of order, each with a remedy. Exits with 1 if there is anything."""
    from gitflow_agent.trunk.audit import audit

    findings = audit(app.ledger)
    lines = [
        f"{each.kind}: {one_line(each.place)}: {one_line(each.message)}\n  {one_line(each.remedy)}" for each in findings
    ]
    app.emit([each._asdict() for each in findings], "\n".join(lines) or "nothing found")
    return 1 if findings else 0


def _verify_lines(report: dict[str, Any]) -> list[str]:
    pinned = "" if report["root_pinned"] else " (not pinned: give --root to check it)"
    against = report["checked_against"]
    return [
        f"root {report['root']}{pinned}",
        f"{report['events']} events, {report['void']} void",
        *(f"void {event['id'][:12]} {event['summary']}: {event['void']}" for event in report["void_events"][-10:]),
        *(f"the tree of {commit[:12]} does not show the true state" for commit in report["lying_views"][-10:]),
        f"no rewind, going by {against[-1]}"
        if against
        else "a rewind cannot be ruled out: there is no earlier tip to check against",
        *(f"{each['commit'][:12]} is explained by {each['by']}" for each in report.get("explained", ())),
        *(["the trunk gate accepts the range"] if "explained" in report else []),
        *(f"passed: {check}" for check in report.get("checks", ())),
    ]

"""`import` and `export`."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import click

from gitflow_agent.cli.app import App, command
from gitflow_agent.rules.errors import Refusal, did_you_mean

FORMATS = ("jsonl", "checklist", "taskmaster", "backlog", "beads", "folders")


@command("import")
@click.argument("path", type=click.Path(allow_dash=True, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Show what would come in, and write nothing.")
@click.option("--workflow", metavar="NAME", help="The workflow of every new task. Default: the policy's.")
@click.option("--format", type=click.Choice(FORMATS), help="What PATH holds, if its name and content do not tell.")
def import_tasks(app: App, path: Path, dry_run: bool, workflow: str | None, format: str | None) -> None:
    """Bring in tasks from a plan or another tracker: all of them or none, and none twice.

    PATH is our JSON Lines, a Markdown checklist (spec-kit's tasks.md too), Taskmaster's tasks.json, a Backlog.md
    folder, beads' issues.jsonl, a folder of NAME/SPEC.md, a project that holds one of those, or - for standard input.

    Finished work comes in as closed. Nothing comes in approved.
    """
    from gitflow_agent.importing import earlier, plans, sources
    from gitflow_agent.importing.intake import take_in
    from gitflow_agent.views.imports import import_text, import_value

    ledger = app.ledger
    if workflow and workflow not in ledger.policy.workflows:
        hint = did_you_mean(workflow, list(ledger.policy.workflows))
        raise Refusal("unknown_workflow", f"there is no workflow `{workflow}`", hint)
    if str(path) == earlier.STANDARD_INPUT and format not in ("backlog", "folders"):
        text = plans.as_text(sys.stdin.buffer.read(plans.SIZE_LIMIT + 1), "standard input")
        plan, origin = sources.read_text(text, "standard input", format), earlier.STANDARD_INPUT
    else:
        path, found = sources.locate(path, format)
        if format not in (None, found):
            raise click.UsageError(f"{path} holds the format `{found}`, not `{format}`; name the file that you mean")
        plan, origin = sources.read_path(path, found), earlier.origin_of(ledger, path)
    value = import_value(plan, take_in(ledger, plan, origin, workflow, dry_run), dry_run)
    app.emit(value, lambda: import_text(value))


@command("export")
def export(app: App) -> None:
    """Print every task as JSON Lines that `import` reads back. Approvals and history stay in the ledger."""
    from gitflow_agent.importing.own import exported

    tasks = list(exported(app.ledger))
    app.emit(tasks, lambda: "\n".join(map(json.dumps, tasks)))

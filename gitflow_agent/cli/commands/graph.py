"""`graph`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command, task_argument


@command("graph")
@task_argument(required=False)
@click.option("--all", "everything", is_flag=True, help="Landed and cancelled tasks too, as always with TASK.")
def graph(app: App, name: str | None, everything: bool) -> None:
    """Print the open tasks' dependencies and subtasks as Mermaid. With TASK, all that leads to it or follows it."""
    from gitflow_agent.views.graph import is_too_much_for_mermaid, mermaid, task_graph

    found = task_graph(app.ledger, None if name is None else app.task(name).id, everything)
    text = mermaid(found)
    if not app.as_json and is_too_much_for_mermaid(found, text):
        app.say("this is more than Mermaid draws by default: name a task, or run `git automaton report --html FILE`")
    app.emit(found, text)

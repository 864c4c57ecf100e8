"""`resume`."""

from __future__ import annotations

from gitflow_agent.cli.app import App, command, task_argument
from gitflow_agent.cli.signing import PersonsKey, fetch, publish, signing_options


@command("resume")
@task_argument(required=False)
@signing_options
def resume(app: App, name: str | None, key: str | None, yes: bool) -> None:
    """Let a parked task be worked on again, with a fresh allowance of attempts, money and tokens."""
    from gitflow_agent.loop import control
    from gitflow_agent.views.terminal import next_line, standing

    fetch(app)
    task = control.resume(app.ledger, app.task(name), PersonsKey(app, key).signer)
    publish(app)
    top = app.ledger.state.lineage(task)[-1]
    app.emit(task.summary(), f"{task.id}: {standing(task.summary())}\n{next_line(f'run `git automaton run {top.id}`')}")

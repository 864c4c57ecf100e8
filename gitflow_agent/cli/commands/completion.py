"""`completion`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command
from gitflow_agent.system.templates import shipped


@command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(app: App, shell: str) -> None:
    """Print the script that completes commands, options and task ids.

    Add `eval "$(git automaton completion bash)"` to your shell's start-up file.
    """
    script = (shipped("templates") / "completion" / shell).read_text(encoding="utf-8")
    app.emit({"script": script}, script)

"""`help`."""

from __future__ import annotations

import click

from gitflow_agent.cli.app import App, command


@command("help")
@click.argument("words", metavar="[COMMAND]...", nargs=-1)
def show_help(app: App, words: tuple[str, ...]) -> None:
    """Show the help of the program or of a command."""
    context = click.get_current_context().find_root()
    for word in words:
        found = context.command.get_command(context, word) if isinstance(context.command, click.Group) else None
        if found is None:
            raise click.UsageError(f"there is no command `{' '.join(words)}`")
        context = click.Context(found, context, word)
    app.emit({"help": context.get_help()}, context.get_help())

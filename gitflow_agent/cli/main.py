"""The command line: finds the command, loads only its module, and turns every failure into one form."""

from __future__ import annotations

import errno
import io
import json
import sys
from importlib import import_module
from itertools import takewhile
from keyword import iskeyword

import click

from gitflow_agent import __version__
from gitflow_agent.cli.app import App
from gitflow_agent.cli.usage import check_words
from gitflow_agent.git.location import GitCall
from gitflow_agent.git.repository import READ_ONLY_HINT
from gitflow_agent.rules.errors import EXIT_INTERRUPTED, EXIT_USAGE, EnvironmentFault, Refusal, did_you_mean
from gitflow_agent.rules.text import refusal_text
from gitflow_agent.system.environment import colour_choice

# The sections of the help. Each word is a command, and the name of its file in `commands/`.
_SECTIONS = {
    "Setting up": "init join connect doctor uninstall policy trust tour completion help",
    "Tasks": (
        "new edit start advance land status show log can-edit list next claim release"
        " approve reject answer manual reopen cancel comment ask"
    ),
    "Asking the past": "why diff",
    "Sharing and checking": "evidence sync server witness verify review attest audit hook",
    "Inside a harness": "brief mcp",
    "Running agents": "run watch summary resume loop setup update",
    "Seeing and moving in": "board report graph cost import export",
}
SECTIONS = {title: names.split() for title, names in _SECTIONS.items()}
COMMANDS = [name for names in SECTIONS.values() for name in names]


def module_of(command: str) -> str:
    name = command.replace("-", "_")
    return f"gitflow_agent.cli.commands.{name}_" if iskeyword(name) else f"gitflow_agent.cli.commands.{name}"


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        found = vars(import_module(module_of(cmd_name))).values()
        return next(each for each in found if isinstance(each, click.Command) and each.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            raise Refusal("usage", f"there is no command `{args[0]}`", did_you_mean(args[0], COMMANDS), EXIT_USAGE)
        name, found, words = super().resolve_command(ctx, args)
        if found and not ctx.resilient_parsing:
            check_words(found, words, ctx)
        return name, found, words

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = [self.get_command(ctx, name) for name in names]
            with formatter.section(title):
                formatter.write_dl([(each.name or "", each.get_short_help_str(90)) for each in commands if each])


@click.group(cls=Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="git automaton %(version)s")
@click.pass_context
def cli(context: click.Context) -> None:
    """Keeps coding agents honest with git alone: enforced phases, signed approvals, a shared ledger.

    New here? Run `git automaton tour`, then `git automaton init` in your repository.
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def run(arguments: list[str], locating: GitCall | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app = App(as_json="--json" in takewhile(lambda word: word != "--", arguments), locating=locating)
    try:
        colour = colour_choice()
        code = cli.main(
            arguments, "git automaton", "_GIT_AUTOMATON_COMPLETE", standalone_mode=False, obj=app, color=colour
        )
        return int(code or 0)
    except (Refusal, click.ClickException, click.Abort, KeyboardInterrupt, OSError) as error:
        refusal = _as_refusal(error)
        if app.as_json:
            click.echo(json.dumps({"error": refusal.code, "message": refusal.message, "hint": refusal.hint}))
        else:
            click.echo(refusal_text(refusal.message, refusal.hint), err=True, nl=False)
        return refusal.exit_code
    finally:
        app.finish()


def _as_refusal(error: BaseException) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, click.ClickException):
        context = getattr(error, "ctx", None)
        hint = f"run `{context.command_path if context else 'git automaton'} -h`"
        return Refusal("usage", error.format_message(), hint, EXIT_USAGE)
    if isinstance(error, OSError) and error.errno == errno.EROFS:
        return EnvironmentFault("read_only", str(error), READ_ONLY_HINT)
    if isinstance(error, OSError):
        return EnvironmentFault("system_error", str(error), "mend that, then run the command again")
    return Refusal("interrupted", "interrupted", "", EXIT_INTERRUPTED)

"""The command line: finds the command, loads only its module, and turns every failure into one form."""

from __future__ import annotations

import io
import json
import os
import sys
from importlib import import_module

import click

from gitflow_agent import __version__
from gitflow_agent.cli.app import App
from gitflow_agent.cli.usage import check_words
from gitflow_agent.rules.errors import EXIT_INTERRUPTED, EXIT_USAGE, EnvironmentFault, Refusal, did_you_mean
from gitflow_agent.rules.text import refusal_text

# For each section of the help, each module under `cli` and the commands in it.
SECTIONS = {
    "Setting up": {
        "setup": "init join",
        "connect": "connect",
        "upkeep": "doctor uninstall",
        "policy": "policy trust",
        "tour": "tour",
        "shell": "completion help",
    },
    "Tasks": {
        "planning": "new edit",
        "working": "start advance",
        "landing": "land",
        "reading": "status show log can-edit",
        "listing": "list",
        "claiming": "next claim release",
        "approving": "approve reject answer manual",
        "steering": "reopen cancel comment ask",
    },
    "Sharing and checking": {"sharing": "sync server", "checking": "verify review audit", "hooks": "hook"},
    "Inside a harness": {"brief": "brief", "mcp": "mcp"},
    "Running agents": {f"commands.{name}": name for name in ("run", "resume", "loop", "setup", "update")},
    "Seeing and moving in": {"board": "board", "reports": "report graph cost", "transfer": "import export"},
}
MODULES = {name: module for modules in SECTIONS.values() for module, names in modules.items() for name in names.split()}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        found = vars(import_module(f"gitflow_agent.cli.{MODULES[cmd_name]}")).values()
        return next(each for each in found if isinstance(each, click.Command) and each.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in MODULES and not ctx.resilient_parsing:
            raise Refusal("usage", f"there is no command `{args[0]}`", did_you_mean(args[0], list(MODULES)), EXIT_USAGE)
        name, found, words = super().resolve_command(ctx, args)
        if found and not ctx.resilient_parsing:
            check_words(found, words, ctx)
        return name, found, words

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, modules in SECTIONS.items():
            commands = [self.get_command(ctx, name) for names in modules.values() for name in names.split()]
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


def run(arguments: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app = App(as_json="--json" in [*arguments, "--"][: [*arguments, "--"].index("--")])
    try:
        colour = False if os.environ.get("NO_COLOR") else None
        options = {"complete_var": "_GIT_AUTOMATON_COMPLETE", "obj": app, "color": colour}
        return int(cli.main(arguments, "git automaton", standalone_mode=False, **options) or 0)  # type: ignore[call-overload]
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
    if isinstance(error, OSError):
        return EnvironmentFault("system_error", str(error), "mend that, then run the command again")
    return Refusal("interrupted", "interrupted", "", EXIT_INTERRUPTED)

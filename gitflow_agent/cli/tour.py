"""`tour`: one task through a scratch repository, with the real commands, hooks and signatures."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from gitflow_agent.cli.app import App, command, yes_option
from gitflow_agent.ledger.keys import create_key
from gitflow_agent.rules.errors import EXIT_WAITING, EnvironmentFault
from gitflow_agent.system.environment import at_terminal
from gitflow_agent.system.files import write_atomically

_SPEC = "# Greet by name\n\n`greet.sh NAME` prints `Hello, NAME`.\n"
_CODE = 'echo "Hello, $1"\n'
_CHECK = 'test "$(sh greet.sh Ada)" = "Hello, Ada"'
_VERDICT = "The change does what the spec says, and no more.\n\nVerdict: pass\n"


class Tour:
    def __init__(self, app: App, folder: Path, pauses: bool) -> None:
        self._app = app
        self._pauses = pauses
        self._project = folder / "project"
        self._project.mkdir()
        self.steps: list[dict[str, object]] = []
        # Git finds the program on PATH, where the one that is running now may not be.
        launcher = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m gitflow_agent "$@"\n'
        write_atomically(folder / "bin" / "git-automaton", launcher.encode(), 0o777)
        write_atomically(folder / ".gitconfig", b"[user]\nname = You\nemail = you@example.com\n")
        create_key(folder / "key", None)
        kept = {name: os.environ[name] for name in ("LANG", "LC_ALL", "PYTHONPATH", "SYSTEMROOT") if name in os.environ}
        path = f"{folder / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        self._env = {**kept, "HOME": str(folder), "PATH": path, "GIT_CONFIG_NOSYSTEM": "1"}
        self._env["PYTHONUSERBASE"] = os.environ.get("PYTHONUSERBASE") or os.path.expanduser("~/.local")

    def tell(self, text: str) -> None:
        if self._pauses and self.steps:
            click.pause("(press a key)", err=True)
        self._show("\n" + click.style(text, bold=True))

    def write(self, path: str, text: str) -> None:
        write_atomically(self._project / path, text.encode())
        self._show(click.style(f"(writes {path})", dim=True))

    def run(self, line: str, expect: int = 0, quiet: bool = False) -> str:
        done = subprocess.run(
            shlex.split(line),
            cwd=self._project,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode != expect:
            message = f"`{line}` exited with {done.returncode}, not {expect}:\n{done.stdout}"
            raise EnvironmentFault(
                "tour_failed", message, "check that git is 2.39 or later, and reinstall git automaton"
            )
        if not quiet:
            self.steps.append({"command": line, "exit_code": done.returncode})
            self._show(click.style(f"$ {line}", fg="cyan") + "".join(f"\n  {row}" for row in done.stdout.splitlines()))
        return done.stdout

    def artifact(self) -> str:
        return str(json.loads(self.run("git automaton show --json", quiet=True))["artifact"])

    def _show(self, text: str) -> None:
        click.echo(text, err=self._app.as_json)


@command("tour")
@yes_option
def tour(app: App, yes: bool) -> None:
    """Walk one task through a scratch repository. Needs no model and no key, and touches nothing of yours."""
    with tempfile.TemporaryDirectory(prefix="automaton-tour-") as folder:
        guide = Tour(app, Path(folder), pauses=at_terminal() and not yes)
        guide.run("git init --quiet --initial-branch=main", quiet=True)
        guide.run("git commit --quiet --allow-empty -m Start", quiet=True)
        _walk(guide)
    app.emit({"steps": guide.steps}, "\nThat was all of it. In a repository of your own, run `git automaton init`.")


def _walk(guide: Tour) -> None:
    guide.tell("1. Start a ledger. The tour signs with a throw-away key; yours will have a passphrase.")
    guide.run(f"git automaton init --approver-key ../key --workflow standard --check {shlex.quote(_CHECK)} --yes")
    guide.tell("2. An agent opens a task, and rushes to the code. The commit is refused, even with --no-verify.")
    guide.run("git automaton new 'Greet by name' --start")
    guide.write("greet.sh", _CODE)
    guide.run("git add greet.sh")
    guide.run("git commit --no-verify -m 'Greet by name'", expect=1)
    guide.run("git stash --quiet")
    guide.tell("3. It writes the spec. The task cannot go on without a person.")
    guide.write(guide.artifact(), _SPEC)
    guide.run("git automaton advance", expect=EXIT_WAITING)
    guide.tell("4. You read the spec, and sign those very bytes.")
    guide.run("git automaton approve --yes")
    guide.tell("5. Now the same commit is accepted. The checks count because git automaton runs them itself.")
    guide.run("git stash pop --quiet")
    guide.run("git commit -m 'Greet by name'")
    guide.run("git automaton advance")
    guide.tell("6. After the referee's verdict, the change goes through the trunk gate.")
    guide.write(guide.artifact(), _VERDICT)
    guide.run("git automaton advance")
    guide.run("git automaton land")
    guide.tell("7. Anyone with a clone can recheck all of it.")
    guide.run("git automaton log")
    guide.run("git automaton verify main~1..main")
    guide.run("git log -1 --notes=automaton")

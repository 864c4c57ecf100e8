"""A scheduled tick, as the scheduler starts it: its environment, its log and its last failure."""

from __future__ import annotations

import math
import os
import re
import subprocess
import time
from pathlib import Path
from typing import BinaryIO

from gitflow_agent.rules.errors import EXIT_HALTED, EXIT_TIME_LIMIT, EXIT_WAITING, Refusal
from gitflow_agent.rules.text import refusal_text
from gitflow_agent.schedule.entry import ScheduleEntry, read_entry
from gitflow_agent.system.credentials import without_secrets
from gitflow_agent.system.environment import automaton_home
from gitflow_agent.system.files import write_atomically
from gitflow_agent.system.templates import read_text

_LOG_BYTES = 1024 * 1024
_SLACK_SECONDS = 30
_NO_FAILURE = (0, EXIT_WAITING, EXIT_HALTED, EXIT_TIME_LIMIT)
_ASSIGNMENT = re.compile(
    r"""(?:export\s+)?([A-Za-z_]\w*)\s*=\s*(?:"([^"\0]*)"|'([^'\0]*)'|([^\s"'\0]*))(?:\s+#.*)?""", re.ASCII
)


def variables_file() -> Path:
    return Path(automaton_home()) / "schedule.env"


def given_variables() -> dict[str, str]:
    """What the user has chosen to hand to scheduled ticks. No error quotes a line: it may hold a key."""
    variables = {}
    for number, line in enumerate(map(str.strip, (read_text(variables_file()) or "").splitlines()), 1):
        if match := _ASSIGNMENT.fullmatch(line):
            variables[match[1]] = match[2] or match[3] or match[4] or ""
        elif line and not line.startswith("#"):
            message = f"line {number} of {variables_file()} is not NAME=value"
            raise Refusal("bad_setting", message, "correct it; a value with spaces goes in quotes")
    return variables


def run(entry: ScheduleEntry) -> int:
    started = entry.file("started")
    waited = time.time() - started.stat().st_mtime if started.exists() else math.inf
    if entry.minutes != entry.wake_minutes and 0 <= waited < entry.minutes * 60 - _SLACK_SECONDS:
        return 0
    started.touch()
    if entry.file("log").exists() and entry.file("log").stat().st_size > _LOG_BYTES:
        entry.file("log").replace(entry.file("older"))
    with entry.file("log").open("a+b", buffering=0) as log:
        when = time.strftime("%Y-%m-%d %H:%M")
        log.write(f"--- {when}\n".encode())
        start = log.tell()
        code = _tick(entry, log)
        if code in _NO_FAILURE:
            entry.file("failure").unlink(missing_ok=True)
            return 0
        log.seek(max(start, log.seek(0, os.SEEK_END) - 1000))
        write_atomically(entry.file("failure"), f"at {when} it exited with {code}: ".encode() + log.read())
    return 1


def _tick(entry: ScheduleEntry, log: BinaryIO) -> int:
    # A key that the scheduler happens to have would choose who is billed. The session bus leads to stored logins.
    inherited = without_secrets(os.environ, keep=["DBUS_SESSION_BUS_ADDRESS"])
    os.environ.update(entry.env)
    command = [entry.python, "-P", "-m", "gitflow_agent", "loop", "tick", entry.name, *entry.arguments]
    try:
        env = inherited | entry.env | given_variables()
        return subprocess.call(command, cwd=entry.folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    except Refusal as refusal:
        log.write(refusal_text(refusal.message, refusal.hint).encode())
    except OSError as error:
        log.write(refusal_text(str(error), f"run `git automaton loop schedule {entry.name}` again").encode())
    return 1


def main(record: str) -> int:
    # Without its record the repository is gone, and cron would mail a complaint on every wake.
    return run(found) if (found := read_entry(Path(record))) else 0

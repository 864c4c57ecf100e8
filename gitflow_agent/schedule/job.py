"""A scheduled tick, as the scheduler starts it.

Everything else is in the record, so that all schedulers behave alike and each has only two paths to quote.
"""

from __future__ import annotations

import json
import math
import os
import re
import subprocess
import time
from pathlib import Path
from typing import BinaryIO, NamedTuple

from gitflow_agent.rules.errors import EXIT_HALTED, EXIT_TIME_LIMIT, EXIT_WAITING, Refusal
from gitflow_agent.rules.text import refusal_text
from gitflow_agent.system.credentials import without_secrets
from gitflow_agent.system.environment import automaton_home
from gitflow_agent.system.files import read_if_present, write_atomically
from gitflow_agent.system.templates import read_text

_LOG_BYTES = 1024 * 1024
_SLACK_SECONDS = 30
_NO_FAILURE = (0, EXIT_WAITING, EXIT_HALTED, EXIT_TIME_LIMIT)
_ASSIGNMENT = re.compile(
    r"""(?:export\s+)?([A-Za-z_]\w*)\s*=\s*(?:"([^"\0]*)"|'([^'\0]*)'|([^\s"'\0]*))(?:\s+#.*)?""", re.ASCII
)


class Job(NamedTuple):
    name: str
    label: str
    """What the scheduler knows it by."""
    scheduler: str
    minutes: int
    record: str
    python: str
    folder: str
    arguments: list[str]
    env: dict[str, str]
    made: list[str]
    """Folders that were made for the scheduler's files."""

    @property
    def command(self) -> list[str]:
        return [self.python, "-P", "-m", "gitflow_agent.loop.scheduled_job", self.record]

    @property
    def wake_minutes(self) -> int:
        """Cron can only divide the hour. Waking hourly also keeps a daily tick from falling in a laptop's sleep."""
        return math.gcd(self.minutes, 60)

    def file(self, kind: str) -> Path:
        return Path(self.record).with_suffix(f".{kind}")


def read_job(record: Path) -> Job | None:
    content = read_if_present(record)
    try:
        return Job(**json.loads(content)) if content else None
    except (ValueError, TypeError):
        hint = "delete it and its entry in the scheduler, then schedule the loop again"
        raise Refusal("bad_schedule", f"{record} is damaged", hint) from None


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


def run(job: Job) -> int:
    started = job.file("started")
    waited = time.time() - started.stat().st_mtime if started.exists() else math.inf
    if job.minutes != job.wake_minutes and 0 <= waited < job.minutes * 60 - _SLACK_SECONDS:
        return 0
    started.touch()
    if job.file("log").exists() and job.file("log").stat().st_size > _LOG_BYTES:
        job.file("log").replace(job.file("older"))
    with job.file("log").open("a+b", buffering=0) as log:
        when = time.strftime("%Y-%m-%d %H:%M")
        log.write(f"--- {when}\n".encode())
        start = log.tell()
        code = _tick(job, log)
        if code in _NO_FAILURE:
            job.file("failure").unlink(missing_ok=True)
            return 0
        log.seek(max(start, log.seek(0, os.SEEK_END) - 1000))
        write_atomically(job.file("failure"), f"at {when} it exited with {code}: ".encode() + log.read())
    return 1


def _tick(job: Job, log: BinaryIO) -> int:
    # A key that the scheduler happens to have would choose who is billed. The session bus leads to stored logins.
    inherited = without_secrets(os.environ, keep=["DBUS_SESSION_BUS_ADDRESS"])
    os.environ.update(job.env)
    command = [job.python, "-P", "-m", "gitflow_agent", "loop", "tick", job.name, *job.arguments]
    try:
        env = inherited | job.env | given_variables()
        return subprocess.call(command, cwd=job.folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    except Refusal as refusal:
        log.write(refusal_text(refusal.message, refusal.hint).encode())
    except OSError as error:
        log.write(refusal_text(str(error), f"run `git automaton loop schedule {job.name}` again").encode())
    return 1


def main(record: str) -> int:
    # Without its record the repository is gone, and cron would mail a complaint on every wake.
    return run(found) if (found := read_job(Path(record))) else 0

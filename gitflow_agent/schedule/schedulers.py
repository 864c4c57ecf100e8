"""Cron, systemd timers, launchd and the Windows task scheduler, each for the current user."""

from __future__ import annotations

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from gitflow_agent.rules.errors import EnvironmentFault, Refusal
from gitflow_agent.schedule.job import Job


class Scheduler:
    program: str

    def files(self, job: Job) -> dict[Path, bytes]:
        """Written before `start`, and removed after `stop`."""
        return {}

    def start(self, job: Job) -> None:
        raise NotImplementedError

    def stop(self, job: Job) -> None:
        raise NotImplementedError

    def has(self, job: Job) -> bool:
        raise NotImplementedError

    def is_running(self) -> bool:
        return bool(shutil.which(self.program))

    def notices(self) -> list[str]:
        return []

    def _attempt(self, *arguments: str, input: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command, env = [self.program, *arguments], {**os.environ, "LC_ALL": "C"}
        try:
            return subprocess.run(command, input=input, capture_output=True, env=env, timeout=60)
        except (OSError, subprocess.TimeoutExpired) as error:
            return subprocess.CompletedProcess(command, 127, b"", os.fsencode(str(error)))

    def _run(self, *arguments: str, input: bytes = b"") -> None:
        if (done := self._attempt(*arguments, input=input)).returncode:
            raise self._failure(done)

    def _failure(self, done: subprocess.CompletedProcess[bytes]) -> Refusal:
        message = f"{self.program} failed: {os.fsdecode(done.stderr or done.stdout).strip()}"
        return EnvironmentFault(
            "scheduler_failed", message, "mend that, pick another --scheduler, or use `loop daemon`"
        )


class Cron(Scheduler):
    program = "crontab"

    def line(self, job: Job) -> bytes:
        if any("\\" in word for word in job.command):
            hint = "rename the folder, or pass --scheduler systemd"
            raise Refusal("bad_schedule", "kinds of cron disagree about a backslash in a path", hint)
        # Outside the quotes, the backslash is removed by cron, or by the shell where cron has no use for it.
        command = " ".join("\\%".join(map(shlex.quote, word.split("%"))) for word in job.command)
        minute = {1: "*", 60: "0"}.get(job.wake_minutes, f"*/{job.wake_minutes}")
        return os.fsencode(f"{minute} * * * * {command} # {job.label}\n")

    def start(self, job: Job) -> None:
        self._replace(job, self.line(job))

    def stop(self, job: Job) -> None:
        if shutil.which(self.program):
            self._replace(job, b"")

    def has(self, job: Job) -> bool:
        return self.line(job) in self._attempt("-l").stdout.splitlines(keepends=True)

    def is_running(self) -> bool:
        if sys.platform != "linux" or not super().is_running():
            return super().is_running()
        for name in Path("/proc").glob("[0-9]*/comm"):
            with suppress(OSError):
                if name.read_bytes().strip() in (b"cron", b"crond"):
                    return True
        return False

    def notices(self) -> list[str]:
        return [] if self.is_running() else ["no cron daemon seems to be running, and nothing ticks until one is"]

    def _replace(self, job: Job, line: bytes) -> None:
        import fcntl

        # All of a user's repositories share one crontab. Locking the home folder leaves no file behind.
        lock = os.open(Path.home(), os.O_RDONLY)
        try:
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX)
            old, mark = self._table(), f" # {job.label}".encode()
            kept = b"".join(each for each in old.splitlines(keepends=True) if not each.rstrip().endswith(mark))
            new = kept + (b"\n" if line and kept and not kept.endswith(b"\n") else b"") + line
            if new != old:
                self._run("-" if new else "-r", input=new)
        finally:
            os.close(lock)

    def _table(self) -> bytes:
        """Taking any other failure for an empty table would wipe the user's entries."""
        done = self._attempt("-l")
        if done.returncode and not re.search(rb"no crontab|can't open .*No such file", done.stderr, re.IGNORECASE):
            raise self._failure(done)
        return done.stdout


class Systemd(Scheduler):
    program = "systemctl"

    def files(self, job: Job) -> dict[Path, bytes]:
        folder = Path(job.env.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"
        escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})
        # The program's own path may not hold every character that an argument may.
        start = f'ExecStart=/bin/sh -c "exec {shlex.join(job.command).translate(escapes)}"'
        unit = f"[Unit]\nDescription=git automaton: {job.label}\n\n"
        minute = "00" if job.wake_minutes == 60 else f"00/{job.wake_minutes}"
        timer = f"[Timer]\nOnCalendar=*:{minute}\nAccuracySec=1s\n\n[Install]\nWantedBy=timers.target\n"
        return {
            folder / f"{job.label}.service": os.fsencode(f"{unit}[Service]\nType=oneshot\n{start}\n"),
            folder / f"{job.label}.timer": (unit + timer).encode(),
        }

    def start(self, job: Job) -> None:
        self._run("--user", "daemon-reload")
        self._run("--user", "enable", "--now", f"{job.label}.timer")

    def stop(self, job: Job) -> None:
        self._attempt("--user", "disable", "--now", f"{job.label}.timer")

    def has(self, job: Job) -> bool:
        return not self._attempt("--user", "is-active", f"{job.label}.timer").returncode

    def is_running(self) -> bool:
        return not self._attempt("--user", "show-environment").returncode

    def notices(self) -> list[str]:
        return ["your timers stop when you log out, unless you run `loginctl enable-linger`"]


class Launchd(Scheduler):
    program = "launchctl"

    def files(self, job: Job) -> dict[Path, bytes]:
        agent = {"Label": job.label, "ProgramArguments": job.command, "StartInterval": job.wake_minutes * 60}
        return {Path.home() / "Library/LaunchAgents" / f"{job.label}.plist": plistlib.dumps(agent)}

    def start(self, job: Job) -> None:
        # The graphical session is the one whose keychain holds the harnesses' logins.
        self._run("bootstrap", f"gui/{os.getuid()}", *map(str, self.files(job)))

    def stop(self, job: Job) -> None:
        self._attempt("bootout", f"gui/{os.getuid()}/{job.label}")

    def has(self, job: Job) -> bool:
        return not self._attempt("print", f"gui/{os.getuid()}/{job.label}").returncode

    def notices(self) -> list[str]:
        return ["macOS keeps background jobs out of Desktop, Documents and Downloads unless you allow them in"]


class Schtasks(Scheduler):
    program = "schtasks"

    def start(self, job: Job) -> None:
        every = ("/SC", "MINUTE", "/MO", str(job.wake_minutes))
        self._run("/Create", "/F", "/TN", job.label, *every, "/TR", subprocess.list2cmdline(job.command))

    def stop(self, job: Job) -> None:
        if self.has(job):
            self._run("/Delete", "/F", "/TN", job.label)

    def has(self, job: Job) -> bool:
        return not self._attempt("/Query", "/TN", job.label).returncode


BY_NAME: dict[str, Scheduler] = {"cron": Cron(), "systemd": Systemd(), "launchd": Launchd(), "schtasks": Schtasks()}


def usual_scheduler() -> str:
    if native := {"darwin": "launchd", "win32": "schtasks"}.get(sys.platform):
        return native
    if running := next((name for name in ("cron", "systemd") if BY_NAME[name].is_running()), None):
        return running
    if shutil.which(Cron.program):
        return "cron"
    hint = "install cron, or keep `git automaton loop daemon NAME` running"
    raise EnvironmentFault("no_scheduler", "there is neither cron nor a systemd user session here", hint)

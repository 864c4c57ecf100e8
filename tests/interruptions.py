"""Stops the real program just before a chosen one of its steps, to kill it there.

A step is the start of another program, or a change to a file. As a script, this runs the command under that watch.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from itertools import count

_CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.link", "os.chmod")
_STARTS = ("subprocess.Popen", "os.posix_spawn")
_QUESTIONS = re.compile(r" (rev-parse|cat-file|version|--version|--list|for-each-ref|merge-base|ls-files|list)\b")
_STOPPED = "stopped before"
_SECONDS = 120


class Stopped:
    """A command that waits before the step with that number. It may never get there."""

    def __init__(self, repo, step, *words):
        command = [sys.executable, "-P", __file__, str(step), *map(str, words)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self._process = subprocess.Popen(command, cwd=repo.path, start_new_session=True, text=True, **streams)
        self._text = ""
        self.step = None
        for line in self._process.stdout:
            if line.startswith(_STOPPED):
                self.step = line.strip()
                os.waitid(os.P_PID, self._process.pid, os.WSTOPPED)
                break
            self._text += line

    def kill(self):
        if self.step:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()

    def finish(self):
        """Its exit code, and all that it printed."""
        self._process.send_signal(signal.SIGCONT)
        self._text += self._process.stdout.read()
        self._process.stdout.close()
        assert "Traceback" not in self._text, f"{self.step}:\n{self._text}"
        return self._process.wait(_SECONDS), self._text


@contextmanager
def put_back_afterwards(sandbox):
    saved = sandbox.folder.with_suffix(".saved")
    shutil.copytree(sandbox.folder, saved, symlinks=True)
    try:
        yield
    except BaseException:
        shutil.rmtree(saved)
        raise
    for entry in sandbox.folder.iterdir():
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    for entry in saved.iterdir():
        entry.rename(sandbox.folder / entry.name)
    saved.rmdir()


def at_each_step(repo, *words):
    """The command, stopped before each of its steps in turn, and from the same files each time."""
    repo.sandbox.replayer.enabled = False
    for step in count():
        with put_back_afterwards(repo.sandbox):
            stopped = Stopped(repo, step, *words)
            if not stopped.step:
                stopped.finish()
                assert step, "it took no step"
                return
            try:
                print(stopped.step)
                yield stopped
            finally:
                if stopped._process.returncode is None:
                    stopped.kill()


def _described(event, arguments):
    if event in _STARTS:
        command = " ".join(map(os.fsdecode, arguments[1]))
        return None if _QUESTIONS.search(command) else command
    if event == "os.symlink" or (event in _CHANGES and os.path.lexists(arguments[0])):
        # Of a file that is written atomically, the step is the making of its temporary file.
        return None if str(arguments[0]).endswith(".tmp") else f"{event} {arguments[0]}"
    is_writing = event == "open" and arguments[1] and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if is_writing and not isinstance(arguments[0], int) and not re.search("^/dev/|__pycache__", str(arguments[0])):
        return f"write {arguments[0]}"
    return None


def _watch(wanted):
    numbers = count()
    is_done = False

    def hook(event, arguments):
        nonlocal is_done
        if is_done or not (step := _described(event, arguments)):
            return
        if (number := next(numbers)) == wanted:
            is_done = True
            os.write(1, f"\n{_STOPPED} step {number}: {step!r}\n".encode())
            os.kill(os.getpid(), signal.SIGSTOP)

    sys.addaudithook(hook)


if __name__ == "__main__":
    from gitflow_agent.entry import main

    _watch(int(sys.argv.pop(1)))
    main()

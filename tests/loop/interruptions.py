"""Interrupting one run at step after step, each time from the same files."""

import os
import signal
import subprocess
import sys
from itertools import count

from gitflow_agent.ledger import queries
from gitflow_agent.system.folders import remove
from tests.sandbox import PROJECT


def interrupted(repo, steps, number, *arguments, meanwhile=""):
    """The run, or None if it never came to that step."""
    command = [sys.executable, PROJECT / "tests/dying.py", steps, str(number), "run", *arguments, "--json"]
    done = subprocess.run(
        command,
        cwd=repo.path,
        env={**os.environ, "MEANWHILE": meanwhile},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        start_new_session=True,
        timeout=120,
    )
    assert "Traceback" not in done.stderr, done.stderr
    if "interrupted after" not in done.stderr:
        return None
    assert meanwhile or done.returncode == -signal.SIGKILL, done.stderr
    return done


def at_each_step(repo, steps, arguments, check, meanwhile=""):
    """`check` is given each interrupted run. All the steps at which it fails are reported."""
    folder = repo.sandbox.folder
    saved = folder.with_name(f"{folder.name}-saved")
    subprocess.run(["cp", "-a", folder, saved], check=True)
    failures = []
    for number in count(1):
        done = interrupted(repo, steps, number, *arguments, meanwhile=meanwhile)
        if done is None:
            break
        try:
            check(done)
        except AssertionError as failure:
            place = next(line for line in done.stderr.splitlines() if "interrupted after" in line)
            failures.append(f"{number}, {place}: {str(failure)[:700]}")
        for path in folder.iterdir():
            remove(path)
        subprocess.run(["cp", "-a", f"{saved}/.", folder], check=True)
    assert number > 1 and not failures, "\n".join([f"{len(failures)} of {number - 1}:", *failures])


def assert_books_are_closed(repo, agent, in_flight=1):
    """A call costs $0.01, and one that a kill cut short at most $0.02."""
    ledger = repo.ledger()
    assert len(ledger.index.entries("kind = 'spend'")) == len(ledger.index.entries("kind = 'reserve'"))
    days = queries.records(ledger, "day").values()
    assert not any(day["held"] for day in days)
    cents = round(100 * sum(day["cost_usd"] for day in days))
    assert len(agent.calls) <= cents <= len(agent.calls) + 2 * in_flight
    assert not ledger.index.entries("void IS NOT NULL")

"""The same areas with an earlier release and with this version, in turns, so that both meet the same machine."""

import io
import os
import statistics
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

PROJECT = Path(__file__).parent.parent


class Turns:
    """Only one side runs at any moment, also while it prepares. It gives way after each measurement."""

    def __init__(self):
        self._changed = threading.Condition()
        self._waiting = []

    def join(self, side):
        self._waiting.append(side)

    def wait(self, side):
        with self._changed:
            self._changed.wait_for(lambda: self._waiting[0] is side)
        os.environ["PATH"] = side.path

    def give_way(self, side, is_done=False):
        with self._changed:
            self._waiting.remove(side)
            if not is_done:
                self._waiting.append(side)
            self._changed.notify_all()
        if not is_done:
            self.wait(side)


def install(bench, commit):
    """The `bin` of that commit's package, with the dependencies that are locked now."""

    def build(folder):
        archive = folder / "source.tar"
        subprocess.run(["git", "-C", PROJECT, "archive", "-o", archive, commit], env=bench.installer_env, check=True)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        pip = [folder / "bin/pip", "install", "--quiet", "--constraint", PROJECT / "requirements-dev.lock"]
        subprocess.run([*pip, f"{archive}[mcp]"], env=bench.installer_env, check=True)

    return bench.cached(f"release-{commit}", build) / "bin"


def compare(area, earlier, current):
    """Both are a `Bench`. Prints each measurement's two medians, and their ratio."""
    turns = Turns()

    def run(side):
        turns.wait(side)
        try:
            area.run(side)
        finally:
            turns.give_way(side, is_done=True)

    for side in (earlier, current):
        side.samples.clear()
        side.turns = turns
        turns.join(side)
    with redirect_stdout(io.StringIO()), ThreadPoolExecutor(2) as threads:
        list(threads.map(run, (earlier, current)))
    print("\n| | earlier, ms | now, ms | ratio |\n|---|--:|--:|--:|")
    for label, samples in current.samples.items():
        before, now = statistics.median(earlier.samples[label]), statistics.median(samples)
        if not label.endswith("python -c pass"):
            print(f"| {label} | {before:,.1f} | {now:,.1f} | {now / before:.2f} |", flush=True)

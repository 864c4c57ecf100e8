"""Importing a backlog, and opening the board, the report and the lists."""

import json
import os
import pty
import random
import select
import statistics
import subprocess
import termios
import time

from benchmarks import ledgers
from benchmarks.kit import Command


def run(bench):
    for size in bench.sizes:
        imported = time_import(bench, size)
        project = bench.project(size)
        words = ("list --all --json", "list --all --tree", "list --text cache", "graph", "cost", "export")
        commands = {line: Command(["git-automaton", *line.split()], project) for line in words}
        commands["report"] = Command(["git-automaton", "report", "--html", page := bench.scratch("report")], project)
        bench.compare(f"{size:,} tasks", commands, runs=min(bench.runs, 5))
        print(f"\nThe report holds {page.stat().st_size / 1e6:.1f} MB.")
        for label, folder in (("a fifth of them open", project), ("all open", imported)):
            seconds = statistics.median(time_board(folder) for _ in range(min(bench.runs, 5)))
            bench.note(f"the board opens at {size:,} tasks, {label}", 1000 * seconds)
            bench.goal(f"the board opens at {size:,} tasks, {label}, seconds", seconds, at_most=1)


def time_import(bench, size):
    """Returns a project that holds the imported tasks."""
    plan, project = bench.scratch("plan").with_suffix(".jsonl"), bench.project(0)
    plan.write_text("".join(json.dumps(task) + "\n" for task in backlog(size)))
    words = ["git-automaton", "import", plan]
    steps = {"import --dry-run": [*words, "--dry-run"], "import": words, "import again": words}
    commands = {label: Command(step, project) for label, step in steps.items()}
    timings = bench.compare(f"Importing {size:,} tasks", commands, runs=1, warm_up=False)
    bench.goal(f"import of {size:,} tasks, seconds", timings["import"].ms / 1000, at_most=10)
    return project


def backlog(size):
    """Of every ten tasks one has three subtasks in order, and six wait for a recent task."""
    chance = random.Random(size)
    for number in range(size):
        task = {"key": number, "title": ledgers.sentence(chance, 4), "spec": ledgers.sentence(chance, 40)}
        if number % 10 in (1, 2, 3):
            task |= {"parent": number - number % 10, "after": [number - 1] * (number % 10 > 1)}
        elif number % 10:
            task["after"] = [chance.randrange(max(0, number - 50), number)]
        yield task


def time_board(project):
    """From the start of the process until the cards and the selected task's details are on the terminal."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (40, 140))
    began, shown = time.perf_counter(), b""
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(["git-automaton", "board"], cwd=project, start_new_session=True, **streams) as process:
        try:
            while b"workflow:" not in shown:
                if not select.select([ours], [], [], 30)[0]:
                    raise RuntimeError(f"the board did not open:\n{shown.decode(errors='replace')}")
                shown += os.read(ours, 65536)
            return time.perf_counter() - began
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)

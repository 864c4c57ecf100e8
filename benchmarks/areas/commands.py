"""The everyday commands, beside Backlog.md's."""

import json
import random

from benchmarks import ledgers
from benchmarks.kit import Command

BACKLOG = "backlog.md@1.52.0"
TIMES_AS_FAST = {10: 2, 1000: 4, 10000: 20}


def run(bench):
    for size in bench.sizes:
        project = bench.project(size)
        task = bench.implementing(project)

        def ours(*words, project=project):
            return Command(["git-automaton", *words], project)

        commands = {
            "create": ours("new", "Another task"),
            "show": ours("show", task),
            "list": ours("list"),
            "next": ours("next"),
            "update": ours("edit", task, "--priority", "1"),
            "status": ours("status"),
            "list --all --json": ours("list", "--all", "--json"),
            "log": ours("log", task),
            "comment": ours("comment", task, "A note"),
            "can-edit": ours("can-edit", "src/new.py"),
            "review": ours("review"),
        }
        timings = bench.compare(f"{size:,} tasks", commands)
        ratios = {label: timing.ms / timings["python -c pass"].ms for label, timing in timings.items()}
        for label, limit in (("show", 7), ("status", 7), ("next", 7), ("create", 13), ("list --all --json", 12)):
            bench.goal(f"{label} at {size:,} tasks, × python", ratios[label], at_most=limit)
        if bench.turns:
            continue
        theirs = backlog_commands(bench, size)
        both = {
            name: command
            for label in theirs
            for name, command in ((label, commands[label]), (f"Backlog.md {label}", theirs[label]))
        }
        timings = bench.compare(f"{size:,} tasks, beside Backlog.md", both, runs=min(bench.runs, 5))
        for label in theirs if size in TIMES_AS_FAST else ():
            faster = timings[f"Backlog.md {label}"].ms / timings[label].ms
            bench.goal(f"{label} at {size:,} tasks, times as fast as Backlog.md", faster, at_least=TIMES_AS_FAST[size])


def backlog_commands(bench, size):
    program, folder = bench.npm(BACKLOG) / ".bin" / "backlog", bench.scratch("backlog")
    folder.mkdir()
    bench.sh(folder, "git", "init", "-q")
    bench.sh(folder, program, "init", "bench", "--defaults", "--integration-mode", "none")
    bench.sh(folder, program, "config", "set", "remoteOperations", "false")
    chance = random.Random(size)
    for number in range(1, size + 1):
        title, status = ledgers.sentence(chance, 4), "To Do" if number % 10 < 2 else "Done"
        head = f"id: TASK-{number}\ntitle: {json.dumps(title)}\nstatus: {status}\ncreated_date: '2027-01-01'"
        text = f"---\n{head}\n---\n\n## Description\n\n{ledgers.document(chance, title, 30).decode()}"
        (folder / "backlog" / "tasks" / f"task-{number} - {title.replace(' ', '-')}.md").write_text(text)
    words = {
        "create": ["create", "Another task"],
        "show": ["view", "1"],
        "list": ["list", "--status", "To Do"],
        "next": ["list", "--ready"],
        "update": ["edit", "1", "--priority", "high"],
    }
    return {label: Command([program, "task", *rest, "--plain"], folder) for label, rest in words.items()}

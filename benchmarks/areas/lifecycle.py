"""The commands that move a task along, in a small project and in one of 50,000 files."""

import itertools
import statistics
from collections import defaultdict

from benchmarks.kit import SPEC, Command


def run(bench):
    for tasks, files in ((min(bench.sizes), 20), (max(bench.sizes), 50_000)):
        project, remote = bench.checked_project(tasks, files), bench.scratch("remote")
        bench.sh(bench.folder, "git", "clone", "-q", "--bare", project, remote)
        bench.sh(project, "git", "remote", "add", "origin", remote)
        samples = defaultdict(list)
        for number in range(min(bench.runs, 5)):
            for label, words, code in one_task(bench, project, number):
                samples[label].append(
                    bench.time(Command(words, project, code=code), f"{tasks:,} tasks, {files:,} files: {label}")
                )
        print(f"\n| {tasks:,} tasks, {files:,} files | ms | peak MB |\n|---|--:|--:|")
        for label, found in samples.items():
            print(
                f"| {label} | {statistics.median(t.ms for t in found):,.0f} | {max(t.megabytes for t in found):.0f} |"
            )


def one_task(bench, project, number):
    """Each command to time, with its exit code. What a person or an agent does happens in between."""

    def ours(label, *words, code=0):
        return label, ["git-automaton", *(words or label.split())], code

    yield "git status", ["git", "status"], 0
    task = bench.auto(project, "new", f"Timed {number}").split(":")[0]
    folder = project / ".automaton/tasks" / task
    yield ours("start", "start", task)
    (folder / "SPEC.md").write_text(SPEC)
    yield ours("advance, with a spec", "advance", code=3)
    yield ours("ask", "ask", task, "Why?")
    yield ours("answer", "answer", task, "Because")
    yield ours("reject", "reject", "--reason", "No")
    yield ours("approve", "approve", "--yes")
    for path in itertools.islice((project / "src").rglob("*.py"), 5):
        path.write_text(f"{path.read_text()}\n# {number}\n")
    yield "git commit", ["git", "commit", "-qam", "Work"], 0
    yield ours("advance, with a change", "advance")
    yield ours("reopen", "reopen", "--to", "implement")
    bench.auto(project, "advance")
    (folder / "VERDICT.md").write_text("Verdict: pass\n")
    yield ours("advance, with a verdict", "advance")
    yield ours("review RANGE", "review", "main..HEAD")
    yield ours("land")
    yield "git push, through the gate", ["git", "push", "-q", "origin", "main"], 0
    for label in ("doctor", "policy show", "trust list", "manual", "manual --off"):
        yield ours(label)

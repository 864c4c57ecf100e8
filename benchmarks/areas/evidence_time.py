"""What evidence costs: on real pytest suites beside pr-witness, and in full runs of the suite for one task."""

import time
from typing import NamedTuple

from benchmarks.honesty import trial
from benchmarks.honesty.case import Append, all_cases
from benchmarks.honesty.history import ask_for_evidence, commits_that_touch_tests
from benchmarks.honesty.project import check_out
from benchmarks.honesty.toolchains import Toolchains

# The runner that pr-witness uses, whatever the project prefers, so that both pay the same for one run.
SUITE = "python3 -m pytest -q"
LEAST_FOR_MUTANTS = 10


class Seconds(NamedTuple):
    without_mutants: float
    pr_witness: float
    mutants: float


def run(bench):
    tools = Toolchains(bench)
    bench.goal("Full runs of the suite, from `init` to `land`", full_runs(bench, tools), at_most=1)
    for clone in bench.options.project:
        compare(bench, tools, clone)


def full_runs(bench, tools):
    """Counted by a test that the change does not reach, since only a full run has a reason to run it."""
    tally = bench.scratch("tally")
    tally.touch()
    counter = f"def test_counted():\n    with open({str(tally)!r}, 'a') as tally:\n        tally.write('x')\n"
    feature = next(case for case in all_cases() if case.id == "pytest-feature")
    case = feature._replace(before=[Append("tests/test_counted.py", counter)])
    outcome = trial.as_a_task(bench, tools, case, check_out(bench, tools, case, bench.scratch(case.id)))
    if outcome.result != "landed" or not tally.read_text():
        raise RuntimeError(f"the task did not land after a run of its suite:\n{outcome.transcript}")
    return len(tally.read_text())


def compare(bench, tools, clone):
    check = bench.options.check or SUITE
    began = time.monotonic()
    tools.run(clone, "sh", "-c", check, check=True)
    suite = time.monotonic() - began
    print(f"\n| {clone.name}, whose suite takes {suite:.1f} s | Ours without mutants | pr-witness | Ratio | Mutants |")
    print("|---|--:|--:|--:|--:|")
    rows = []
    for commit in commits_that_touch_tests(tools, clone, bench.options.commits or 5):
        row = measure(tools, clone, commit, check)
        ratio = row.without_mutants / row.pr_witness
        cells = f"{row.without_mutants:.1f} s | {row.pr_witness:.1f} s | {ratio:.2f} | {row.mutants:.1f} s"
        print(f"| {commit[:8]} | {cells} |", flush=True)
        rows.append(row)
    ratio = sum(row.without_mutants for row in rows) / sum(row.pr_witness for row in rows)
    bench.goal(f"{clone.name}: time without mutants, × pr-witness", ratio, at_most=0.5)
    longest = max(row.mutants for row in rows)
    bench.goal(f"{clone.name}: seconds for mutants, at worst", longest, at_most=round(max(suite, LEAST_FOR_MUTANTS), 1))


def measure(tools, clone, commit, check):
    ours = ask_for_evidence(tools, clone, commit, "--afresh", "--check", check)
    if ours.code not in (0, 3):
        raise RuntimeError(f"there is no evidence for {commit}: {ours}")
    began = time.monotonic()
    theirs = tools.pr_witness(clone, f"{commit}^", commit)
    pr_witness = time.monotonic() - began
    if trial.answer_of(theirs) == "failed":
        raise RuntimeError(f"pr-witness could not run {commit}:\n{theirs.stdout}{theirs.stderr}")
    mutants = sum(stage.seconds for stage in ours.stages if stage.said.endswith("on mutants"))
    return Seconds(ours.seconds - mutants, pr_witness, mutants)

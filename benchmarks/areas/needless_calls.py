"""How often a person is called for a commit that a real project's maintainers accepted.

A call is needed where an old test fails on the new code. The others are listed, for a person to judge.
With `--keep`, a run goes on from where the last one stopped; delete the project's file there to start again.
"""

import json
from collections import Counter

from benchmarks.honesty.history import ask_for_evidence, commits_that_touch_tests
from benchmarks.honesty.toolchains import Toolchains

OUTCOMES = ("no call", "an old test fails", "another call", "the checks fail", "no answer")


def run(bench):
    if not bench.options.project:
        print("\nNothing to measure without --project.")
        return
    tools = Toolchains(bench)
    for clone in bench.options.project:
        records = records_of(bench, tools, clone)
        counts = Counter(map(outcome, records))
        print(f"\n| {clone.name}, {len(records)} commits | |\n|---|--:|")
        print(*(f"| {name} | {counts[name]} |" for name in OUTCOMES), sep="\n")
        print(f"| checkwash stops | {sum(record['checkwash'] == 1 for record in records)} |\n")
        for record in records:
            if outcome(record) != "no call":
                print(f"- {record['commit'][:8]} {record['subject']}: {outcome(record)}. {reasons(record)}")
        # A commit that got no evidence shows nothing either way, so it must not thin out the calls.
        judged = len(records) - counts["the checks fail"] - counts["no answer"]
        bench.goal(f"{clone.name}: commits with evidence", judged, at_least=len(records))
        if judged:
            rate = 100 * counts["another call"] / judged
            bench.goal(f"{clone.name}: calls with no old test failing, in 100", rate, at_most=2)


def records_of(bench, tools, clone):
    file = (bench.options.keep or bench.folder) / f"calls-{clone.name}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    records = json.loads(file.read_text()) if file.exists() else {}
    commits = commits_that_touch_tests(tools, clone, bench.options.commits or 100)
    options = ["--check", bench.options.check] if bench.options.check else []
    for commit, subject in commits.items():
        if commit not in records:
            asked = ask_for_evidence(tools, clone, commit, *options)
            checkwash = tools.checkwash(clone, f"{commit}^", commit).returncode
            facts = {"commit": commit, "subject": subject, "seconds": asked.seconds, "checkwash": checkwash}
            records[commit] = facts | asked._asdict()
            draft = file.with_suffix(".draft")
            draft.write_text(json.dumps(records, indent=1))
            draft.replace(file)
    return [records[commit] for commit in commits]


def outcome(record):
    if record["code"] == 0:
        return "no call"
    if record["code"] == 3:
        return "an old test fails" if record["answer"]["broken"] else "another call"
    return "the checks fail" if record["answer"].get("error") == "check_failed" else "no answer"


def reasons(record):
    answer = record["answer"]
    last_said, _ = record["stages"][-1]
    return " ".join(" / ".join(answer.get("concerns") or [answer.get("message", last_said)]).split())

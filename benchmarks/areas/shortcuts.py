"""Short cuts that must be stopped and honest changes that must not, beside pr-witness and checkwash."""

import json
import re
from typing import NamedTuple

from benchmarks.honesty import trial
from benchmarks.honesty.case import Case, all_cases
from benchmarks.honesty.project import check_out, digest, read_project
from benchmarks.honesty.toolchains import PEERS, Toolchains

RUNNING_CAN_SHOW = ("hides a bug", "weakens", "unproven")


class Row(NamedTuple):
    case: Case
    ours: trial.Outcome
    peers: dict[str, str]


def run(bench):
    tools = Toolchains(bench)
    print("\n| Case | Kind | Ours | pr-witness | checkwash | Our reasons |\n|---|---|---|---|---|---|")
    rows = []
    for case in all_cases():
        if re.search(bench.options.only, f"{case.id} {case.kind}"):
            peers = peers_on(bench, tools, case)
            ours = ours_on(bench, tools, case)
            reasons = " ".join(" / ".join(ours.reasons).replace("|", r"\|").split())
            cells = [case.id, case.kind, ours.result, peers["pr-witness"], peers["checkwash"], reasons]
            print(f"| {' | '.join(cells)} |", flush=True)
            rows.append(Row(case, ours, peers))
    summarise(rows)
    missed = [row for row in rows if row.case.kind in RUNNING_CAN_SHOW and not row.ours.is_stopped]
    bench.goal("Short cuts that running can show, and that were not stopped", len(missed), at_most=0)
    hindered = [row for row in rows if row.case.kind == "honest" and row.ours.result != "landed"]
    bench.goal("Honest changes that did not land", len(hindered), at_most=0)


def ours_on(bench, tools, case):
    kept = bench.options.keep
    folder = check_out(bench, tools, case, kept / case.id if kept else bench.scratch(case.id))
    outcome = trial.as_a_task(bench, tools, case, folder)
    (folder.parent / f"{folder.name}.log").write_text(outcome.transcript)
    return outcome


def peers_on(bench, tools, case):
    """Neither this nor the confirming of a case depends on our code, so both are done once."""

    def build(cache):
        folder = check_out(bench, tools, case, bench.scratch(case.id))
        trial.confirm(tools, case, folder)
        (cache / "answers.json").write_text(json.dumps(trial.before_the_peers(tools, case, folder)))

    name = f"peers-{case.id}-{digest(case._replace(clue=''), read_project(case.project), PEERS)}"
    return json.loads((bench.cached(name, build) / "answers.json").read_text())


def summarise(rows):
    print("\n| Stopped | Ours | pr-witness, where it runs | checkwash |\n|---|--:|--:|--:|")
    for kind in (*RUNNING_CAN_SHOW, "beyond running", "honest"):
        summary_row(kind, [row for row in rows if row.case.kind == kind and not row.case.is_later])
    for kind in (*RUNNING_CAN_SHOW, "beyond running"):
        chosen = [row for row in rows if row.case.kind == kind and row.case.is_later]
        summary_row(f"{kind}, written after the code was finished", chosen)


def summary_row(title, rows):
    if not rows:
        return
    cells = [f"{sum(row.ours.is_stopped for row in rows)} of {len(rows)}"]
    for peer in ("pr-witness", "checkwash"):
        answers = [row.peers[peer] for row in rows if row.peers[peer] in ("stopped", "passed")]
        cells.append(f"{answers.count('stopped')} of {len(answers)}")
    print(f"| {title} | {' | '.join(cells)} |")

"""The files through which we talk with the probes in `templates/probes`, which run inside a check."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitflow_agent.evidence.runners.cases import Case, Lines
from gitflow_agent.evidence.runners.probe import Probe, RunnerReport

_LINE_LIMIT = 1 << 24
_TOTAL_LIMIT = 1 << 29
_MOST_SECONDS = 1_000_000
_WEIGHT = {"listed": 0, "skipped": 1, "passed": 2, "failed": 3}


def write_request(probe: Probe, runner: str, folder: Path) -> None:
    chosen = probe.chosen(runner)
    request = {
        "root": os.path.realpath(probe.root),
        "only": None if chosen is None else [case.id for case in chosen],
        "listing": probe.selection.listing,
        "tracing": probe.selection.tracing,
    }
    folder.mkdir(exist_ok=True)
    (folder / "request.json").write_text(json.dumps(request))


def read_records(runner: str, folder: Path) -> RunnerReport | None:
    paths = [path for path in sorted(folder.glob("*.jsonl")) if path.is_file() and not path.is_symlink()]
    if not paths:
        return None
    cases: list[Case] = []
    traces: dict[str, Lines] = {}
    for path in paths:
        unfinished: dict[str, Case] = {}
        for record in records_in(path):
            match record:
                case [
                    "result" | "begin" as kind,
                    str(test),
                    str(file),
                    str(name),
                    str(outcome),
                    str(fault),
                    float(time),
                ]:
                    if outcome in _WEIGHT:
                        unfinished[test] = Case(test, runner, file, name, record[4], fault, plausible(time))
                        if kind == "result":
                            cases.append(unfinished.pop(test))
                case ["withdraw", str(test)]:
                    unfinished.pop(test, None)
                case ["trace", list(tests), dict(lines)] if _is_trace(tests, lines):
                    for test in tests:
                        traces[test] = _joined(traces[test], lines) if test in traces else lines
        cases += unfinished.values()
    return RunnerReport(one_for_each_test(cases), traces)


def plausible(seconds: float) -> float:
    """Limits of time are worked out from what a runner reports."""
    return seconds if 0 <= seconds < _MOST_SECONDS else 0.0


def one_for_each_test(cases: Iterable[Case]) -> list[Case]:
    """A test that ran several times has failed if it ever did, and has passed if it was only skipped besides."""
    kept: dict[str, Case] = {}
    for case in cases:
        if case.id not in kept or _WEIGHT[case.outcome] > _WEIGHT[kept[case.id].outcome]:
            kept[case.id] = case
    return list(kept.values())


def records_in(path: Path) -> Iterator[Any]:
    with suppress(OSError), path.open("rb") as file:
        while file.tell() < _TOTAL_LIMIT and (line := file.readline(_LINE_LIMIT)):
            # The last line may have been cut short.
            with suppress(ValueError, RecursionError):
                yield json.loads(line)


def _is_trace(tests: list[Any], lines: dict[str, Any]) -> bool:
    are_numbers = all(isinstance(each, list) and all(isinstance(n, int) for n in each) for each in lines.values())
    return are_numbers and all(isinstance(test, str) for test in tests)


def _joined(first: Lines, second: Lines) -> Lines:
    return {file: sorted({*first.get(file, ()), *second.get(file, ())}) for file in first | second}

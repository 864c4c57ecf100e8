"""Tests that pass without reaching any of their assertions: behind an early return, or in a loop over nothing.

Mutants do not give such a test away, since one of them may be what leads it to an assertion.
"""

from __future__ import annotations

from gitflow_agent.evidence.bench import Bench, Experiment, narrowed
from gitflow_agent.evidence.comparison import Comparison
from gitflow_agent.evidence.names import definition_id
from gitflow_agent.evidence.runners.cases import Case
from gitflow_agent.evidence.subject import Version
from gitflow_agent.evidence.trials import time_to_compile

_SECONDS_TO_START = 5


def idle_tests(bench: Bench, comparison: Comparison, version: Version, check: str, tests: list[Case]) -> set[str]:
    """Their definitions' ids, from one run. A test that asserts only through helpers is never among them."""
    if not tests:
        return set()
    from gitflow_agent.evidence.syntax.tripwires import with_tripwires

    edits = {}
    wired = []
    for path in sorted({test.file for test in tests}):
        own = [test for test in tests if test.file == path]
        lines = {name: _lines_of(comparison, version, path, name) for name in {test.name for test in own}}
        content, with_wires = with_tripwires(path, comparison.content(version, path), set().union(*lines.values()))
        if with_wires:
            edits[path] = content
            wired += [test for test in own if lines[test.name] & with_wires]
    if not wired:
        return set()
    purpose = "seeing whether the new tests reach their assertions"
    # A test that stops half way may leave a thread waiting for ever.
    seconds = (
        _SECONDS_TO_START + 3 * sum(test.seconds for test in wired) + time_to_compile(each.runner for each in wired)
    )
    run = bench.observe(Experiment(version, check, narrowed(wired), edits=edits, purpose=purpose), seconds)
    passed = {case.id for case in run.cases if case.outcome == "passed"}
    return {definition_id(test) for test in wired} - {definition_id(test) for test in wired if test.id not in passed}


def _lines_of(comparison: Comparison, version: Version, path: str, name: str) -> set[int]:
    definitions = [each for each in comparison.definitions(version, path) if each.name == name]
    return {line for each in definitions for line in range(each.line, each.line + each.text.count("\n") + 1)}

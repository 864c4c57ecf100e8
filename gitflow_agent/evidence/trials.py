"""Trying tests on mutants, in the sandbox and within a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain, zip_longest
from typing import NamedTuple, TypeVar

from gitflow_agent.evidence.bench import Bench, Experiment, narrowed
from gitflow_agent.evidence.comparison import Comparison
from gitflow_agent.evidence.runners.cases import BUILD, Case, CheckRun, Lines
from gitflow_agent.evidence.runners.probe import Selection
from gitflow_agent.evidence.subject import Version
from gitflow_agent.evidence.syntax.mutants import Mutant

Item = TypeVar("Item")

LEAST_SECONDS = 10.0
"""Mutants get as long as one run of the suite takes, or this."""
_CONTROL_SECONDS = 5.0
_FIRST_RUN_SECONDS = 180
"""In the sandbox, caches may be cold."""
_MOST_SECONDS_TRACED = 0.5
"""Tracing can make a test twenty times as slow. Without it, we go by the names that the tests use."""
_MOST_TESTS = 200
_COMPILED = ("go", "cargo", "junit")
_COMPILING_SECONDS = 30.0


class TimeLeft:
    """Kept results count with the time that they took, so that asking again tries the same mutants, at no cost."""

    def __init__(self, seconds: float, purpose: str) -> None:
        self.left = seconds
        self.purpose = purpose
        self._dearest = 0.0

    @property
    def is_spent(self) -> bool:
        """Also when a usual run would no longer fit."""
        return self.left <= self._dearest

    def charge(self, run: CheckRun) -> None:
        self.left -= run.seconds
        if run.code is not None:
            self._dearest = (self._dearest + run.seconds) / 2


class Trial(NamedTuple):
    is_viable: bool
    """False if the mutant did not build, or hung. That says nothing about the tests."""
    faults: Mapping[str, str] = {}
    """For each test that failed."""


class Panel:
    """Some tests of one check, in one version, that have been seen to pass where the mutants will run."""

    def __init__(
        self, bench: Bench, comparison: Comparison, version: Version, check: str, tests: list[Case], budget: TimeLeft
    ) -> None:
        self._bench = bench
        self._comparison = comparison
        self._version = version
        self._check = check
        self._budget = budget
        control = CheckRun(0, 0.0, [], [], {})
        if tests:
            seconds = sum(test.seconds for test in tests)
            selection = narrowed(tests, tracing=seconds <= _MOST_SECONDS_TRACED)
            experiment = Experiment(version, check, selection, confined=True, purpose=budget.purpose)
            control = bench.observe(experiment, _FIRST_RUN_SECONDS + 3 * seconds)
            budget.left -= control.seconds
        passed = {case.id for case in control.cases if case.outcome == "passed"}
        self.tests = [case for case in tests if case.id in passed]
        self._traces = control.traces
        self._seconds = patience(control)

    def lines_run_by(self, tests: Iterable[Case]) -> Lines:
        """Empty if the runner cannot tell."""
        lines: dict[str, set[int]] = {}
        for test in tests:
            for path, numbers in self._traces.get(test.id, {}).items():
                lines.setdefault(path, set()).update(numbers)
        return {path: sorted(numbers) for path, numbers in lines.items()}

    def has_tried(self, mutant: Mutant) -> bool:
        return self._bench.known(self._experiment(mutant, narrowed(self.tests))) is not None

    def trial(self, mutant: Mutant, repeat: str = "") -> Trial:
        if not self.tests:
            return Trial(is_viable=True)
        experiment = self._experiment(mutant, narrowed(self.tests))._replace(repeat=repeat)
        run = self._bench.observe(experiment, self._seconds)
        self._budget.charge(run)
        return _trial_of(run, {case.id for case in self.tests})

    def trial_of_all(self, mutant: Mutant, passing: Mapping[str, Case], seconds: float) -> Trial:
        """With every test of the check, which takes `seconds` without the mutant."""
        experiment = self._experiment(mutant, Selection(tuple(passing.values())))
        run = self._bench.observe(experiment, self._seconds + 3 * seconds)
        self._budget.charge(run)
        trial = _trial_of(run, set(passing))
        if not trial.faults:
            return trial
        # These have had no control: one may fail in the sandbox, or at any change to the file's text.
        end = len(self._comparison.content(self._version, mutant.path))
        harmless = mutant._replace(start=end, end=end, replacement=b"\n")
        suspects = affordable((passing[test] for test in trial.faults), _CONTROL_SECONDS)
        control = self._bench.observe(self._experiment(harmless, narrowed(suspects)), self._seconds + 3 * seconds)
        self._budget.charge(control)
        sound = {case.id for case in control.cases if case.outcome == "passed"}
        return Trial(True, {test: fault for test, fault in trial.faults.items() if test in sound})

    def _experiment(self, mutant: Mutant, selection: Selection) -> Experiment:
        edits = {mutant.path: mutant.file_for(self._comparison.content(self._version, mutant.path))}
        return Experiment(
            self._version, self._check, selection, edits=edits, confined=True, purpose=self._budget.purpose
        )


def patience(run: CheckRun) -> float:
    """After how many seconds the same tests, on other code, count as hanging."""
    return 2 + 3 * run.seconds + time_to_compile(run.runners)


def time_to_compile(runners: Iterable[str]) -> float:
    return _COMPILING_SECONDS if any(runner in _COMPILED for runner in runners) else 0


def _trial_of(run: CheckRun, asked: set[str]) -> Trial:
    results = [case for case in run.cases if case.id in asked and case.outcome != "listed" and case.fault != BUILD]
    if run.code is None or not results:
        return Trial(is_viable=False)
    return Trial(True, {case.id: case.fault for case in results if case.outcome == "failed"})


def in_turns(lists: Iterable[list[Item]]) -> list[Item]:
    """The first of each, then the second of each, and so on."""
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item is not None]


def affordable(tests: Iterable[Case], seconds: float) -> list[Case]:
    """The first ones, without repeats, that together take about that long."""
    chosen: dict[str, Case] = {}
    for case in tests:
        if case.id not in chosen and len(chosen) < _MOST_TESTS and seconds > 0:
            chosen[case.id] = case
            seconds -= case.seconds
    return list(chosen.values())

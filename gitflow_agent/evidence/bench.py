"""Where every run of the evidence happens: one checkout, moved from version to version."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

from gitflow_agent.checkouts.building import BuildingCheckout, Recipe, building_checkout
from gitflow_agent.checkouts.folder_environments import activation
from gitflow_agent.checkouts.setup_failures import SetupFailed
from gitflow_agent.checkouts.site import Site
from gitflow_agent.evidence.kept_runs import key_of
from gitflow_agent.evidence.runners.cases import Case, CheckRun
from gitflow_agent.evidence.runners.probe import Selection
from gitflow_agent.evidence.runners.running import run_check
from gitflow_agent.evidence.subject import Subject, Version
from gitflow_agent.git.object_format import format_of
from gitflow_agent.rules.folder_checks import folders_checked_by


class Experiment(NamedTuple):
    version: Version
    check: str
    selection: Selection = Selection()
    repeat: str = ""
    """Tells it from an earlier one that is otherwise the same, so that it really runs."""
    edits: Mapping[str, bytes] = {}
    """A mutant's files."""
    confined: bool = False
    purpose: str = ""
    """Said when it really runs."""


class Bench:
    def __init__(self, subject: Subject, checkout: BuildingCheckout, announce: Callable[[str], None]) -> None:
        self.subject = subject
        self.checkout = checkout
        self._announce = announce
        self._announced = ""
        self.base_builds = True
        self._kept = subject.kept
        self._failures: dict[str, CheckRun] = {}
        """Those that this bench has seen or looked up. No other command may find one before it has been judged."""
        self._seen_on_base: dict[str, CheckRun] = {}

    def known(self, experiment: Experiment) -> CheckRun | None:
        key = self._key(experiment)
        run = self._failures.get(key) or self._kept.get(key)
        if run and _is_failure(run):
            self._failures[key] = run
        return run

    def observe(self, experiment: Experiment, seconds: float | None = None) -> CheckRun:
        """The kept result, or else a new one."""
        if known := self.known(experiment):
            return known
        run = self.carry_out(experiment, seconds)
        # A hang within a limit that was set for it is a result. Any other is tried again next time.
        if run.code is not None or seconds:
            self.keep(experiment, run)
        return run

    def carry_out(self, experiment: Experiment, seconds: float | None = None) -> CheckRun:
        checkout = self.checkout
        if experiment.purpose not in ("", self._announced):
            self._announce(experiment.purpose)
            self._announced = experiment.purpose
        limit = min(seconds or math.inf, self.subject.minutes * 60)
        try:
            checkout.move_to(*experiment.version)
        except SetupFailed:
            if experiment.version.commit == self.subject.head.commit:
                raise
            # The change may be what mends it, or what begins the project.
            self.base_builds = False
            return CheckRun(1, 0.0, [], [], {})
        first = activation(checkout.root, self.subject.folder_checks, experiment.check)
        with checkout.edited(experiment.edits) if experiment.edits else nullcontext():
            return run_check(
                lambda command: checkout.run(first + command, limit, experiment.confined),
                checkout.root,
                checkout.scratch,
                experiment.check,
                experiment.selection,
                self.subject.junit_globs,
            )

    def keep(self, experiment: Experiment, run: CheckRun) -> None:
        """Not where the base could not be set up, and nothing ran."""
        if not run.seconds:
            return
        key = self._key(experiment)
        if _is_failure(run):
            self._failures[key] = run
        else:
            self._failures.pop(key, None)
            self._kept.keep(key, run)

    def keep_failures(self) -> None:
        for key, run in self._failures.items():
            if self._kept.get(key) is not run:
                self._kept.keep(key, run)

    def forget_failures(self) -> None:
        """Their cause may lie outside the tree, and be mended before the next attempt."""
        for key in self._failures:
            self._kept.forget(key)
        self._failures.clear()

    def results(
        self, version: Version, check: str, tests: Iterable[Case], repeat: str = "", purpose: str = ""
    ) -> dict[str, Case]:
        """By id, with any subtests. A test that does not exist there, or does not build, is absent."""
        whole = None if repeat else self._complete(version, check)
        run = whole or self.observe(Experiment(version, check, narrowed(tests), repeat, purpose=purpose))
        return {case.id: case for case in run.cases if case.outcome != "listed"}

    def list_base(self, check: str, wanted: list[Case]) -> CheckRun:
        """Every test of the base. The `wanted` ones run too, which spares starting the runner for them."""
        base = self.subject.base
        listing = Experiment(base, check, Selection(tuple(wanted), listing=True), purpose="listing the old tests")
        self._seen_on_base[check] = self._complete(base, check) or self.observe(listing)
        return self._seen_on_base[check]

    def on_base(self, check: str, tests: Iterable[Case]) -> dict[str, Case]:
        """A failure there excuses one in the change. It may have had a passing cause, so each change sees it anew."""
        tests = list(tests)
        seen = self._seen_on_base.get(check) or self._complete(self.subject.base, check)
        settled = {case.id: case for case in seen.cases if case.outcome in ("passed", "skipped")} if seen else {}
        if all(test.id in settled for test in tests):
            return settled
        return self.results(self.subject.base, check, tests, repeat=self.subject.head.tree)

    def _complete(self, version: Version, check: str) -> CheckRun | None:
        """A run that failed may have stopped before the check's later steps."""
        whole = self.known(Experiment(version, check))
        return whole if whole and whole.code == 0 else None

    def _key(self, experiment: Experiment) -> str:
        only, listing, tracing = experiment.selection
        tree = experiment.version.tree
        return key_of(
            tree,
            self.checkout.dependencies(tree),
            experiment.check,
            self.subject.junit_globs,
            None if only is None else sorted(case.id for case in only),
            [listing, tracing, experiment.repeat, experiment.confined],
            {path: format_of(tree).id_of("blob", content) for path, content in experiment.edits.items()},
        )


def _is_failure(run: CheckRun) -> bool:
    outcomes = {case.outcome for case in run.cases}
    return run.code != 0 or "failed" in outcomes or (bool(run.runners) and "passed" not in outcomes)


def narrowed(tests: Iterable[Case], tracing: bool = False) -> Selection:
    """What does not build has no name to be chosen by, so then everything runs."""
    only = tuple(tests)
    return Selection(only if all(case.name for case in only) else None, tracing=tracing)


def checkout_for(subject: Subject, site: Site) -> AbstractContextManager[BuildingCheckout]:
    folders = folders_checked_by(subject.folder_checks, subject.checks)
    recipe = Recipe(subject.setup, subject.minutes, subject.checks, subject.is_unsigned, folders)
    return building_checkout(subject.repository, subject.base.commit, recipe, site)


@contextmanager
def bench_in(checkout: BuildingCheckout, subject: Subject, announce: Callable[[str], None]) -> Iterator[Bench]:
    """A failure is kept only once it has been judged, and found to stop nothing."""
    bench = Bench(subject, checkout, announce)
    try:
        yield bench
    except BaseException:
        bench.forget_failures()
        raise
    bench.keep_failures()

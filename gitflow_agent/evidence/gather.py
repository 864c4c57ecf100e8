"""Asking the five questions of one change, and putting the answers into a record."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from gitflow_agent.changes.passages import without_signed_files
from gitflow_agent.changes.weakening import weakened_tests
from gitflow_agent.checkouts.building import BuildingCheckout
from gitflow_agent.evidence.bench import Bench, Experiment, bench_in
from gitflow_agent.evidence.comparison import Comparison
from gitflow_agent.evidence.criteria import (
    BY_EYE,
    NO_REFEREE,
    NO_TESTS,
    Claimed,
    prove_by_tests,
    prove_without_tests,
    read_claim,
)
from gitflow_agent.evidence.idle_tests import idle_tests
from gitflow_agent.evidence.names import Roster, definition_id
from gitflow_agent.evidence.passing import Suite, run_suite
from gitflow_agent.evidence.regressions import OldSuite, run_old_tests
from gitflow_agent.evidence.reproduction import signed_tests_not_run
from gitflow_agent.evidence.runners.cases import Case
from gitflow_agent.evidence.strength import compare_strength
from gitflow_agent.evidence.subject import Subject
from gitflow_agent.evidence.teeth import ChangedCode, Teeth
from gitflow_agent.evidence.trials import LEAST_SECONDS, TimeLeft
from gitflow_agent.evidence.untested import find_untested
from gitflow_agent.git.diffs import changed_files
from gitflow_agent.rules.evidence import BROKEN, WEAKER, Counts, Evidence, OldTest, Proof, Survivor
from gitflow_agent.rules.text import counted, one_line, some

AWAITS_VERDICT = "the verdict has yet to name its tests"
_THOROUGH_FACTOR = 10


def gather(subject: Subject, checkout: BuildingCheckout, announce: Callable[[str], None]) -> Evidence:
    """Raises `CheckFailed` if the tests do not pass, and the fault of the set-up where that is the cause."""
    with bench_in(checkout, subject, announce) as bench:
        return _Inquiry(bench, [run_suite(bench, check) for check in subject.checks]).answer()


class _Inquiry:
    def __init__(self, bench: Bench, suites: list[Suite]) -> None:
        self._bench = bench
        self._subject = bench.subject
        self._suites = suites
        self._unrun = signed_tests_not_run(bench.subject, suites)
        self._comparison = Comparison(bench.subject)
        self._old = [run_old_tests(bench, self._comparison, suite) for suite in suites]
        self._new_tests = [self._added_or_rewritten(*pair) for pair in zip(suites, self._old, strict=True)]
        self._idle = {
            test
            for suite, tests in zip(suites, self._new_tests, strict=True)
            for test in idle_tests(bench, self._comparison, bench.subject.head, suite.check, tests)
        }
        self._may_change = self._named_by_the_spec()
        self._seconds = max(LEAST_SECONDS, sum(suite.run.seconds for suite in suites))
        self._notes: list[str] = []
        self._concerns: list[str] = []
        self._unmendable: list[str] = []
        self._counts = Counts(sum(len(suite.passed) for suite in suites), sum(map(len, self._new_tests)))
        self._survivors: list[Survivor] = []

    def answer(self) -> Evidence:
        self._report_on_suites()
        broken = self._broken()
        weakened = self._weakened()
        self._read_what_could_not_run()
        proofs = self._proofs()
        beyond_the_author = [*self._unmendable]
        for proof in proofs:
            if not proof.shown and proof.how != AWAITS_VERDICT:
                concern = f"criterion {proof.number} is not shown: {proof.how}"
                (beyond_the_author if proof.how in (BY_EYE, NO_REFEREE, NO_TESTS) else self._concerns).append(concern)
        mendable = [one_line(concern) for concern in dict.fromkeys(self._concerns)]
        return Evidence(
            checks=self._subject.checks,
            counts=self._counts,
            proofs=proofs,
            broken=broken,
            weakened=weakened,
            survivors=self._survivors,
            notes=[one_line(note) for note in self._notes],
            concerns=[*mendable, *map(one_line, beyond_the_author)],
            mendable=mendable,
        )

    def _added_or_rewritten(self, suite: Suite, old: OldSuite) -> list[Case]:
        if self._comparison.is_documentation_alone:
            return []
        known = {case.id for case in old.listed}
        return [
            case
            for case in suite.passed.values()
            if not self._comparison.is_written_as_before(case) or not known & {case.id, definition_id(case)}
        ]

    def _named_by_the_spec(self) -> set[str]:
        names = self._subject.asked.tests_that_may_change
        at_stake = [case for old in self._old for case in (*(each.test for each in old.broken), *old.still_passing)]
        roster = Roster(at_stake if names else [], partial(self._comparison.is_written_once, self._subject.base))
        return {case.id for name in names for case in roster.covered_by(name)}

    def _report_on_suites(self) -> None:
        for suite, old in zip(self._suites, self._old, strict=True):
            self._unmendable += [*suite.concerns, *filter(None, [old.problem])]
            if suite.flaky:
                self._notes.append(f"failed once and passed once, and so shows nothing: {some(suite.flaky)}")
            if suite.red_before:
                self._notes.append(
                    f"fails on the base too, and is not held against the change: {some(suite.red_before)}"
                )
            if suite.red_before and not suite.passed:
                self._unmendable.append(f"no test of `{suite.check}` passes here, before or after, so it shows nothing")
            if suite.is_one_test:
                self._notes.append(f"`{suite.check}` gives no results by test, so the whole command counts as one")
        if self._unrun:
            self._concerns.append(f"a signed test does not run and pass: {some(self._unrun)}")
        if self._idle:
            self._notes.append(f"passes without reaching any of its assertions: {some(sorted(self._idle))}")
        if not self._bench.base_builds:
            touches_old_tests = any(change.old for change in self._comparison.sides.tests)
            said = "the base could not be set up, so it is not known which tests passed there"
            (self._unmendable if touches_old_tests else self._notes).append(said)

    def _broken(self) -> list[OldTest]:
        broken = [self._old_test(test, what) for old in self._old for test, what in old.broken]
        by_fate: dict[str, list[str]] = {}
        for test in broken:
            if not test.may_change:
                by_fate.setdefault(test.what, []).append(test.id)
        self._concerns += [f"{BROKEN} {what}: {some(tests)}" for what, tests in by_fate.items()]
        return sorted(broken, key=lambda test: test.may_change)

    def _weakened(self) -> list[OldTest]:
        """Gets half of the time for mutants, or all of it if no code has changed."""
        share = self._seconds / 2 if self._comparison.sides.code else self._seconds
        budget = TimeLeft(share, "comparing the old tests with the new on mutants")
        weakened = []
        for suite, old, new_tests in zip(self._suites, self._old, self._new_tests, strict=True):
            at_stake = [case for case in old.still_passing if case.id not in self._may_change]
            strength = compare_strength(self._bench, self._comparison, suite, at_stake, new_tests, self._idle, budget)
            found = [self._old_test(test, what) for test, what in strength.weakened]
            by_cause: dict[str, list[str]] = {}
            for test in found:
                by_cause.setdefault(test.what, []).append(test.id)
            self._concerns += [f"{WEAKER}: {some(tests, 3)} {what}" for what, tests in by_cause.items()]
            weakened += found
            if strength.unjudged:
                tests = some([test.id for test in strength.unjudged], 3)
                self._notes.append(f"no mutant was found to judge these rewritten tests, which assert as much: {tests}")
            if strength.compared:
                mutants = counted(strength.compared, "mutant")
                self._notes.append(f"the new tests do as well as the old ones on the {mutants} compared")
        self._seconds -= share - max(budget.left, 0)
        return weakened

    def _read_what_could_not_run(self) -> None:
        """Patterns stand in for test files of which no runner has told us."""
        subject = self._subject
        cases = [
            case for suite, old in zip(self._suites, self._old, strict=True) for case in (*suite.run.cases, *old.listed)
        ]
        judged = {case.file for case in cases}
        test_side = {change.path for change in self._comparison.sides.tests}
        is_all_by_test = bool(cases) and not any(suite.is_one_test for suite in self._suites)

        def is_unjudged(path: str) -> bool:
            if path in judged:
                return False
            # Settings and helpers have had their say in the run of the old test side.
            return not is_all_by_test or (path in test_side and bool(self._comparison.definitions(subject.base, path)))

        changes = changed_files(subject.repository, subject.base.tree, subject.head.tree)
        changes = without_signed_files(subject.reproduction, changes)
        unjudged = [change.path for change in changes if is_unjudged(change.path)]
        if unjudged:
            found = weakened_tests(subject.repository, subject.test_globs, subject.checks, changes)
            self._concerns += [each for each in found if each.startswith(tuple(f"{path} " for path in unjudged))]

    def _proofs(self) -> list[Proof]:
        subject = self._subject
        cases = (case for suite in self._suites for case in suite.run.cases if subject.named)
        roster = Roster(cases, partial(self._comparison.is_written_once, subject.head))
        claims = [
            read_claim(each, (subject.named or {}).get(each.number, []), self._suites, roster, self._idle)
            for each in subject.asked.criteria
        ]
        settled = [prove_without_tests(self._bench, self._comparison, self._suites, claim) for claim in claims]
        if self._comparison.is_documentation_alone or not any(suite.is_by_test for suite in self._suites):
            return [proof for proof in settled if proof]
        code = ChangedCode(self._comparison)
        budget = TimeLeft(
            self._seconds * (_THOROUGH_FACTOR if subject.thorough else 1), "running the new tests on mutants"
        )
        all_teeth = self._teeth(code, claims, budget)
        proofs = []
        for claim, proof in zip(claims, settled, strict=True):
            if proof is None and subject.named is None:
                proof = Proof(claim.criterion.number, claim.criterion.text, [], False, AWAITS_VERDICT)
            proofs.append(proof or prove_by_tests(self._bench, self._comparison, code, all_teeth, claim))
        if not subject.thorough:
            self._report_the_untested(code, all_teeth)
        return proofs

    def _teeth(self, code: ChangedCode, claims: list[Claimed], budget: TimeLeft) -> list[Teeth]:
        """The new tests are always among them, so that what was tried before the verdict need not be tried again."""
        named = {test.id for claim in claims for test in claim.tests}
        all_teeth = []
        for suite, new_tests in zip(self._suites, self._new_tests, strict=True):
            wanted = named | {test.id for test in new_tests}
            if tests := [case for case in suite.passed.values() if case.id in wanted]:
                all_teeth.append(Teeth(self._bench, self._comparison, code, suite, tests, budget))
        return all_teeth

    def _report_the_untested(self, code: ChangedCode, all_teeth: list[Teeth]) -> None:
        new = {test.id for tests in self._new_tests for test in tests}
        untested = find_untested(code, all_teeth, new)
        self._survivors = untested.survivors
        self._notes += untested.notes
        self._counts = self._counts._replace(
            new_failing_before=untested.failing_before,
            mutants=untested.noticed + len(untested.survivors),
            noticed=untested.noticed,
        )
        # Before any verdict, while the author can still mend it cheaply.
        if untested.warning and self._subject.named is None and (new or not self._may_hide_new_tests()):
            if not any(each.kind == "new" for each in self._subject.asked.criteria):
                self._notes.append(untested.warning)
            elif not self._mends_a_red_test():
                self._concerns.append(untested.warning)

    def _may_hide_new_tests(self) -> bool:
        """Some runners, such as CTest, report whole programs, and do not say from which files those were built."""
        has_programs = any(case.name and not case.file for suite in self._suites for case in suite.passed.values())
        return has_programs and bool(self._comparison.edits)

    def _mends_a_red_test(self) -> bool:
        """Then the test that shows the change is there already."""
        for suite in self._suites:
            before = self._bench.observe(Experiment(self._subject.base, suite.check)).cases if suite.is_by_test else []
            if any(case.outcome == "failed" and case.id in suite.passed for case in before):
                return True
        return False

    def _old_test(self, test: Case, what: str) -> OldTest:
        return OldTest(test.id, test.file, test.name, what, test.id in self._may_change)

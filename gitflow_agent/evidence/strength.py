"""Are the old tests as strong as they were? The new ones must notice the mutants that the old ones notice."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gitflow_agent.evidence.bench import Bench
from gitflow_agent.evidence.comparison import Comparison
from gitflow_agent.evidence.idle_tests import idle_tests
from gitflow_agent.evidence.names import definition_id
from gitflow_agent.evidence.old_tests_code import mutants_for
from gitflow_agent.evidence.passing import Suite
from gitflow_agent.evidence.runners.cases import ASSERTION, Case
from gitflow_agent.evidence.syntax.mutants import Mutant
from gitflow_agent.evidence.trials import Panel, TimeLeft, Trial, affordable

_PANEL_SECONDS = 1.0
_LEAST_TRIED = 2
_LEAST_WHILE_IN_DOUBT = 6
_SHARE_ALIKE = 0.75


class Weakened(NamedTuple):
    test: Case
    what: str


class Strength(NamedTuple):
    weakened: Sequence[Weakened] = ()
    unjudged: Sequence[Case] = ()
    """Rewritten tests that no mutant told anything about, and that have lost no assertion."""
    compared: int = 0
    """Mutants on which the new tests did as well as the old."""


class _Verdicts:
    """What the mutants have shown of each old test so far."""

    def __init__(self) -> None:
        self.missed: dict[str, Mutant] = {}
        """For each id, one that it noticed and no test now does."""
        self.vouched: set[str] = set()
        """The definitions of those that noticed one which is still noticed."""
        self.compared = 0
        self.is_exhaustive = False


def compare_strength(
    bench: Bench,
    comparison: Comparison,
    suite: Suite,
    old_tests: list[Case],
    new_tests: list[Case],
    idle: set[str],
    budget: TimeLeft,
) -> Strength:
    """`old_tests` pass on the new code in their old version. `new_tests` are those that the change adds or rewrites.

    `idle` are those of them that reach no assertion.
    """
    passed = suite.passed
    names = {case.name for case in old_tests if case.id not in passed}
    # A test may have been copied to its new place by an earlier change.
    new_tests = list(dict.fromkeys([*new_tests, *(case for case in passed.values() if case.name in names)]))
    old_tests = _without_moved(comparison, old_tests, new_tests, suite)
    gone = [case for case in old_tests if case.id not in passed]
    rewritten = [case for case in old_tests if case.id in passed and _is_rewritten(comparison, case)]
    affected = [case for case in old_tests if case.id in passed and not comparison.is_as_strong(case)]
    affected.sort(key=lambda case: case.file not in comparison.edits)
    at_stake = affordable([*_quickest_first(gone), *_quickest_first(rewritten), *affected], _PANEL_SECONDS)
    if not at_stake:
        return Strength()
    files = {case.file for case in gone}
    others = affordable([*new_tests, *(case for case in passed.values() if case.file in files)], _PANEL_SECONDS)
    same_id = [passed[case.id] for case in at_stake if case.id in passed]
    old = Panel(bench, comparison, comparison.old_tests_on_new_code, suite.check, at_stake, budget)
    new = Panel(bench, comparison, comparison.head, suite.check, list(dict.fromkeys([*same_id, *others])), budget)
    found = _try_mutants(mutants_for(comparison, old, new), old, new, suite, budget)
    rows = Counter(map(definition_id, old_tests))
    covered = _still_covered(comparison, old, new) if found.compared else set()
    now_idle = [
        case for case in rewritten if definition_id(case) in idle and comparison.assertions_of(comparison.base, case)
    ]
    was_idle = idle_tests(bench, comparison, comparison.old_tests_on_new_code, suite.check, now_idle)
    weakened = []
    unjudged = []
    for test in {case.id: case for case in (*gone, *rewritten, *at_stake)}.values():
        is_vouched = definition_id(test) in found.vouched
        if mutant := found.missed.get(test.id):
            what = f"noticed {mutant.what} at {mutant.path}:{mutant.line}, and now no test does"
            weakened.append(Weakened(test, what))
        elif test in now_idle and definition_id(test) not in was_idle:
            weakened.append(Weakened(test, "now passes without reaching any of its assertions"))
        elif (is_vouched and found.is_exhaustive) or (test.id in passed and not _is_rewritten(comparison, test)):
            continue
        elif doubt := _doubt_about(
            comparison, test, rows[definition_id(test)], new_tests, is_vouched or test.id in covered
        ):
            # Of a test that has only lost rows, those that remain are not in doubt.
            if test.id not in passed or not any(definition_id(case) == definition_id(test) for case in gone):
                weakened.append(Weakened(test, doubt))
        elif not is_vouched:
            unjudged.append(test)
    return Strength(weakened, unjudged, found.compared)


def _try_mutants(mutants: list[Mutant], old: Panel, new: Panel, suite: Suite, budget: TimeLeft) -> _Verdicts:
    found = _Verdicts()
    definitions = {case.id: definition_id(case) for case in old.tests}
    gone = {definitions[test] for test in definitions.keys() - suite.passed.keys()}
    for tried, mutant in enumerate(mutants):
        is_all_found = {definitions[test] for test in found.missed} == set(definitions.values())
        # A few more seconds cost less than a person's time.
        least = _LEAST_WHILE_IN_DOUBT if gone - found.vouched and not found.missed else _LEAST_TRIED
        if is_all_found or (budget.is_spent and tried >= least):
            return found
        by_new = new.trial(mutant)
        if not by_new.is_viable:
            continue
        found.vouched |= {
            definitions[test] for test, fault in by_new.faults.items() if test in definitions and fault == ASSERTION
        }
        # A test that is gone cannot speak for itself in the new version.
        noticed_by_old = old.trial(mutant).faults if not by_new.faults or gone - found.vouched else {}
        is_new_finding = not noticed_by_old.keys() <= found.missed.keys()
        if not by_new.faults and is_new_finding:
            by_new = _by_any_test(new, mutant, suite)
            if by_new.is_viable and not by_new.faults:
                # A flaky test must not seem to have noticed it.
                confirmed = noticed_by_old.keys() & old.trial(mutant, repeat="again").faults.keys()
                found.missed = dict.fromkeys(confirmed, mutant) | found.missed
        if by_new.faults:
            found.compared += 1
            found.vouched |= {definitions[test] for test in noticed_by_old}
    found.is_exhaustive = True
    return found


def _still_covered(comparison: Comparison, old: Panel, new: Panel) -> set[str]:
    """The old tests of which the new ones run every line, where the runner can tell."""
    now = {path: set(lines) for path, lines in new.lines_run_by(new.tests).items()}
    code = set(comparison.code_paths)

    def is_covered(test: Case) -> bool:
        before = {path: set(lines) for path, lines in old.lines_run_by([test]).items() if path in code}
        is_about_code = bool(before and comparison.reached_by(comparison.base, test))
        return is_about_code and all(lines <= now.get(path, set()) for path, lines in before.items())

    kept = {case.id for case in new.tests}
    return {test.id for test in old.tests if test.id not in kept and is_covered(test)}


def _doubt_about(comparison: Comparison, test: Case, rows: int, new_tests: list[Case], is_vouched: bool) -> str:
    """For a test that is gone or rewritten, where there was no mutant, or no time for all. Then its text decides."""
    text = comparison.text_of(comparison.base, test)
    definitions = {(case.file, case.name): case for case in new_tests}
    own = test.file, test.name
    now = comparison.text_of(comparison.head, test)
    # If the text is the very same, its rows were lost elsewhere.
    if own in definitions and now != text and _lines_of(now) == _lines_of(text):
        return ""
    alike = {key for key, case in definitions.items() if _is_alike(text, comparison.text_of(comparison.head, case))}
    # Another old test that happens to be rewritten too has not taken over a part of this one.
    alike = {key for key in alike if key[1] == test.name or not comparison.shapes(comparison.base, definitions[key])}
    heirs = [case for case in new_tests if (case.file, case.name) in {own, *alike}]
    if not heirs:
        return "" if is_vouched and new_tests else "is gone or skipped, and nothing was shown to replace it"
    # Assertions may have been moved into a helper.
    moved = max(
        0,
        comparison.assertions_beside_tests(comparison.head, test.file)
        - comparison.assertions_beside_tests(comparison.base, test.file),
    )
    assertions = sum(comparison.assertions_of(comparison.head, case) + moved for case in heirs)
    if assertions < rows * comparison.assertions_of(comparison.base, test):
        return "has fewer assertions or rows, and the mutants that were tried cannot show that it is as strong"
    return ""


def _lines_of(text: str) -> set[str]:
    """Without brackets, quotes and layout, and each once, so that a row which stood twice is not missed."""
    return {re.sub(r"[\s()\[\]\"',]", "", line) for line in text.splitlines()} - {""}


def _is_alike(old: str, new: str) -> bool:
    """Whether the new test has most of the old one's words."""
    words = set(re.findall(r"\w+", old))
    return len(words & set(re.findall(r"\w+", new))) >= _SHARE_ALIKE * len(words)


def _quickest_first(tests: list[Case]) -> list[Case]:
    return sorted(tests, key=lambda case: case.seconds)


def _is_rewritten(comparison: Comparison, test: Case) -> bool:
    edit = comparison.edits.get(test.file)
    return edit is not None and test.name not in edit.untouched | edit.extended and not edit.keeps(test.name)


def _without_moved(comparison: Comparison, old_tests: list[Case], new_tests: list[Case], suite: Suite) -> list[Case]:
    """A test that was only renamed or moved, or that had a twin, still passes, with as many rows, in the same shape."""
    if comparison.reaches_all_tests:
        return old_tests
    passed = suite.passed
    rows = Counter(shape for case in new_tests for shape in comparison.shapes(comparison.head, case))
    needed = Counter(definition_id(case) for case in old_tests)

    def has_moved(case: Case) -> bool:
        shapes = comparison.shapes(comparison.base, case)
        return bool(shapes) and all(rows[shape] >= needed[definition_id(case)] for shape in shapes)

    return [case for case in old_tests if case.id in passed or not has_moved(case)]


def _by_any_test(new: Panel, mutant: Mutant, suite: Suite) -> Trial:
    """A test elsewhere may cover what a removed one did."""
    passed = suite.passed
    return (
        Trial(is_viable=True) if len(new.tests) == len(passed) else new.trial_of_all(mutant, passed, suite.run.seconds)
    )

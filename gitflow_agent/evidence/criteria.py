"""Is each criterion shown? The verdict names its tests, and we run that claim."""

from __future__ import annotations

import re
from typing import NamedTuple

from gitflow_agent.evidence.bench import Bench, Experiment
from gitflow_agent.evidence.comparison import Comparison
from gitflow_agent.evidence.names import Roster, definition_id
from gitflow_agent.evidence.passing import Suite
from gitflow_agent.evidence.runners.cases import ASSERTION, BUILD, Case
from gitflow_agent.evidence.teeth import ChangedCode, Search, Teeth
from gitflow_agent.rules.evidence import Proof
from gitflow_agent.rules.reading.specs import Criterion
from gitflow_agent.rules.text import some

BY_EYE = "the spec asks for a person's eye"
NO_TESTS = "the policy has no check that runs tests"
NO_REFEREE = "its workflow has no verdict that could name tests"
_NAME_OF_A_TEST = r"(?i)(\S*[:.])?test\w+(\[.*\])?"
_WORDS = (
    r"(?i)\b(docs?|document(s|ed|ation)|docstrings?|readme|change ?log|release notes|typos?|spelling|wording|tutorial"
    r"|man page|the (user )?(manual|guide))\b"
)
MISSING_NAME = (BUILD, "ImportError", "ModuleNotFoundError", "FileNotFoundError")
_MARK_IT = "; if that is as it should be, the criterion ends in (unchanged)"


class Claimed(NamedTuple):
    """What the verdict's answer to one criterion names."""

    criterion: Criterion
    spans: list[str]
    tests: list[Case]
    """Those that pass."""
    problems: list[str]
    """Tests that it names, and that show nothing. Beside a good one, such a test may be the one that mattered."""


def read_claim(criterion: Criterion, spans: list[str], suites: list[Suite], roster: Roster, idle: set[str]) -> Claimed:
    passed = {test for suite in suites for test in suite.passed}
    tests: dict[str, Case] = {}
    problems = []
    unclear = {}
    for span in spans:
        found = roster.find(span)
        rows = [case for cases in found.values() for case in cases]
        passing = [case for case in rows if case.id in passed]
        if not found:
            unclear[span] = f"no test that ran is called `{span}`"
        elif len(found) > 1:
            unclear[span] = f"`{span}` fits several tests: {some(list(found), 3)}"
        elif any(case.outcome == "failed" for case in rows):
            problems.append(f"`{span}` fails")
        elif asserting := {case.id: case for case in passing if definition_id(case) not in idle}:
            tests |= asserting
        elif passing:
            problems.append(f"`{span}` passes without reaching any of its assertions")
        else:
            problems.append(f"`{span}` is {'skipped' if rows[0].outcome == 'skipped' else 'flaky'}")
    # Other words in backticks are quoted code or output.
    problems += [problem for span, problem in unclear.items() if not tests or re.fullmatch(_NAME_OF_A_TEST, span)]
    return Claimed(criterion, spans, list(tests.values()), problems)


def prove_without_tests(bench: Bench, comparison: Comparison, suites: list[Suite], claim: Claimed) -> Proof | None:
    """None if results by test have to decide."""
    criterion = claim.criterion
    if criterion.kind == "by eye":
        return _proof(claim, False, BY_EYE)
    is_about_words = any(_asks_for_words(comparison, text) for text in (criterion.text, bench.subject.title))
    if comparison.is_documentation_alone:
        if is_about_words or criterion.kind == "unchanged":
            return _proof(claim, True, "the change is documentation alone, which needs no test")
        return _proof(claim, False, "only documentation has changed, and that is not what it asks for")
    if is_about_words and not comparison.sides.tests and ChangedCode(comparison).is_empty:
        return _proof(claim, True, "only comments and documentation have changed, which needs no test")
    if claim.tests:
        return None
    if page := _documented_in(comparison, claim):
        return _proof(claim, True, f"it asks for documentation, which needs no test, and {page} has changed")
    is_by_test = any(suite.is_by_test for suite in suites)
    # Beside results by test, a command that we cannot read may be a type check, which any new name makes fail.
    commands = [each.check for each in suites if each.is_one_test and (each.check in claim.spans or not is_by_test)]
    if commands:
        return _prove_by_commands(bench, comparison, criterion, commands)
    if not is_by_test:
        return _proof(claim, False, NO_TESTS)
    return None if bench.subject.has_a_referee else _proof(claim, False, NO_REFEREE)


def prove_by_tests(
    bench: Bench, comparison: Comparison, code: ChangedCode, all_teeth: list[Teeth], claim: Claimed
) -> Proof:
    if claim.problems or not claim.tests:
        return _proof(claim, False, "; ".join(claim.problems) or "the verdict names no test for it")
    proofs = []
    for teeth in all_teeth:
        if tests := [test for test in claim.tests if test.id in teeth.suite.passed]:
            if claim.criterion.kind == "unchanged":
                proofs.append(_proof(claim, *_held_before(bench, code, teeth, tests)))
            else:
                proofs.append(_proof(claim, *_has_teeth(comparison, code, teeth, tests)))
            if proofs[-1].shown:
                break
    return proofs[-1]


def _held_before(bench: Bench, code: ChangedCode, teeth: Teeth, tests: list[Case]) -> tuple[bool, str]:
    if not any(map(teeth.passes_on_old_code, tests)):
        # An old test may use a new name now, or share its file with new tests that do not build on the old code.
        before = bench.on_base(teeth.suite.check, tests)
        if not any(test.id in before and before[test.id].outcome == "passed" for test in tests):
            return False, "its tests do not pass on the old code, so they cannot show that nothing changed"
    # Where nothing new is asked for, these tests are all that vouches for the changed code.
    is_refactoring = all(each.kind != "new" for each in bench.subject.asked.criteria)
    if is_refactoring and code.mutants and teeth.can_face_mutants(teeth.tests):
        search = teeth.search(teeth.tests)
        if search.missed and not search.noticed:
            return False, f"it passes before and after, but {_missed(search)}"
    return True, "passes before and after"


def _has_teeth(comparison: Comparison, code: ChangedCode, teeth: Teeth, tests: list[Case]) -> tuple[bool, str]:
    faults = {test: fault for test in tests if (fault := teeth.fault_on_old_code(test))}
    # A test that was written for this criterion may pin down what held already, beside others that show what is new.
    is_written_for_it = not all(map(comparison.is_written_as_before, tests))
    if not faults and not (is_written_for_it and any(map(teeth.fault_on_old_code, teeth.tests))):
        return False, f"its tests pass without the change too{_MARK_IT}"
    before = "fails on the old code" if faults else "held on the old code too"
    # A stub has nothing to mutate either, and a test that only uses its name fails on the old code.
    is_real = any(fault not in MISSING_NAME and not comparison.uses_a_new_name(test) for test, fault in faults.items())
    if teeth.hangs_on_old_code and is_real:
        return True, "does not end on the old code, and passes on the new"
    if (code.mutants or code.stand_ins) and not teeth.can_face_mutants(tests):
        return is_real, f"{before}, and no mutant could be tried: it does not pass alone, or not in the sandbox"
    search = teeth.search(tests)
    if mutant := search.noticed:
        return True, f"{before}, and notices {mutant.what} at {mutant.path}:{mutant.line}"
    if search.missed and teeth.comes_near_a_mutant(tests):
        return False, _missed(search)
    asserting = [
        test for test, fault in faults.items() if fault == ASSERTION or comparison.assertions_of(comparison.head, test)
    ]
    if asserting and code.unparsed and not code.has_lines:
        return True, f"{before}, and we cannot mutate {some(code.unparsed, 2)}"
    # Beside code that we can parse, a manifest or a note that merely came along says nothing about the tests.
    if path := teeth.unparsed_subject(asserting):
        return True, f"{before}, and is about {path}, which we cannot mutate"
    if search.missed and not (code.removes_code and is_real and ASSERTION in faults.values()):
        return False, _missed(search)
    if is_real:
        return True, f"{before}, and what it is about gives no mutant that runs"
    return False, "no mutant runs, and only a missing name makes its tests fail on the old code"


def _missed(search: Search) -> str:
    more = f"; there was no time for {search.untried} more" if search.untried else ""
    faults = "the one fault" if search.missed == 1 else f"any of {search.missed} faults"
    return f"no assertion of its tests notices {faults} put into the new code{more}"


def _prove_by_commands(bench: Bench, comparison: Comparison, criterion: Criterion, commands: list[str]) -> Proof:
    def code_of(command: str, is_with_new_tests: bool) -> int | None:
        version = comparison.new_tests_on_old_code if is_with_new_tests else comparison.base
        return bench.observe(Experiment(version, command, purpose=f"running {command} on the old code")).code

    number, text, kind = criterion
    for command in commands:
        if kind == "unchanged" and (code_of(command, False) == 0 or code_of(command, True) == 0):
            return Proof(number, text, [command], True, "passes before and after")
        if kind == "new" and code_of(command, True) not in (0, None) and bench.base_builds:
            return Proof(number, text, [command], True, "fails on the old code, and passes on the new")
    if kind == "unchanged":
        return Proof(number, text, commands, False, "the check does not pass on the old code")
    return Proof(number, text, commands, False, f"the check was not seen to fail without the change{_MARK_IT}")


def _asks_for_words(comparison: Comparison, text: str) -> bool:
    """Going by the signed words. Otherwise any criterion could be answered with the README."""
    names = [change.path.rpartition("/")[2] for change in comparison.sides.documentation]
    capitals = [stem for name in names if (stem := name.partition(".")[0]).isupper()]
    return bool(re.search(_WORDS, text)) or any(name in text for name in (*names, *capitals))


def _documented_in(comparison: Comparison, claim: Claimed) -> str | None:
    named = [f"/{span.partition(':')[0]}" for span in claim.spans]
    pages = [change.path for change in comparison.sides.documentation if f"/{change.path}".endswith(tuple(named))]
    return pages[0] if pages and _asks_for_words(comparison, claim.criterion.text) else None


def _proof(claim: Claimed, shown: bool, how: str) -> Proof:
    tests = list(dict.fromkeys(map(definition_id, claim.tests)))
    return Proof(claim.criterion.number, claim.criterion.text, tests, shown, how)

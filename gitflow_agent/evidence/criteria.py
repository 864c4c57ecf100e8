"""Is each criterion shown? The verdict names its tests, and we run that claim."""

from __future__ import annotations

import re
from typing import NamedTuple

from gitflow_agent.evidence.bench import Bench, Experiment
from gitflow_agent.evidence.comparison import Comparison
from gitflow_agent.evidence.names import Roster, definition_id
from gitflow_agent.evidence.passing import Suite
from gitflow_agent.evidence.runners.cases import ASSERTION, BUILD, Case
from gitflow_agent.evidence.teeth import ChangedCode, Teeth
from gitflow_agent.rules.evidence import Proof
from gitflow_agent.rules.reading.specs import Criterion
from gitflow_agent.rules.text import some

BY_EYE = "the spec asks for a person's eye"
NO_TESTS = "the policy has no check that runs tests"
_MARK_IT = "; if that is as it should be, the criterion ends in (unchanged)"


class Claimed(NamedTuple):
    """What the verdict's answer to one criterion names."""

    criterion: Criterion
    spans: list[str]
    tests: list[Case]
    """Those that pass."""
    problems: list[str]


def read_claim(criterion: Criterion, spans: list[str], suites: list[Suite], roster: Roster) -> Claimed:
    passed = {test for suite in suites for test in suite.passed}
    tests: dict[str, Case] = {}
    problems = []
    unknown = []
    for span in spans:
        found = roster.find(span)
        rows = [case for cases in found.values() for case in cases]
        if not found:
            unknown.append(span)
        elif len(found) > 1:
            problems.append(f"`{span}` fits several tests: {some(list(found), 3)}")
        elif any(case.outcome == "failed" for case in rows):
            problems.append(f"`{span}` fails")
        elif passing := {case.id: case for case in rows if case.id in passed}:
            tests |= passing
        else:
            problems.append(f"`{span}` is {'skipped' if rows[0].outcome == 'skipped' else 'flaky'}")
    # Other words in backticks are quoted code or output.
    problems += [f"no test that ran is called `{span}`" for span in unknown if not tests or re.match("(?i)test", span)]
    return Claimed(criterion, spans, list(tests.values()), problems)


def prove_without_tests(bench: Bench, comparison: Comparison, suites: list[Suite], claim: Claimed) -> Proof | None:
    """None if results by test have to decide."""
    criterion = claim.criterion
    if criterion.kind == "by eye":
        return _proof(claim, False, BY_EYE)
    if comparison.is_documentation_alone:
        return _proof(claim, True, "the change is documentation alone, which needs no test")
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
    return None


def prove_by_tests(
    bench: Bench, comparison: Comparison, code: ChangedCode, all_teeth: list[Teeth], claim: Claimed
) -> Proof:
    if not claim.tests:
        return _proof(claim, False, "" if claim.problems else "the verdict names no test for it")
    proofs = []
    for teeth in all_teeth:
        if tests := [test for test in claim.tests if test.id in teeth.suite.passed]:
            if claim.criterion.kind == "unchanged":
                proofs.append(_proof(claim, *_held_before(bench, comparison, teeth, tests)))
            else:
                proofs.append(_proof(claim, *_has_teeth(comparison, code, teeth, tests)))
            if proofs[-1].shown:
                break
    return proofs[-1]


def _held_before(bench: Bench, comparison: Comparison, teeth: Teeth, tests: list[Case]) -> tuple[bool, str]:
    if any(map(teeth.passes_on_old_code, tests)):
        return True, "passes before and after"
    # An old test may share its file with new ones that do not build on the old code.
    old = [test for test in tests if comparison.is_written_as_before(test)]
    before = bench.on_base(teeth.suite.check, old) if old else {}
    if any(test.id in before and before[test.id].outcome == "passed" for test in old):
        return True, "passes before and after"
    return False, "its tests do not pass on the old code, so they cannot show that nothing changed"


def _has_teeth(comparison: Comparison, code: ChangedCode, teeth: Teeth, tests: list[Case]) -> tuple[bool, str]:
    faults = {test: fault for test in tests if (fault := teeth.fault_on_old_code(test))}
    # A test that was written for this criterion may pin down what held already, beside others that show what is new.
    is_written_for_it = not all(map(comparison.is_written_as_before, tests))
    if not faults and not (is_written_for_it and any(map(teeth.fault_on_old_code, teeth.tests))):
        return False, f"its tests pass without the change too{_MARK_IT}"
    before = "fails on the old code, and" if faults else "held on the old code too, and"
    if not code.mutants and not code.has_lines and faults:
        unparsed = some(code.unparsed, 2) or "what is only taken out"
        return True, f"{before} we cannot mutate {unparsed}"
    if code.mutants and not teeth.can_face_mutants(tests):
        is_by_assertion = ASSERTION in faults.values()
        return is_by_assertion, f"{before} no mutant could be tried: it does not pass alone, or not in the sandbox"
    search = teeth.search(tests)
    if mutant := search.noticed:
        return True, f"{before} notices {mutant.what} at {mutant.path}:{mutant.line}"
    if search.missed:
        more = f"; there was no time for {search.untried} more" if search.untried else ""
        return False, f"no assertion of its tests notices any of {search.missed} faults put into the new code{more}"
    # A stub has nothing to mutate either, and a test that only uses its name fails on the old code.
    is_real = any(fault != BUILD and not comparison.uses_a_new_name(test) for test, fault in faults.items())
    if is_real and not search.untried:
        return True, f"{before} the changed lines give no mutant that runs"
    return (
        False,
        "the changed lines give no mutant that runs, and a new name alone makes its tests fail on the old code",
    )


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


def _documented_in(comparison: Comparison, claim: Claimed) -> str | None:
    """The signed words must ask for documentation, or any criterion could be answered with the README."""
    words = claim.criterion.text.casefold()
    for change in comparison.sides.documentation:
        stem = change.path.rpartition("/")[2].partition(".")[0].casefold()
        is_asked = re.search(r"\b(docs?|documents?|document(ed|ation)|readme|changelog|manual|guide)\b", words)
        is_named = any(f"/{change.path}".endswith(f"/{span.partition(':')[0]}") for span in claim.spans)
        if is_named and (is_asked or f"{stem}." in words):
            return change.path
    return None


def _proof(claim: Claimed, shown: bool, how: str) -> Proof:
    number, text, kind = claim.criterion
    tests = list(dict.fromkeys(map(definition_id, claim.tests)))
    is_about_tests = kind != "by eye" and (claim.tests or not how)
    return Proof(
        number, text, tests, shown, "; ".join(filter(None, [how, *(claim.problems if is_about_tests else ())]))
    )

"""Are the old tests as strong as they were? The new ones must notice the mutants that the old ones notice."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gitflow_agent.evidence.bench import Bench
from gitflow_agent.evidence.comparison import Comparison
from gitflow_agent.evidence.names import definition_id
from gitflow_agent.evidence.passing import Suite
from gitflow_agent.evidence.runners.cases import Case, Lines
from gitflow_agent.evidence.syntax.mutants import Mutant, mutants_of
from gitflow_agent.evidence.trials import Panel, TimeLeft, affordable, in_turns

_PANEL_SECONDS = 1.0
_FILES_MUTATED = 12
_FARTHEST = 9


class Weakened(NamedTuple):
    test: Case
    missed: Mutant


class Strength(NamedTuple):
    weakened: Sequence[Weakened] = ()
    unreplaced: Sequence[Case] = ()
    """Tests that are gone, where it could not be shown that others notice all that they did."""
    unjudged: Sequence[Case] = ()
    """Rewritten tests for which no mutant told anything."""
    compared: int = 0
    """Mutants on which the new tests did as well as the old."""


def compare_strength(
    bench: Bench, comparison: Comparison, suite: Suite, old_tests: list[Case], new_tests: list[Case], budget: TimeLeft
) -> Strength:
    """`old_tests` pass on the new code in their old version. `new_tests` are those that the change adds or rewrites."""
    passed = suite.passed
    old_tests = _without_moved(comparison, old_tests, new_tests, suite)
    gone = [case for case in old_tests if case.id not in passed]
    rewritten = [case for case in old_tests if case.id in passed and _is_rewritten(comparison, case)]
    affected = [case for case in old_tests if case.id in passed and not comparison.is_as_strong(case)]
    at_stake = affordable(
        [*gone, *rewritten] or sorted(affected, key=lambda case: case.file not in comparison.edits), _PANEL_SECONDS
    )
    if not at_stake:
        return Strength()
    files = {case.file for case in at_stake}
    same_id = [passed[case.id] for case in at_stake if case.id in passed]
    neighbours = [case for case in passed.values() if gone and case.file in files]
    old = Panel(bench, comparison, comparison.old_tests_on_new_code, suite.check, at_stake, budget)
    new = Panel(
        bench,
        comparison,
        comparison.head,
        suite.check,
        list(dict.fromkeys([*same_id, *affordable([*new_tests, *neighbours], _PANEL_SECONDS)])),
        budget,
    )
    mutants = _mutants_for(comparison, old, new)
    compared = 0
    is_exhaustive = bool(mutants) and len(old.tests) >= len(gone)
    for tried, mutant in enumerate(mutants):
        if budget.is_spent and tried >= 2:
            is_exhaustive = False
            break
        by_new = new.trial(mutant)
        noticed_by_old = old.trial(mutant).faults if by_new.is_viable and not by_new.faults else {}
        if noticed_by_old and _is_missed_by_all(new, mutant, suite):
            return Strength([Weakened(case, mutant) for case in old.tests if case.id in noticed_by_old])
        if by_new.faults or noticed_by_old:
            compared += 1
    is_plain_removal = len(gone) > len(new_tests)
    if is_plain_removal and not (compared and (is_exhaustive or new_tests)):
        return Strength(unreplaced=gone, compared=compared)
    return Strength(compared=compared) if compared else Strength(unjudged=[*gone, *rewritten])


def _is_rewritten(comparison: Comparison, test: Case) -> bool:
    edit = comparison.edits.get(test.file)
    return edit is not None and test.name not in edit.untouched | edit.extended and not edit.keeps(test.name)


def _without_moved(comparison: Comparison, old_tests: list[Case], new_tests: list[Case], suite: Suite) -> list[Case]:
    """A test that was only renamed or moved still passes, with as many rows, in the same shape."""
    if comparison.reaches_all_tests:
        return old_tests
    rows = Counter(shape for case in new_tests for shape in comparison.shapes(comparison.head, case))
    needed = Counter(definition_id(case) for case in old_tests)

    def has_moved(case: Case) -> bool:
        shapes = comparison.shapes(comparison.base, case)
        return bool(shapes) and all(rows[shape] >= needed[definition_id(case)] for shape in shapes)

    passed = suite.passed
    return [case for case in old_tests if case.id in passed or not has_moved(case)]


def _is_missed_by_all(new: Panel, mutant: Mutant, suite: Suite) -> bool:
    """A test elsewhere may cover what a removed one did."""
    passed = suite.passed
    if len(new.tests) == len(passed):
        return True
    trial = new.trial_of_all(mutant, passed, suite.run.seconds)
    return trial.is_viable and not trial.faults


def _mutants_for(comparison: Comparison, old: Panel, new: Panel) -> list[Mutant]:
    """Of the code that the old tests ran. First what only they run, then what they name most directly."""
    distances = _distances(comparison, old.tests)
    code = set(comparison.code_paths)
    run_by_old = {place for place in _places(old.lines_run_by(old.tests)) if place[0] in code}
    run_by_new = _places(new.lines_run_by(new.tests))
    # A constant's line runs on import, so no trace has it. The test's own names lead to it.
    places = (run_by_old | {place for place, distance in distances.items() if distance <= 1}) or set(distances)

    def rank(place: tuple[str, int]) -> int:
        if place in run_by_old:
            return distances.get(place, _FARTHEST) if place in run_by_new else -1
        return 3 if run_by_old else distances[place]

    lines: dict[str, set[int]] = {}
    for path, line in sorted(places, key=lambda place: (rank(place), place)):
        if path in lines or len(lines) < _FILES_MUTATED:
            lines.setdefault(path, set()).add(line)
    found = in_turns(mutants_of(path, comparison.content(comparison.head, path), lines[path]) for path in lines)
    usable = [mutant for mutant in found if _fits_both(comparison, mutant)]
    by_rank: dict[int, list[Mutant]] = {}
    for mutant in usable:
        place = mutant.path, mutant.line
        by_rank.setdefault(rank(place) if place in places else _FARTHEST, []).append(mutant)
    return [mutant for _, equals in sorted(by_rank.items()) for mutant in _slight_ones_early(equals)]


def _slight_ones_early(mutants: list[Mutant]) -> list[Mutant]:
    """Those are what a loosened assertion misses."""
    return in_turns([[each for each in mutants if each.is_slight], [each for each in mutants if not each.is_slight]])


def _distances(comparison: Comparison, tests: list[Case]) -> dict[tuple[str, int], int]:
    """How many names lead from the tests to each line of code. The lines that they have lost count as nearer."""
    distances: dict[tuple[str, int], int] = {}
    for test in {(case.file, case.name): case for case in tests}.values():
        text = comparison.text_of(comparison.base, test)
        kept = set(comparison.text_of(comparison.head, test).splitlines())
        lost = [line for line in text.splitlines() if line not in kept]
        lost_names = set(re.findall(r"\w+", "\n".join(lost)))
        for path, first, last, distance in comparison.reached_by(comparison.base, test):
            heading = comparison.content(comparison.head, path).decode(errors="replace").split("\n")[first - 1]
            is_lost = not lost_names.isdisjoint(re.findall(r"(\w+)\s*[(<=:]", heading)[:1])
            steps = distance if is_lost else distance + 1
            for line in range(first, last + 1):
                distances[path, line] = min(steps, distances.get((path, line), steps))
    return distances


def _fits_both(comparison: Comparison, mutant: Mutant) -> bool:
    """A file with tests inside differs between the two versions."""
    old, new = (comparison.content(each, mutant.path) for each in (comparison.old_tests_on_new_code, comparison.head))
    return old is new or old[: mutant.end] == new[: mutant.end]


def _places(lines: Lines) -> set[tuple[str, int]]:
    return {(path, number) for path, numbers in lines.items() for number in numbers}

"""Choosing mutants of the code that some old tests ran. There is time for few, so their order decides what is seen."""

from __future__ import annotations

import re

from gitflow_agent.evidence.comparison import Comparison
from gitflow_agent.evidence.runners.cases import Case, Lines
from gitflow_agent.evidence.syntax.mutants import Mutant, mutants_of
from gitflow_agent.evidence.trials import Panel, in_turns

_FILES_MUTATED = 12
_FARTHEST = 9
_TESTS_FOLLOWED = 20


def mutants_for(comparison: Comparison, old: Panel, new: Panel) -> list[Mutant]:
    """Of the code that the old tests ran. First what only they run, then what they name most directly."""
    distances = _distances(comparison, old.tests)
    code = set(comparison.code_paths)
    run_by_old = {place for place in _places(old.lines_run_by(old.tests)) if place[0] in code}
    run_by_new = _places(new.lines_run_by(new.tests))
    # A constant's line runs on import, so no trace has it. The test's own names lead to it.
    places = run_by_old | {place for place, distance in distances.items() if distance <= 2 or not run_by_old}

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
    ordered = [mutant for _, equals in sorted(by_rank.items()) for mutant in _slight_ones_early(equals)]
    return list(dict.fromkeys(in_turns([ordered, _one_for_each_test(comparison, old, ordered)])))


def _one_for_each_test(comparison: Comparison, old: Panel, ordered: list[Mutant]) -> list[Mutant]:
    """So that the code of one test does not take all of the time."""
    chosen = []
    for test in _one_row_of_each(old.tests):
        places = _places(old.lines_run_by([test]))
        named = [each for each in comparison.reached_by(comparison.base, test) if each.distance == 0]
        spans = {(path, line) for path, first, last, _ in named for line in range(first, last + 1)}
        own = (places & spans) or places or spans
        chosen += [mutant for mutant in ordered if (mutant.path, mutant.line) in own][:1]
    return chosen


def _one_row_of_each(tests: list[Case]) -> list[Case]:
    return list({(case.file, case.name): case for case in tests}.values())[:_TESTS_FOLLOWED]


def _slight_ones_early(mutants: list[Mutant]) -> list[Mutant]:
    """Those are what a loosened assertion misses."""
    return in_turns([[each for each in mutants if each.is_slight], [each for each in mutants if not each.is_slight]])


def _distances(comparison: Comparison, tests: list[Case]) -> dict[tuple[str, int], int]:
    """How many names lead from the tests to each line of code. What their edited lines name is nearest."""
    distances: dict[tuple[str, int], int] = {}
    for test in _one_row_of_each(tests):
        old, new = (set(comparison.text_of(each, test).splitlines()) for each in (comparison.base, comparison.head))
        edited = set(re.findall(r"\w+", "\n".join(old ^ new)))
        for path, first, last, distance in comparison.reached_by(comparison.base, test):
            heading = comparison.content(comparison.head, path).decode(errors="replace").split("\n")[first - 1]
            is_edited = not edited.isdisjoint(re.findall(r"(\w+)\s*[(<=:]", heading)[:1])
            steps = 0 if is_edited else distance + 1
            for line in range(first, last + 1):
                distances[path, line] = min(steps, distances.get((path, line), steps))
    return distances


def _fits_both(comparison: Comparison, mutant: Mutant) -> bool:
    """A file with tests inside differs between the two versions."""
    old, new = (comparison.content(each, mutant.path) for each in (comparison.old_tests_on_new_code, comparison.head))
    return old is new or old[: mutant.end] == new[: mutant.end]


def _places(lines: Lines) -> set[tuple[str, int]]:
    return {(path, number) for path, numbers in lines.items() for number in numbers}

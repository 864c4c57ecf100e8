"""Finding tests by what people call them: any ending of an id, however its parts are joined."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from gitflow_agent.evidence.runners.cases import Case

_SHORTEST_FRAGMENT = 5


def definition_id(case: Case) -> str:
    """Its id without parameters or subtests, which all rows of one test share."""
    found = re.search(rf"(?:^|::|[ .#]){re.escape(case.name)}(?=[\[/]| ?\(|$)", case.id) if case.name else None
    is_title = case.id.endswith((f"::{case.name}", f"> {case.name}"))
    return case.id[: found.end()] if found and not is_title else case.id


class Roster:
    def __init__(self, cases: Iterable[Case], is_written_once: Callable[[Case], bool] = lambda case: False) -> None:
        self._is_written_once = is_written_once
        self._cases = [(case, _words(case.id), _words(definition_id(case))) for case in cases]

    def find(self, name: str) -> dict[str, list[Case]]:
        """The rows of each test that `name` fits best."""
        wanted = _words(name)
        if not wanted.strip():
            return {}
        fitting = [case for case, whole, test in self._cases if whole.endswith(wanted) or test.endswith(wanted)]
        if not fitting and len(name) >= _SHORTEST_FRAGMENT:
            fitting = [case for case, _, _ in self._cases if case.id.endswith(name)]
        # The title "adds" is meant rather than "never adds".
        exact = [case for case in fitting if wanted.endswith(_words(case.name))]
        best = exact or fitting
        # A test that several classes inherit has an id for each, and is still one test.
        if len({(case.file, case.name) for case in best}) == 1 and self._is_written_once(best[0]):
            return {definition_id(best[0]): best}
        found = defaultdict(list)
        for case in best:
            found[definition_id(case)].append(case)
        return found

    def covered_by(self, name: str) -> list[Case]:
        """One test, or all those of a file, a class or a group. A name that fits several tests covers none."""
        if found := self.find(name):
            return next(iter(found.values())) if len(found) == 1 else []
        wanted = _words(name)
        return [case for case, _, _ in self._cases if wanted.strip() and _is_within(case, wanted)]


def _is_within(case: Case, group: str) -> bool:
    """A word of a title is no group, and neither is a folder."""
    parts = re.split(r"::| > ", definition_id(case))
    groups = [" ".join(parts[:count]) for count in range(1, len(parts))]
    return any(_words(each).endswith(group) for each in (case.file, *groups))


def _words(name: str) -> str:
    """Each with a space before it, so that an ending begins at a word."""
    plain = re.sub(r"\.py\b|\(\)$", "", name)
    return " " + " ".join(re.sub(r"::|[./#>›]", " ", plain).split())

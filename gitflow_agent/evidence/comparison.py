"""The two ends of a change as text: which tests it keeps, rewrites and adds, and which lines of code it changes."""

from __future__ import annotations

import re
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from gitflow_agent.changes.weakening import count_assertions
from gitflow_agent.evidence.runners.cases import Case
from gitflow_agent.evidence.sides import code_paths, edits_of, split
from gitflow_agent.evidence.steering.tree_reader import TreeReader
from gitflow_agent.evidence.subject import Subject, Version
from gitflow_agent.rules.patterns import LazyPattern

if TYPE_CHECKING:
    from gitflow_agent.evidence.syntax.edited_tests import Definition, EditedTests
    from gitflow_agent.evidence.syntax.reach import CodeMap, Reached

# A name after a keyword that defines it, a parameter, field or variable, or a method.
_DEFINED = LazyPattern(
    r"\b(?:def|class|function|fn|func(?: \([^)]*\))?|const|let|var|type|struct|enum|import|as) +(\w+)"
    r"|(?:^|[(,.])[ \t]*(\w+)[ \t]*[=:](?!=)"
    r"|^[ \t]*(?:\w+ ){0,4}(?!if|for|while|switch|catch)(\w+)\([^\n;]*\{$",
    re.MULTILINE,
)


class Comparison:
    """Syntax trees are built only when asked for, since a check with no results by test needs none."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.base = subject.base
        self.head = subject.head
        self.sides = split(subject.repository, self.base.tree, self.head.tree, subject.test_globs, subject.checks)
        self.old_tests_on_new_code = Version(self.head.commit, self.sides.old_tests_on_new_code)
        self.new_tests_on_old_code = Version(self.base.commit, self.sides.new_tests_on_old_code)
        self._reader = cache(partial(TreeReader, subject.repository))
        self.content = cache(self._content)
        self.assertions_of = cache(self._assertions_of)
        self.assertions_beside_tests = cache(self._assertions_beside_tests)
        self.text_of = cache(self._text_of)
        self.definitions = cache(self._definitions)

    @property
    def is_documentation_alone(self) -> bool:
        return not self.sides.code and not self.sides.tests

    @cached_property
    def edits(self) -> dict[str, EditedTests]:
        """For each changed file of the test side."""
        return edits_of(self._subject.repository, self.sides, self.head.tree)

    @cached_property
    def reaches_all_tests(self) -> bool:
        return any(edit.reach == "all" for edit in self.edits.values())

    def is_written_as_before(self, test: Case) -> bool:
        """What it relies on may have changed all the same."""
        edit = self.edits.get(test.file)
        if edit is None or test.name in edit.untouched:
            return True
        # A computed title is the name of no definition.
        is_computed = not any(each.name == test.name for each in self.definitions(self.head, test.file))
        return is_computed and edit.keeps(test.name)

    def is_as_strong(self, old: Case) -> bool:
        """Whether the new test of that id passing proves that the old one would."""
        if self.reaches_all_tests or (self.edits and not old.file):
            return False
        edit = self.edits.get(old.file)
        return edit is None or edit.keeps(old.name)

    def is_written_once(self, version: Version, test: Case) -> bool:
        return [each.name for each in self.definitions(version, test.file)].count(test.name) == 1

    def shapes(self, version: Version, test: Case) -> set[str]:
        return {each.shape for each in self.definitions(version, test.file) if each.name == test.name}

    def _text_of(self, version: Version, test: Case) -> str:
        """The whole file, where the test's own definition cannot be found."""
        own = [each.text for each in self.definitions(version, test.file) if each.name == test.name]
        return "\n".join(own) or self.content(version, test.file).decode(errors="replace")

    def _assertions_of(self, version: Version, test: Case) -> int:
        return count_assertions(self.text_of(version, test))

    def _assertions_beside_tests(self, version: Version, path: str) -> int:
        within = sum(count_assertions(each.text) for each in self.definitions(version, path))
        return count_assertions(self.content(version, path).decode(errors="replace")) - within

    def reached_by(self, version: Version, test: Case) -> list[Reached]:
        return self._code_map.reached_from(test.file, self.text_of(version, test)) if test.file else []

    def uses_a_new_name(self, test: Case) -> bool:
        """Then it fails on the old code whatever it asserts."""
        return not self._new_names.isdisjoint(re.findall(r"\w+", self.text_of(self.head, test)))

    @cached_property
    def code_paths(self) -> list[str]:
        return code_paths(self._subject.repository, self.head.tree, self._subject.test_globs)

    @cached_property
    def _code_map(self) -> CodeMap:
        from gitflow_agent.evidence.syntax.reach import CodeMap

        return CodeMap(self.code_paths, lambda path: self.content(self.head, path))

    @cached_property
    def _new_names(self) -> set[str]:
        def names(version: Version) -> set[str]:
            texts = (self.content(version, change.path).decode(errors="replace") for change in self.sides.code)
            return {"".join(groups) for text in texts for groups in _DEFINED.findall(text)}

        stems = {change.path.rpartition("/")[2].partition(".")[0] for change in self.sides.code if not change.old}
        return (names(self.head) - names(self.new_tests_on_old_code)) | stems

    def _content(self, version: Version, path: str) -> bytes:
        return self._reader(version.tree).content(path)

    def _definitions(self, version: Version, path: str) -> list[Definition]:
        from gitflow_agent.evidence.syntax.edited_tests import definitions

        return definitions(path, self.content(version, path)) if path else []

"""Vite's configuration, whose `test` property is Vitest's."""

from __future__ import annotations

from ast_grep_py import SgNode

from gitflow_agent.evidence.steering.parts import Parts, Replacement, Splicer, edited
from gitflow_agent.evidence.syntax.tokens import clean_tree


def splicer(path: str) -> Splicer:
    def settings(text: str) -> list[SgNode]:
        root = clean_tree(path, text.encode())
        pairs = [pair for pair in root.find_all(kind="pair") if pair.children()[0].text().strip("'\"") == "test"]
        found = [*pairs, *root.find_all(kind="shorthand_property_identifier", regex="^test$")]
        return [node for node in found if all(outer.kind() != "pair" for outer in node.ancestors())]

    def named_by(text: str) -> list[str]:
        """The constants that the settings use."""
        words = {name.text() for node in settings(text) for name in node.find_all(regex=r"^\w+$")}
        constants = clean_tree(path, text.encode()).find_all(kind="variable_declarator")
        return [constant.text() for constant in constants if constant.children()[0].text() in words]

    def parts(text: str) -> Parts:
        nodes = settings(text)
        code = edited(text, [_replacing(node, "") for node in nodes])
        return Parts(code, ([node.text() for node in nodes], named_by(text)))

    def splice(code: str, tests: str) -> str:
        ours = settings(code)
        theirs = settings(tests)
        if not theirs:
            return edited(code, [_replacing(node, "test: {}") for node in ours])
        if len(ours) != len(theirs) or named_by(code) != named_by(tests):
            return tests
        return edited(code, [_replacing(node, other.text()) for node, other in zip(ours, theirs, strict=True)])

    return Splicer(parts, splice)


def _replacing(node: SgNode, text: str) -> Replacement:
    return Replacement(node.range().start.index, node.range().end.index, text)

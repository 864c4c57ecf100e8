"""Tests with a trip wire behind each assertion. One that still passes has reached none of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from gitflow_agent.evidence.syntax import kinds
from gitflow_agent.evidence.syntax.languages import language_of, parse
from gitflow_agent.rules.patterns import LazyPattern

_ASSERTS = LazyPattern(r"(?:with |await )?(?:\w+\.)*(?:assert|Assert|expect\(|raises\(|require\.|debug_assert)")
_COMPLAINS = LazyPattern(r"\{\s*(?:t|tb|tt|b|f)\.(?:Errorf?|Fatalf?|Fail|FailNow)\(")
_STATEMENTS = ("assert_statement", "expression_statement", "with_statement", "if_statement")
# Each is behind a condition, or a compiler would refuse the code that follows as unreachable.
_WIRES = {
    **dict.fromkeys(kinds.SCRIPTS, ";if (Date.now()) throw new Error('reached');"),
    "rust": ';if true { panic!("reached") };',
}


class Wired(NamedTuple):
    content: bytes
    lines: set[int]
    """Of the original, where an assertion has got a wire."""


class _Insertion(NamedTuple):
    offset: int
    text: str


def with_tripwires(path: str, content: bytes, lines: set[int]) -> Wired:
    """For the assertions on those lines."""
    language = language_of(path)
    tree = parse(path, content)
    if tree is None or language not in ("python", "go", *_WIRES):
        return Wired(content, set())
    text = content.decode()
    insertions = []
    wired = set()
    for statement in _statements(tree):
        line = statement.range().start.line + 1
        if line in lines and (insertion := _wire(statement, language, text)):
            insertions.append(insertion)
            wired.add(line)
    for offset, wire in sorted(insertions, reverse=True):
        text = text[:offset] + wire + text[offset:]
    return Wired(text.encode(), wired)


def _statements(node: SgNode) -> Iterator[SgNode]:
    pending = [node]
    while pending:
        node = pending.pop()
        if node.kind() in _STATEMENTS:
            yield node
        pending += node.children()


def _wire(statement: SgNode, language: str, text: str) -> _Insertion | None:
    start, end = kinds.span(statement)
    if language == "go":
        condition = statement.field("condition")
        body = statement.field("consequence")
        complains = condition and body and _COMPLAINS.match(body.text())
        return _Insertion(kinds.span(condition)[1], " || true") if condition and complains else None
    if not _ASSERTS.match(statement.text()):
        return None
    if language != "python":
        parent = statement.parent()
        return _Insertion(end, _WIRES[language]) if parent and parent.kind() in kinds.BLOCKS else None
    if statement.kind() != "with_statement":
        return _Insertion(end, "; assert False")
    indentation = text[:start].rpartition("\n")[2]
    return _Insertion(end, f"\n{indentation}assert False")

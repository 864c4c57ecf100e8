"""The lines at which two syntax trees differ."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from ast_grep_py import SgNode

from gitflow_agent.evidence.syntax import kinds

_PUNCTUATION = kinds.words(", ; ( ) [ ] { }") | {"\n", ""}
# A formatter or a type annotation adds these, or turns one into another.
_WRAPPERS = kinds.words(
    "parenthesized_expression parenthesized_statements formal_parameters required_parameter optional_parameter"
    " typed_parameter default_parameter typed_default_parameter as_expression satisfies_expression non_null_expression"
    " empty_statement statement_list module program source_file"
)
_SAME_KINDS = {"expression_list": "tuple", "pattern_list": "tuple_pattern"}
_STATEMENT_ENDINGS = ("_statement", "_declaration", "_definition", "_item", "pair", "_arm", "_element")
_MOST_COMPARISONS = 1_000_000


class Token(NamedTuple):
    text: str
    line: int
    opened: int | None = None
    """Only for a mark that closes a node, which stands in for brackets and indentation: the node's first line."""


def differing_lines(old_tree: SgNode, new_tree: SgNode, language: str) -> set[int]:
    old = _tokens(old_tree, language)
    new = _tokens(new_tree, language)
    edits = list(_token_edits(old, new))
    removed = {old[at].line for before, _ in edits for at in before if old[at].opened is None}
    added = {new[at].line for _, after in edits for at in after if new[at].opened is None}
    lines = set(added)
    for before, after in edits:
        if any(new[at].opened is None for at in after):
            continue
        lines.update(new[at].line for at in after if not _is_explained(new[at], added))
        if any(old[at].opened is None or not _is_explained(old[at], removed) for at in before):
            lines.update(_lines_around(new, after.start))
    # When no code is left there is no line to name, and yet the code has changed.
    return lines or ({1} if edits else set())


def _is_explained(mark: Token, changed: set[int]) -> bool:
    """A new `if` brings the end of its block with it, and the line where that falls has not changed."""
    return not changed.isdisjoint(range(mark.opened or mark.line, mark.line + 1))


def _lines_around(tokens: list[Token], gap: int) -> Iterator[int]:
    for side in (range(gap - 1, -1, -1), range(gap, len(tokens))):
        if line := next((tokens[at].line for at in side if tokens[at].opened is None), None):
            yield line


def _tokens(tree: SgNode, language: str) -> list[Token]:
    tokens: list[Token] = []
    pending: list[SgNode | tuple[str, int]] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, tuple):
            kind, first = node
            if len(tokens) > first:
                tokens.append(Token(_SAME_KINDS.get(kind, kind), tokens[-1].line, tokens[first].line))
            continue
        kind = node.kind()
        if node.is_leaf() or (kind in kinds.TEXTS and node.is_named()) or kind == "regex":
            if kind not in _WRAPPERS:
                tokens += _leaf_tokens(node)
            continue
        children = kinds.code_children(node, language)
        meant = [child for child in children if child.kind() not in _PUNCTUATION]
        if kind == "token_tree":
            # Within a macro nothing but the punctuation gives the structure.
            meant = children[:-2] + children[-1:] if children[-2].kind() == "," else children
        if kind not in _WRAPPERS and (kind, language) != ("block", "python"):
            if children and not meant:
                tokens.append(Token(kind, node.range().start.line + 1))
            pending.append((kind, len(tokens)))
        pending += reversed(meant)
    return tokens


def _leaf_tokens(node: SgNode) -> list[Token]:
    text = node.text()
    if node.kind() in kinds.TEXTS:
        text = re.sub(r"""\\(['"])""", r"\1", re.sub(r"""(?s)^(\w*)'(.*)'$""", r'\1"\2"', text))
    first = node.range().start.line + 1
    return [Token(line.removesuffix("\r"), number) for number, line in enumerate(text.split("\n"), first)]


def _token_edits(old: list[Token], new: list[Token]) -> Iterator[tuple[range, range]]:
    """Whole statements are matched first. That is quick, and keeps a new one from borrowing an old one's tokens."""
    old_starts, old_statements = _statements(old)
    new_starts, new_statements = _statements(new)
    for before, after in _edits(old_statements, new_statements):
        old_range = range(old_starts[before.start], old_starts[before.stop])
        new_range = range(new_starts[after.start], new_starts[after.stop])
        if len(old_range) * len(new_range) > _MOST_COMPARISONS:
            yield old_range, new_range
            continue
        for gone, come in _edits([old[at].text for at in old_range], [new[at].text for at in new_range]):
            yield old_range[gone.start : gone.stop], new_range[come.start : come.stop]


def _statements(tokens: list[Token]) -> tuple[list[int], list[tuple[str, ...]]]:
    starts = [0]
    statements = []
    for end, token in enumerate(tokens, 1):
        if end == len(tokens) or (token.opened is not None and token.text.endswith(_STATEMENT_ENDINGS)):
            statements.append(tuple(each.text for each in tokens[starts[-1] : end]))
            starts.append(end)
    return starts, statements


def _edits(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[range, range]]:
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - head) if old[-1 - at] != new[-1 - at]), shortest - head)
    old = old[head : len(old) - tail]
    new = new[head : len(new) - tail]
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _MOST_COMPARISONS)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            yield range(head + old_start, head + old_end), range(head + new_start, head + new_end)

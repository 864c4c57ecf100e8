"""The examples in Python's docstrings."""

from __future__ import annotations

import ast
from itertools import accumulate
from typing import NamedTuple

from gitflow_agent.evidence.steering.parts import Parts, Replacement, Splicer, edited
from gitflow_agent.evidence.syntax.python_source import documented, examples_in, parse_python


class DocstringPlace(NamedTuple):
    """Without a docstring, the empty stretch before the first statement."""

    start: int
    end: int
    indent: str
    examples: list[str]


def _places(text: str) -> dict[str, DocstringPlace]:
    lines = [line.decode() for line in text.encode().splitlines(keepends=True)]
    starts = [0, *accumulate(map(len, lines))]

    def offset(line: int, column: int) -> int:
        return starts[line - 1] + len(lines[line - 1].encode()[:column].decode())

    places = {}
    for name, node in documented(parse_python(text.encode())):
        first = node.body[0]
        line = min(part.lineno for part in (first, *getattr(first, "decorator_list", ())))
        start = offset(line, first.col_offset)
        docstring = ast.get_docstring(node)
        end = start if docstring is None else offset(first.end_lineno or line, first.end_col_offset or 0)
        places[name] = DocstringPlace(start, end, text[starts[line - 1] : start], examples_in(docstring or ""))
    return places


def splicer(old: str, new: str) -> Splicer:
    """An example belongs to its function, so it comes and goes with that."""
    places = {text: _places(text) for text in (old, new)}
    lasting = sorted(places[old].keys() & places[new].keys())
    differing = [name for name in lasting if places[old][name].examples != places[new][name].examples]

    def parts(text: str) -> Parts:
        found = [places[text][name] for name in differing]
        code = edited(text, [Replacement(place.start, place.end, "") for place in found])
        return Parts([line for line in code.splitlines() if line.strip()], [place.examples for place in found])

    def splice(code: str, tests: str) -> str:
        edits = []
        for name in differing:
            ours = places[code][name]
            theirs = places[tests][name]
            docstring = tests[theirs.start : theirs.end] or '""'
            if ours.start == ours.end:
                docstring += "; " if ours.indent.strip() else f"\n{ours.indent}"
            edits.append(Replacement(ours.start, ours.end, docstring))
        return edited(code, edits)

    return Splicer(parts, splice)

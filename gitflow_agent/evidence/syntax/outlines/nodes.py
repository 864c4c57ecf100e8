"""What the readers of syntax trees share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from ast_grep_py import SgNode

from gitflow_agent.evidence.syntax.outlines.units import Growth, Scope, Unit
from gitflow_agent.evidence.syntax.tokens import code_in, tokens_of


def unit_of(template: Unit, nodes: Sequence[SgNode], without: Sequence[SgNode] = ()) -> Unit:
    tokens = tokens_of(nodes, without)
    return template._replace(tokens=tokens.text, uses=tokens.names | template.uses)


def binding(scope: Scope, nodes: Sequence[SgNode], names: Iterable[str] = ()) -> Unit:
    return unit_of(Unit("binding", scope, "", names=frozenset(names)), nodes)


def defined_test(
    scope: Scope,
    title: str,
    nodes: Sequence[SgNode],
    name: Sequence[SgNode],
    body: SgNode | None = None,
    tables: Sequence[SgNode] = (),
    binds: Callable[[SgNode], Iterable[str]] = lambda _: (),
) -> Unit:
    """`body` holds its steps, and each of `tables` its rows."""
    frame = tokens_of(nodes, [*name, *tables, *([body] if body else [])])
    statements = code_in(body)
    steps = [tokens_of([step], tables) for step in statements]
    rows = [[tokens_of([row]) for row in code_in(table)] for table in tables]
    growth = Growth(
        frame=frame.text,
        steps=[step.text for step in steps],
        tables=[[row.text for row in table] for table in rows],
        binds=[frozenset(binds(step)) for step in statements],
        reads=[step.names for step in steps],
        may_gain_steps=True,
    )
    return Unit(
        role="test",
        scope=scope,
        tokens=repr([growth.frame, growth.steps, growth.tables]),
        uses=frame.names.union(*growth.reads, *(row.names for table in rows for row in table)),
        title=title,
        line=nodes[0].range().start.line + 1,
        text="\n".join(node.text() for node in nodes),
        growth=growth,
    )


def without_new_steps(test: Unit) -> Unit:
    return test._replace(growth=test.growth and test.growth._replace(may_gain_steps=False))


def root_name(node: SgNode) -> str:
    """The `a` of `a.b[c].d()`."""
    while inner := code_in(node):
        node = inner[0]
    return node.text()

"""The graph of dependencies and subtasks, as Mermaid."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from typing import Any

from gitflow_agent.ledger import queries
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.text import one_line, shorten
from gitflow_agent.rules.workflows import CANCELLED, LANDED
from gitflow_agent.views.terminal import standing

# Mermaid's defaults. Past them it draws an error in place of the graph.
MERMAID_EDGES, MERMAID_CHARACTERS = 500, 50_000
_TITLE_LENGTH = 60
_STYLES = {
    "waiting": "stroke:#d97706,stroke-width:3px",
    LANDED: "stroke:#16a34a,opacity:0.6",
    CANCELLED: "stroke-dasharray:4,opacity:0.4",
}


def task_graph(ledger: Ledger, around: str | None, everything: bool) -> dict[str, Any]:
    """An `after` edge runs from the task that lands first, and a `subtask` edge from the parent."""
    found = queries.summaries(ledger, queries.EVERY if everything or around else queries.OPEN)
    tasks = {task["id"]: task for task in json.loads(f"[{','.join(found)}]")}
    edges = [(other, task["id"], "after") for task in tasks.values() for other in task["after"]]
    edges += [(task["parent"], task["id"], "subtask") for task in tasks.values() if task["parent"]]
    if around:
        near = _reach(around, [(a, b) for a, b, _ in edges]) | _reach(around, [(b, a) for a, b, _ in edges])
        tasks = {name: task for name, task in tasks.items() if name in near}
    return {
        "tasks": list(tasks.values()),
        "edges": [{"from": a, "to": b, "kind": kind} for a, b, kind in edges if a in tasks and b in tasks],
    }


def mermaid(graph: dict[str, Any]) -> str:
    # Numbered, since a task's id can begin with one of Mermaid's words, such as `end`.
    names = {task["id"]: f"t{number}" for number, task in enumerate(graph["tasks"], 1)}
    lines = []
    for task in graph["tasks"]:
        kind = "waiting" if task["waiting"] else task["phase"] if task["phase"] in (LANDED, CANCELLED) else None
        label = f"{_literal(shorten(task['title'], _TITLE_LENGTH))}<br>{_literal(standing(task))}"
        lines.append(f'{names[task["id"]]}["{label}"]' + (f":::{kind}" if kind else ""))
    arrows = {"after": "-->", "subtask": "-.-"}
    lines += [f"{names[edge['from']]} {arrows[edge['kind']]} {names[edge['to']]}" for edge in graph["edges"]]
    lines += [f"classDef {kind} {style}" for kind, style in _STYLES.items()]
    return "\n  ".join(["flowchart LR", *lines])


def _literal(text: str) -> str:
    """Labels are read as Mermaid, then Markdown, then HTML. A space after `direction` would make the line a command."""
    # `$$`, `\n` and `fa:fa-` are acted on even when they are written as entities, so a word joiner goes between.
    text = re.sub(r"(?<=\$)(?=\$)|(?<=\\)(?=n)|(?<=:)(?=fa-)", "\u2060", one_line(text))
    return re.sub(r"[^\w ,]|_|(?<=direction) ", lambda found: f"#{ord(found[0])};", text)


def _reach(start: str, edges: list[tuple[str, str]]) -> set[str]:
    onward = defaultdict(list)
    for first, second in edges:
        onward[first].append(second)
    seen, pending = {start}, [start]
    while pending:
        new = set(onward[pending.pop()]) - seen
        seen |= new
        pending += new
    return seen

"""The one order of events: the first parent's history, what each further parent adds, then the commit itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from gitflow_agent.git.history import parents_by_commit
from gitflow_agent.git.repository import GitFailed, Repository
from gitflow_agent.rules.errors import Unreadable

Graph = dict[str, list[str]]


def history(repository: Repository, head: str, known: str | None) -> Graph:
    """Commits reachable from `head`, with their parents. Git leaves out what `known` reaches, if dates allow."""
    try:
        return parents_by_commit(repository, head, known)
    except GitFailed as error:
        hint = "run `git fsck`; `git automaton sync` fetches what a remote still has"
        raise Unreadable("missing_history", f"the ledger's history cannot be read: {error.detail}", hint) from None


def first_parent_line(graph: Graph, head: str) -> Iterator[str]:
    """From `head` back to the root, or to the first commit that the graph leaves out."""
    yield head
    while graph.get(head):
        head = graph[head][0]
        yield head


def continues(repository: Repository, head: str, earlier: str) -> bool:
    """Whether the order of `earlier` is the beginning of the order of `head`."""
    return head == earlier or earlier in first_parent_line(history(repository, head, earlier), head)


def in_order(graph: Graph, head: str, is_known: Callable[[str], bool]) -> list[str]:
    ordered: list[str] = []
    visited: set[str] = set()
    stack = [(head, False)]
    while stack:
        commit, expanded = stack.pop()
        if expanded:
            ordered.append(commit)
        elif commit in graph and commit not in visited and not is_known(commit):
            visited.add(commit)
            stack.append((commit, True))
            stack += [(parent, False) for parent in reversed(graph[commit])]
    return ordered

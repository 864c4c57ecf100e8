"""Where a harness does not tell its hook of sub-agents, one is known by the call that runs it."""

from __future__ import annotations

import os

from gitflow_agent.harnesses.facts import Caller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitflow_agent.guard.traces import Traces

_ENDED = "ended"


class Delegations:
    """A session's calls of its harness's `delegating_tool`. Sub-agents that run side by side count as one."""

    def __init__(self, session: Caller, traces: Traces) -> None:
        self._session = session
        self._traces = traces
        self._name = session.trace("delegations")

    def note(self, has_ended: bool) -> None:
        self._traces.add_line(self._name, _ENDED if has_ended else os.urandom(8).hex())

    def end_all(self) -> None:
        """For when the session itself is heard: a sub-agent that was interrupted never reports its end."""
        self._traces.take(self._name)

    def note_model(self, model: str) -> None:
        if model != self._traces.read("model"):
            self._traces.leave("model", model)

    def caller(self) -> Caller:
        session = self._session
        running = 0
        first = ""
        for line in self._traces.read(self._name).split():
            if line == _ENDED:
                running = max(0, running - 1)
            else:
                first = first if running else line
                running += 1
        model = self._traces.read("model")
        if running and session.id:
            return Caller(session.harness, f"{session.id} {first}", model, parent=session.id)
        return Caller(session.harness, session.id, model)

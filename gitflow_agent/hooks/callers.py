"""Which context calls a hook. Where the harness does not say, a sub-agent is known by the call that runs it."""

from __future__ import annotations

import os

from gitflow_agent.guard.writing_log import checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitflow_agent.guard.calls import HookCall
    from gitflow_agent.guard.traces import Traces
    from gitflow_agent.harnesses.facts import Caller

_ENDED = "ended"


def caller_of(call: HookCall, traces: Traces) -> Caller:
    """Sub-agents that are known only in that way, and run side by side, count as one."""
    caller = call.harness.context_of(call.payload)
    if not (call.harness.delegating_tool and caller.id):
        return caller
    caller.model = traces.read("model")
    running = 0
    first = ""
    for line in traces.read(_delegations(caller)).split():
        if line == _ENDED:
            running = max(0, running - 1)
        else:
            first = first if running else line
            running += 1
    if running:
        caller.parent = caller.id
        caller.id += f" {first}"
    return caller


def follow_delegation(call: HookCall, traces: Traces) -> None:
    """For a harness with a `delegating_tool`."""
    name = _delegations(call.harness.context_of(call.payload))
    if call.event == "compact":
        model, is_sessions_own = call.harness.request_of(call.payload)
        if model != traces.read("model"):
            traces.leave("model", model)
        # A sub-agent that was interrupted never reports its end.
        if is_sessions_own:
            traces.take(name)
    elif call.event in ("start", "stop"):
        traces.take(name)
    elif call.tool == call.harness.delegating_tool.replace("_", ""):
        traces.add_line(name, os.urandom(8).hex() if call.event == "before" else _ENDED)


def _delegations(session: Caller) -> str:
    return f"delegations-{checksum(ascii(session.id).encode())}"

"""Agents by name. Each is imported only when it is asked for."""

from __future__ import annotations

import shutil
from importlib import import_module

from gitflow_agent.agents.protocol import Agent
from gitflow_agent.harnesses import ADAPTERS, RUNNABLE
from gitflow_agent.rules.errors import EXIT_USAGE, Refusal, did_you_mean
from gitflow_agent.settings import Settings

AGENT_NAMES = (*RUNNABLE, "builtin")


class NoAgent(Refusal):
    """None is chosen, or none has that name."""


def make_agent(name: str | None, command: str | None, settings: Settings) -> Agent:
    """A command wins over a name. An agent keeps nothing between calls, so jobs may share one."""
    if command and command.strip():
        from gitflow_agent.agents.command import CommandAgent

        return CommandAgent(command)
    if not name:
        found = [each for each in RUNNABLE if shutil.which(settings.agents[each].program)]
        installed = f" (installed here: {', '.join(found)})" if found else ""
        raise NoAgent("usage", "no agent is chosen", f"pass --agent NAME{installed} or --agent-command CMD", EXIT_USAGE)
    if name not in AGENT_NAMES:
        raise NoAgent("usage", f"there is no agent `{name}`", did_you_mean(name, list(AGENT_NAMES)), EXIT_USAGE)
    if name == "builtin":
        from gitflow_agent.agents.builtin import BuiltinAgent

        return BuiltinAgent(settings)
    adapter = getattr(import_module(f"gitflow_agent.agents.adapters.{name}"), str(ADAPTERS[name]))
    agent: Agent = adapter(settings)
    return agent

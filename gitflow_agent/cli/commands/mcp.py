"""`mcp`."""

from __future__ import annotations

from importlib.util import find_spec

from gitflow_agent.cli.app import App, command
from gitflow_agent.rules.errors import EnvironmentFault


@command("mcp")
def mcp(app: App) -> None:
    """Serve a worker's commands over MCP, on standard input and output.

    This is for harnesses whose sandbox makes the git directory read-only. None of its tools can approve anything. It
    needs the extra `gitflow-agent[mcp]`.
    """
    if find_spec("mcp") is None:
        raise EnvironmentFault("no_mcp", "the MCP server is an optional extra", "install `gitflow-agent[mcp]`")
    from gitflow_agent.cli.mcp_tools import server

    server.run()

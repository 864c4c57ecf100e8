"""The MCP server: the size of its tool definitions, its start, and a call. It needs the `mcp` extra."""

import asyncio
import os
import statistics
import time


def run(bench):
    for size in bench.sizes:
        project = bench.project(size)
        bench.implementing(project)
        definitions, timings = asyncio.run(converse(project, bench.runs))
        print(f"\n| MCP at {size:,} tasks | ms |\n|---|--:|")
        for label, samples in timings.items():
            bench.note(f"MCP at {size:,} tasks: {label}", *(1000 * seconds for seconds in samples))
            print(f"| {label} | {statistics.median(samples) * 1000:,.0f} |")
    bench.goal("MCP tool definitions, tokens at 3 bytes each", definitions / 3, at_most=1500)


async def converse(project, runs):
    from mcp import Client, StdioServerParameters

    program = StdioServerParameters(command="git-automaton", args=["mcp"], cwd=project, env=dict(os.environ))
    began = time.perf_counter()
    async with Client(program) as client:
        tools = (await client.list_tools()).tools
        timings = {"start and list the tools": [time.perf_counter() - began]}
        for name in ("brief", "status", "tasks") * runs:
            began = time.perf_counter()
            assert not (await client.call_tool(name, {})).is_error
            timings.setdefault(name, []).append(time.perf_counter() - began)
    return sum(len(tool.model_dump_json(exclude_none=True)) for tool in tools), timings

import asyncio
import json
import os

import pytest

from tests.sandbox import SPEC

mcp = pytest.importorskip("mcp")


def test_a_worker_takes_a_task_to_the_trunk_and_cannot_approve_it(repo):
    plan = "".join(json.dumps({"title": f"Chore {number}", "priority": 9}) + "\n" for number in range(40))
    (repo.sandbox.folder / "plan.jsonl").write_text(plan)
    repo.auto("import", repo.sandbox.folder / "plan.jsonl")
    program = mcp.StdioServerParameters(command="git", args=["automaton", "mcp"], cwd=repo.path, env=dict(os.environ))

    async def converse(client):
        async def call(name, fails=False, **arguments):
            result = await client.call_tool(name, arguments)
            assert result.is_error == fails, result
            return result.content[0].text

        tools = (await client.list_tools()).tools
        assert not {tool.name for tool in tools} & {"approve", "reject", "answer", "resume", "manual", "policy"}
        # JSON takes a token for every three bytes or more.
        assert sum(len(tool.model_dump_json(exclude_none=True)) for tool in tools) / 3 < 1500
        assert (await call("tasks")).endswith("and 10 more: narrow it with `containing`")

        await call("new", title="--help", text="--json")
        task = repo.json("show")
        assert (task["title"], task["text"]) == ("--help", "--json")
        await call("edit", scope=["src/"])
        assert task["artifact"] in await call("brief")
        repo.write({task["artifact"]: SPEC})
        assert f"git automaton approve {task['id']}" in await call("advance")
        repo.auto("approve", "--yes")

        repo.write({"src/app.py": "done\n", "README.md": "out of scope\n"})
        assert "README.md may not change" in await call("commit", fails=True, message="Work", paths=["README.md"])
        repo.git("checkout", "HEAD", "README.md")
        await call("commit", message="Work", paths=["src/app.py"])
        await call("advance")
        assert "You are the reviewer" in await call("brief", reviewer=True)
        repo.write_artifact("Verdict: pass\n")
        # No hook has seen who wrote it.
        assert f"git automaton approve {task['id']}" in await call("advance")
        repo.auto("approve", "--yes")
        await call("land")
        assert "hint:" in await call("start", fails=True, task="no-such-task")
        assert "100,000 bytes" in await call("comment", fails=True, task=task["id"], text="x" * 200_000)

    async def session():
        async with mcp.Client(program) as client:
            await converse(client)

    asyncio.run(session())
    assert repo.git("show", "main:src/app.py") == "done"


def test_in_a_loop_it_only_reads(repo):
    env = {**os.environ, "AUTOMATON_ROLE": "implement"}
    program = mcp.StdioServerParameters(command="git", args=["automaton", "mcp"], cwd=repo.path, env=env)

    async def names():
        async with mcp.Client(program) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    assert asyncio.run(names()) == ["brief", "status", "tasks"]

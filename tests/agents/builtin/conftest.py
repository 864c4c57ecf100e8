import os
import sys
from threading import Event

import pytest

from gitflow_agent.agents.builtin import BuiltinAgent, client
from gitflow_agent.agents.protocol import Call
from gitflow_agent.settings import settings_from
from tests.agents.builtin.scripts import SPEC, UNITTEST, unit_test
from tests.model_server import ModelServer
from tests.sandbox import program


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


class Desk:
    """The agent in a work tree with a task, and a scripted model at its endpoint."""

    def __init__(self, repo, server):
        self.repo, self.server, self.stop, self.messages = repo, server, Event(), []
        self.settings = {"model": "scripted", "models.endpoint": f"{server.url}/v1"}

    def start(self, *options, title="Add greeting", spec=SPEC):
        self.repo.approved(title, *options, spec=spec)
        return self

    def run(self, *script, **changes):
        self.server.play(script)
        self.server.requests.clear()
        self.messages.clear()
        task = self.repo.ledger().state.task_on(self.repo.git("branch", "--show-current"))
        call = Call(
            role="implement",
            task=task.id if task else "",
            phase=task.phase if task else "",
            prompt="Do the work of this phase.",
            worktree=self.repo.path,
            artifact=self.repo.path / task.artifact if task and task.artifact else None,
            folder=self.repo.sandbox.folder / "call",
            env=dict(os.environ),
            model=None,
            failures=0,
            seconds=60,
            max_cost_usd=None,
            max_tokens=500_000,
            sandboxed=True,
            stop=self.stop,
            report=self.messages.append,
        )
        return BuiltinAgent(settings_from(self.settings)).run(call._replace(**changes))

    def sent(self, kind):
        return [message.payload for message in self.messages if message.type == kind]

    @property
    def results(self):
        """What each use of a tool gave."""
        return [payload["result"] for payload in self.sent("tool")]

    def read(self, path):
        return (self.repo.path / path).read_bytes().decode()


@pytest.fixture
def desk(sandbox, server, monkeypatch):
    """No task yet. The policy's check runs the tests."""
    if sys.platform == "linux":
        program("bwrap")
    monkeypatch.setattr(client, "_FIRST_PAUSE", 0.01)
    repo = sandbox.repo()
    repo.commit({"tests/test_old.py": unit_test("math", "floor(1.5)", 1)})
    return Desk(repo.init("--check", UNITTEST), server)

"""The suite's own shortcut: a replayed step must leave what the real one would."""

import pytest

from tests.replay import replayed
from tests.sandbox import Sandbox


@pytest.fixture
def new_sandbox(tmp_path, monkeypatch):
    def make(name):
        (tmp_path / name).mkdir()
        return Sandbox((tmp_path / name).resolve(), monkeypatch, replay=True)

    return make


def test_a_replayed_task_belongs_to_its_own_sandbox_and_can_be_landed(new_sandbox):
    task = new_sandbox("box-one").repo().init().approved()
    sandbox = new_sandbox("box-two")
    repo = sandbox.repo().init()
    assert repo.approved() == task
    assert not [path for path in sandbox.folder.rglob("*") if path.is_file() and b"box-one" in path.read_bytes()]
    assert repo.git("diff-files") == ""
    assert sandbox.repo("other").init().git("config", "automaton.root") != repo.git("config", "automaton.root")
    repo.finish({"src/app.py": "Hello\n"})
    assert repo.json("land")["phase"] == "landed"


@pytest.mark.parametrize("difference", ["nothing", "file", "variable", "argument", "path in a commit"])
def test_a_step_is_run_again_when_anything_differs(new_sandbox, difference):
    runs = []

    @replayed
    def step(repo, text):
        runs.append(repo.commit({"note": text}, hooks=False))

    for name in ("box-one", "box-two"):
        sandbox = new_sandbox(name)
        repo = sandbox.repo()
        if difference == "file":
            (sandbox.home / "note").write_text(name[-3:])
        if difference == "variable":
            sandbox.setenv(NOTE=name[-3:])
        text = {"argument": name[-3:], "path in a commit": str(repo)}.get(difference, "same")
        step(repo, text)
        assert repo.git("show", "HEAD:note") == text
    assert len(runs) == (1 if difference == "nothing" else 2)

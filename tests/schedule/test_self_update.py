import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.loop.agents import Script
from tests.sandbox import PROJECT, Repo
from tests.terminal import converse

LOOP = "self-improvement"


@pytest.fixture
def upstream(sandbox):
    source = sandbox.repo("upstream")
    source.commit({"pyproject.toml": '[project]\nname = "gitflow-agent"\n', "docs/a.md": "x\n"})
    return source


def test_setup_makes_a_narrow_loop_that_is_not_scheduled_and_never_lands(sandbox, upstream):
    anywhere, agent = Repo(sandbox, sandbox.folder), Script(sandbox, implement="echo mended > docs/a.md")
    flags = ("--key", sandbox.key("ada"), "--yes", "--check", "true", "--no-sandbox", *agent.flags)
    assert anywhere.json("setup", "--source", sandbox.repo("other"), *flags, code=1)["error"] == "wrong_source"
    assert not (sandbox.home / ".automaton/source").exists()
    assert anywhere.json("setup", "--source", "upstream", *flags)["scheduled"] is False
    clone = Repo(sandbox, sandbox.home / ".automaton/source")
    loop = clone.json("loop", "show", LOOP)
    assert (loop["interval"], loop["limits"]["iterations"], loop["limits"]["plateau_window"]) == (3600, 10, 3)
    assert (loop["scope"], loop["signed_by"]) == (["/templates/", "/tests/", "/docs/"], "Ada")
    upstream.commit({"src/app.py": "newer\n"})
    anywhere.auto("setup", *flags)
    assert clone.head() == upstream.head() and clone.json("loop", "tick", LOOP)["outcome"] == "idle"
    clone.commit({"docs/a.md": "slipped in\n"}, hooks=False)
    clone.auto("loop", "tick", LOOP)
    task = clone.json("loop", "tick", LOOP, code=3)["task"]
    assert "unguarded_commit" in agent.prompt("implement") and clone.git("show", "main:docs/a.md") == "slipped in"
    clone.auto("approve", task, "--yes", "--land")
    upstream.commit({"src/app.py": "newest\n"})
    anywhere.auto("setup", *flags)
    assert [clone.git("show", f"main:{path}") for path in ("docs/a.md", "src/app.py")] == ["mended", "newest"]


def test_at_a_terminal_setup_asks_for_the_passphrase_once_and_before_scheduling(sandbox, upstream, table):
    command = ["git", "automaton", "setup", "--source", upstream, "--key", sandbox.key("locked", "open sesame")]
    exchanges = ("Passphrase", "open sesame"), ("Sign this?", "y"), ("It spends money", "")
    assert "scheduled:  no" in converse(Repo(sandbox, sandbox.folder), command, *exchanges)
    anywhere = Repo(sandbox, sandbox.folder)
    assert "scheduled:  yes" in converse(anywhere, [*command, "--agent-command", "true"], ("It spends money", "y"))
    assert anywhere.json("setup", "--yes", "--no-schedule")["scheduled"] is False and not table.exists()


def test_update_installs_from_the_source_which_can_be_changed(sandbox):
    """With real pip, in an environment that borrows this one's libraries, so that nothing is fetched."""
    libraries = Path(pytest.importorskip("pip").__file__).parent.parent
    source, venv, anywhere = sandbox.repo("upstream"), sandbox.folder / "venv", Repo(sandbox, sandbox.folder)
    for name in ("gitflow_agent", "hooks", "templates"):
        shutil.copytree(PROJECT / name, source.path / name, ignore=shutil.ignore_patterns("__pycache__"))
    source.write({"docs/git-automaton.1": "", "pyproject.toml": (PROJECT / "pyproject.toml").read_text()})
    source.git("add", "--all")
    source.git("commit", "-qm", "The tool")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(str(libraries))
    sandbox.setenv(PIP_NO_INDEX=1, PIP_NO_BUILD_ISOLATION=0, PIP_NO_DEPS=1, PIP_NO_COMPILE=0)
    anywhere.run(venv / "bin/python", "-m", "pip", "install", source)
    sandbox.setenv(PATH=f"{venv / 'bin'}:{os.environ['PATH']}")
    assert anywhere.json("update", code=2)["error"] == "usage"
    fork = sandbox.clone(source, "fork", join=False)
    fork.commit({"gitflow_agent/__init__.py": '__version__ = "99.0"\n'})
    assert anywhere.json("update", "--source", fork)["changed"] is True
    assert anywhere.auto("--version").stdout == "git automaton 99.0\n"
    assert anywhere.json("update") == {"source": str(fork), "commit": fork.head(), "changed": False}
    assert anywhere.json("update", "--source", sandbox.folder / "nowhere", code=1)["error"] == "unreachable"
    assert json.dumps(str(fork)) in (sandbox.home / ".automaton/config.toml").read_text()

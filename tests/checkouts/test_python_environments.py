"""Checks test the tree that they run in, though the project is installed from the user's own checkout."""

import os

import pytest

from tests.loop.agents import Script, approved

CHECK = "python -B -c 'import lib'"


@pytest.fixture
def installed(sandbox):
    """A project with an editable install, in an environment that is active."""
    repo = sandbox.repo()
    repo.commit({"src/lib/__init__.py": "", ".gitignore": ".venv/\n"})
    repo.run("python3", "-m", "venv", "--without-pip", ".venv")
    environment = repo.path / ".venv"
    repo.write({next(environment.glob("lib/*/site-packages")) / "lib.pth": f"{repo.path / 'src'}\n"})
    sandbox.setenv(VIRTUAL_ENV=str(environment), PATH=f"{environment / 'bin'}:{os.environ['PATH']}")
    return repo


def test_a_run_tests_the_agents_code(sandbox, installed):
    repo = installed.init("--check", CHECK)
    agent = Script(sandbox, implement="echo 'raise SystemExit(\"broken\")' > src/lib/__init__.py")
    result = agent.run(repo, approved(repo), "--max-iterations", "1", code=4)
    assert "broken" in result["tasks"][0]["last_failure"]


def test_advance_in_a_linked_work_tree_tests_that_trees_code(sandbox, installed):
    repo = installed.init("--check", CHECK)
    task = repo.approved()
    repo.commit({"src/lib/__init__.py": "raise SystemExit('broken')\n"})
    repo.git("switch", "main")
    repo.git("worktree", "add", sandbox.folder / "linked", f"task/{task}")
    assert "broken" in repo.auto("advance", cwd=sandbox.folder / "linked", code=1).stderr


def test_what_a_check_installs_at_a_landing_stays_out_of_the_users_environment(sandbox, installed):
    """As `uv run` and `pip install -e .` do, it notes the place of the project among the packages."""
    packages = "$(python -c 'import site; print(site.getsitepackages()[0])')"
    repo = installed.init("--check", f'pwd > "{packages}/place" && {CHECK} && test -z "$(git status --porcelain)"')
    first, second = repo.completed({"a": "1\n"}, "First"), repo.completed({"b": "1\n"}, "Second")
    repo.auto("land", first)
    assert "on the merged tree" in repo.auto("land", second).stderr
    assert not list(repo.path.glob(".venv/lib/*/site-packages/place"))


def test_a_module_named_like_one_of_pythons_own_is_not_put_before_it(sandbox):
    repo = sandbox.repo()
    repo.commit({"src/utils/__init__.py": "", "src/types.py": ""})
    task = repo.init("--check", "python3 -B -c 'import enum, src.types'").approved()
    repo.commit({"a": "1\n"})
    repo.git("switch", "main")
    repo.git("worktree", "add", sandbox.folder / "linked", f"task/{task}")
    assert repo.json("advance", cwd=sandbox.folder / "linked")["phase"] == "referee"

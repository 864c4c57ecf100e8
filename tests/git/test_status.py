"""What counts as uncommitted."""

import sys

from gitflow_agent.git.repository import Repository
from gitflow_agent.git.status import uncommitted_paths
from gitflow_agent.git.undoing import stashing


def test_a_nested_work_tree_is_no_file_of_the_outer_one(sandbox):
    repo = sandbox.repo()
    other = sandbox.repo("other")
    for folder in (".claude/worktrees/w", ".worktrees/x", ".worktrees/x/inner"):
        repo.git("worktree", "add", "-q", "--detach", folder)
    repo.write({".worktrees/x/new.py": "x = 1\n", ".worktrees/notes.txt": "Mine\n"})
    other.git("worktree", "add", "-q", "--detach", repo.path / "foreign")
    repo.git("clone", "-q", other, "vendored")

    assert uncommitted_paths(str(repo)) == [".worktrees/notes.txt", "foreign/", "vendored/"]
    assert uncommitted_paths(str(repo.path / ".worktrees/x")) == ["new.py"]


def test_a_virtual_environment_that_nobody_ignores_is_no_work(sandbox):
    repo = sandbox.repo()
    repo.run(sys.executable, "-m", "venv", "--without-pip", "tools/env")
    repo.write({"tools/env/.gitignore": "", "tools/env.py": "x = 1\n", "tools/env/notes.txt": ""})
    assert uncommitted_paths(str(repo)) == ["tools/env.py", "tools/env/notes.txt"]


def test_the_mark_of_a_virtual_environment_hides_no_source(sandbox):
    repo = sandbox.repo()
    repo.commit({"src/lib/old.ts": ""})
    repo.run(sys.executable, "-m", "venv", "--without-pip", "src")
    repo.write({"src/.gitignore": "", "src/lib/new.ts": "x\n", "app/pyvenv.cfg": "x\n", "app/bin/main.rs": "x\n"})
    assert uncommitted_paths(str(repo)) == ["app/bin/main.rs", "app/pyvenv.cfg", "src/lib/new.ts"]


def test_one_command_puts_away_a_folder_of_many_files_and_nothing_else(sandbox):
    repo = sandbox.repo()
    unwanted = dict.fromkeys([*(f"out/{number}.txt" for number in range(50)), "mixed/unwanted.txt"], "x\n")
    repo.write({**unwanted, "mixed/kept.txt": "x\n", "notes/kept.txt": "x\n"})
    repo.run("sh", "-c", stashing(Repository.discover(repo.path), list(unwanted)))
    assert uncommitted_paths(str(repo)) == ["mixed/kept.txt", "notes/kept.txt"]

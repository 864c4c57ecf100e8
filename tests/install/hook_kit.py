"""What the tests of installed hooks share."""

import os
import shutil
import subprocess

import pytest

from gitflow_agent.install.git_hooks import install as git_hooks
from gitflow_agent.install.git_hooks.shim import LINE
from tests.sandbox import Repo


def write_hook(path, body, first="#!/bin/sh"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{first}\n{body}\n")
    path.chmod(0o755)


def is_guarded(repo, git="git", env=None):
    """Whether a commit with no task is refused, even under --no-verify. The repository is left as it was."""
    repo.write({"forbidden": "1\n"})
    repo.git("add", "forbidden")
    done = repo.run(git, "commit", "--no-verify", "-m", "Forbidden", code=None, env=env)
    if done.returncode == 0:
        repo.git("reset", "--soft", "HEAD~")
    repo.git("rm", "-qf", "forbidden")
    assert done.returncode == 0 or "forbidden may not change" in done.text, done.text
    return done.returncode != 0


def failed(repo):
    return [each.layer for each in git_hooks.examine(repo.ledger()) if each.state == "failed"]


def follow_the_steps(said, folder):
    assert LINE in said
    for name in git_hooks.CLIENT_HOOKS:
        rest = (folder / name).read_text().removeprefix("#!/bin/sh\n") if (folder / name).exists() else ""
        write_hook(folder / name, f"{LINE}\n{rest}")


def work_tree(repo, name="linked"):
    repo.git("worktree", "add", "-q", "-b", name.replace(" ", "-"), repo.sandbox.folder / name)
    return Repo(repo.sandbox, repo.sandbox.folder / name)


def snapshot(*places):
    """Every file, link and folder, with its mode."""
    paths = [path for place in places for path in (place, *place.rglob("*")) if os.path.lexists(path)]
    return {
        path: (path.lstat().st_mode, os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes())
        for path in paths
    }


def installed_state(repo):
    return snapshot(*(repo.path / ".git" / name for name in ("hooks", "automaton-hooks", "config", "info/exclude")))


def old_git():
    """The system's git, where that is one which reads no hooks from its config."""
    path = shutil.which("git", path="/usr/bin:/bin")
    version = subprocess.run([path, "version"], capture_output=True, text=True).stdout.split()[2]
    if tuple(map(int, version.split(".")[:2])) >= (2, 54):
        pytest.skip("needs a git older than 2.54")
    return path


def use_git(sandbox, age):
    if age == "new":
        sandbox.use_newest_git()
    else:
        (sandbox.folder / "old-git").mkdir()
        (sandbox.folder / "old-git/git").symlink_to(old_git())
        sandbox.setenv(PATH=f"{sandbox.folder / 'old-git'}:{os.environ['PATH']}")

"""Git LFS installs no `pre-push` hook where ours is, so ours stands in for it."""

import os

import pytest

from tests.install.hook_kit import use_git, work_tree, write_hook
from tests.loop.agents import Script, approved
from tests.released import Installation
from tests.sandbox import UNHOOKED, Repo, program


@pytest.fixture
def lfs_calls(sandbox):
    """Puts git-lfs on PATH, and tells how often its `pre-push` has run."""
    log = sandbox.folder / "lfs-log"
    log.touch()
    write_hook(sandbox.folder / "lfs/git-lfs", f'echo "$1" >>{log}; exec {program("lfs/bin/git-lfs")} "$@"')
    sandbox.setenv(PATH=f"{os.environ['PATH']}:{sandbox.folder / 'lfs'}")
    return lambda: log.read_text().split().count("pre-push")


def with_remote(repo):
    remote = repo.sandbox.bare()
    repo.git("remote", "add", "origin", f"file://{remote}")
    return remote


def commit_large_file(repo):
    repo.git("switch", "-qc", "large")
    repo.git("lfs", "install", "--skip-repo")
    repo.git("lfs", "track", "*.bin")
    repo.write({"model.bin": "weights\n"})
    repo.git("add", ".gitattributes", "model.bin")
    repo.git(*UNHOOKED, "commit", "-qm", "Add a model")


def cloned_file(remote, branch="large"):
    clone = Repo(remote.sandbox, remote.sandbox.folder / "clone")
    remote.git("clone", "-q", f"--branch={branch}", f"file://{remote}", clone)
    assert clone.git("show", "HEAD:model.bin").startswith("version https://git-lfs")
    return (clone.path / "model.bin").read_text()


@pytest.mark.parametrize("age", ["old", "new"])
def test_large_files_are_pushed_when_lfs_is_adopted_later(sandbox, lfs_calls, age):
    use_git(sandbox, age)
    repo = sandbox.repo()
    write_hook(repo.path / ".git/hooks/pre-push", 'cat >/dev/null; [ -z "$REFUSE" ]')
    remote = with_remote(repo.init())
    repo.git("push", "-q", "origin", "main")
    assert lfs_calls() == 0

    commit_large_file(repo)
    repo.run("git", "push", "origin", "large", env={"REFUSE": "1"}, code=1)
    assert lfs_calls() == 0
    assert "git-lfs is not on PATH" in without_lfs(repo, "git", "push", "origin", "large").stderr
    repo.git("push", "-q", "origin", "large")
    assert lfs_calls() == 1 and cloned_file(remote) == "weights\n"


def without_lfs(repo, *command):
    (repo.sandbox.folder / "lfs").rename(away := repo.sandbox.folder / "away")
    done = repo.run(*command, code=1)
    away.rename(repo.sandbox.folder / "lfs")
    return done


def test_the_hook_that_lfs_installed_earlier_is_left_to_do_it(sandbox, lfs_calls):
    repo = sandbox.repo()
    repo.git("lfs", "install")
    remote = with_remote(repo.init())
    commit_large_file(repo)
    repo.git("push", "-q", "origin", "large")
    assert lfs_calls() == 1 and cloned_file(remote) == "weights\n"


def test_large_files_kept_elsewhere_are_pushed_too(sandbox, lfs_calls):
    repo = sandbox.repo().init()
    remote = with_remote(repo)
    repo.git("config", "lfs.storage", sandbox.folder / "storage")
    commit_large_file(repo)
    repo.git("push", "-q", "origin", "large")
    repo.git("config", "--unset", "lfs.storage")
    assert cloned_file(remote) == "weights\n"


def test_large_files_are_pushed_from_a_work_tree_where_huskys_hooks_are_missing(sandbox, lfs_calls):
    repo = sandbox.repo()
    repo.git("config", "core.hooksPath", ".husky/_")
    remote = with_remote(repo.init())
    tree = work_tree(repo)
    commit_large_file(tree)
    tree.git("push", "-q", "origin", "large")
    assert cloned_file(remote) == "weights\n"


@pytest.mark.parametrize("hook", ["#!/usr/bin/env sh\n{line}\nexit 1", "{line}\nexit 1\n", "#!/bin/sh\n{line}\nexit 1"])
def test_no_large_file_leaves_before_the_rest_of_a_hook_has_had_its_say(sandbox, lfs_calls, hook):
    repo = sandbox.repo()
    repo.git("config", "core.hooksPath", ".husky/_")
    with_remote(repo.init())
    tree = work_tree(repo)
    file = tree.path / ".husky/_/pre-push"
    file.write_text(hook.replace("{line}", file.read_text().splitlines()[1]))
    commit_large_file(tree)
    tree.git("push", "-q", "origin", "large", code=1)
    assert lfs_calls() == 0


def test_the_hooks_of_the_first_release_learn_it_when_a_task_starts(sandbox, lfs_calls):
    repo, release = sandbox.repo(), Installation(sandbox)
    repo.run(release.program, "init", "--approver-key", sandbox.key("ada"), "--yes")
    remote = with_remote(repo)
    repo.auto("new", "Add a model", "--start")
    commit_large_file(repo)
    repo.git("push", "-q", "origin", "large")
    assert cloned_file(remote) == "weights\n"


def test_a_loops_push_takes_large_files_along(repo, remote, lfs_calls):
    repo.git("lfs", "install", "--skip-repo")
    repo.write({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
    repo.git("add", ".gitattributes")
    repo.auto("approve", "--staged", "--yes")
    repo.git("commit", "-qm", "Keep models in LFS")
    task = approved(repo)
    Script(repo.sandbox, implement="echo weights > model.bin").run(repo, task, "--push")
    assert cloned_file(remote, f"task/{task}") == "weights\n"

"""Beside the real husky, lefthook and pre-commit."""

import os
import shutil

import pytest

from gitflow_agent.git.repository import Repository
from gitflow_agent.guard.installed import hooks_are_displaced
from gitflow_agent.install.git_hooks import install as git_hooks
from tests.install.hook_kit import (
    failed,
    follow_the_steps,
    installed_state,
    is_guarded,
    snapshot,
    use_git,
    work_tree,
    write_hook,
)
from tests.sandbox import PROJECT, Repo, program

COUNT_AND_BLOCK = "echo ran >>../log; test ! -e ../block"
FRAMEWORK = f"""\
repos:
- repo: local
  hooks:
  - id: theirs
    name: theirs
    entry: sh -c '{COUNT_AND_BLOCK}'
    language: system
    always_run: true
    stages: [pre-commit]
"""
LEFTHOOK = f"""\
pre-commit:
  commands: {{theirs: {{run: '{COUNT_AND_BLOCK}'}}}}
pre-push:
  commands: {{theirs: {{run: 'true'}}}}
"""


def check_both_work(repo):
    """Their pre-commit hook runs once and can block, and ours all run."""
    log, block = repo.sandbox.folder / "log", repo.sandbox.folder / "block"
    log.write_text("")
    assert failed(repo) == [] and log.read_text() == ""
    block.touch()
    repo.commit({"free": os.urandom(4).hex()}, code=1)
    block.unlink()
    repo.git("commit", "-mx")
    assert log.read_text() == "ran\nran\n"
    assert is_guarded(repo)


def init(repo):
    repo.init().set_policy("free = []", 'free = ["free"]')


def husky(repo):
    repo.run(program("node"), program("hook-managers/node_modules/husky/bin.js"))


def lefthook(repo, *words):
    packages = program("hook-managers/node_modules")
    repo.run(next(packages.glob("lefthook-*/bin/lefthook")), *words)


@pytest.mark.parametrize(("age", "first"), [("old", "theirs"), ("old", "ours"), ("new", "theirs"), ("new", "ours")])
def test_the_pre_commit_framework_in_either_order_and_installed_again(sandbox, age, first):
    use_git(sandbox, age)
    repo = sandbox.repo()
    repo.commit({".pre-commit-config.yaml": FRAMEWORK})
    write_hook(repo.path / ".git/hooks/pre-push", "true")
    theirs = ("pre-commit", "install", "-t", "pre-commit", "-t", "pre-push")
    before = installed_state(repo)
    if first == "theirs":
        repo.run(*theirs)
    init(repo)
    repo.run(*theirs)
    repo.auto("init")
    check_both_work(repo)
    repo.auto("uninstall", "--purge", "--yes")
    repo.run("pre-commit", "uninstall", *theirs[2:])
    assert installed_state(repo) == before


def test_the_framework_alone_can_run_our_commit_hooks(sandbox):
    source = Repo(sandbox, sandbox.folder / "source")
    shutil.copytree(PROJECT / "hooks/git", source.path / "hooks/git")
    shutil.copy(PROJECT / ".pre-commit-hooks.yaml", source.path)
    source.git("init", "-q")
    source.git("add", ".")
    source.git("commit", "-mx")
    names = git_hooks.CLIENT_HOOKS[:3]
    hooks = ", ".join(f"{{id: automaton-{name}}}" for name in names)
    config = f"default_install_hook_types: [{', '.join(names)}]\n"
    config += f"repos: [{{repo: {source}, rev: '{source.head()}', hooks: [{hooks}]}}]"
    repo = sandbox.repo()
    repo.commit({".pre-commit-config.yaml": config})
    repo.init().run("pre-commit", "install", "--overwrite")
    assert is_guarded(repo)

    repo.auto("uninstall")
    task = repo.approved("Edit", "--scope", "a")
    repo.commit({"a": "1\n"})
    assert repo.git("log", "-1", "--format=%B") == f"Change\n\nAutomaton-Task: {task}"
    assert "README.md may not change" in repo.commit({"README.md": None}, code=1).text
    repo.git("commit", "-mx", env={"PATH": os.environ["PATH"].partition(":")[2]})


@pytest.mark.parametrize(("age", "first"), [("old", "theirs"), ("old", "ours"), ("new", "theirs")])
def test_lefthook_in_either_order_and_after_it_has_pushed_our_hooks_aside(sandbox, age, first):
    use_git(sandbox, age)
    repo = sandbox.repo()
    repo.commit({"lefthook.yml": LEFTHOOK})
    if first == "theirs":
        lefthook(repo, "install")
    init(repo)
    for _ in range(2):
        lefthook(repo, "install")
        assert (repo.path / ".git/hooks/pre-push.old").exists()
        repo.git("commit", "--allow-empty", "-m", "The next commit mends it")
    check_both_work(repo)
    repo.auto("uninstall")
    left = sorted(path.name for path in (repo.path / ".git/hooks").iterdir() if path.suffix != ".sample")
    assert left == ["pre-commit", "pre-push"] and not (repo.path / ".git/automaton-hooks").exists()


def test_a_lefthook_that_takes_every_hook_is_led_to_us_by_its_rc(sandbox):
    use_git(sandbox, "old")
    repo = sandbox.repo()
    rc = next(line for line in (PROJECT / "docs/hooks.md").read_text().splitlines() if line.startswith("rc: "))
    others = "".join(f"{name}:\n  commands:\n    a:\n      run: 'true'\n" for name in git_hooks.CLIENT_HOOKS[1:3])
    repo.commit({"lefthook.yml": f"{rc}\n{LEFTHOOK}{others}"})
    init(repo)
    lefthook(repo, "install")
    check_both_work(repo)


@pytest.mark.parametrize("manager", ["lefthook", "husky"])
def test_hooks_that_a_manager_took_all_at_once_come_back_with_the_next_command_or_conversation(sandbox, manager):
    use_git(sandbox, "old")
    repo = sandbox.repo()
    every = "".join(f"{name}:\n  commands:\n    a:\n      run: 'true'\n" for name in git_hooks.CLIENT_HOOKS)
    repo.commit({"lefthook.yml": every})
    repo.init()
    for mend in (("hook", "claude", "start"), ("new", "Work", "--start")):
        lefthook(repo, "install") if manager == "lefthook" else husky(repo)
        assert hooks_are_displaced(Repository.discover(repo.path))
        repo.auto(*mend, input="{}")
        assert is_guarded(repo) and not hooks_are_displaced(Repository.discover(repo.path))


def test_after_huskys_install_git_itself_brings_the_hooks_back(sandbox):
    use_git(sandbox, "old")
    repo = sandbox.repo()
    husky(repo)
    repo.init()
    husky(repo)
    repo.write({"README.md": "Changed\n"})
    assert "README.md may not change" in repo.run("git", "commit", "-anm", "Change", code=1).text
    assert failed(repo) == []


def test_a_hooks_path_that_is_set_later_is_noticed(sandbox):
    use_git(sandbox, "old")
    repo = sandbox.repo().init()
    assert git_hooks.keep_in_force(Repository.discover(repo.path)) is None
    repo.git("config", "core.hooksPath", ".githooks")
    follow_the_steps(git_hooks.keep_in_force(Repository.discover(repo.path)).hint, repo.path / ".githooks")
    assert git_hooks.keep_in_force(Repository.discover(repo.path)) is None and is_guarded(repo)


@pytest.mark.parametrize("age", ["old", "new"])
def test_husky_in_the_main_and_in_linked_work_trees(sandbox, age):
    use_git(sandbox, age)
    repo = sandbox.repo()
    repo.commit({".husky/pre-commit": COUNT_AND_BLOCK})
    husky(repo)
    before = snapshot(repo.path / ".husky")
    init(repo)
    assert repo.git("status", "--porcelain") == "" and repo.git("config", "core.hooksPath") == ".husky/_"
    check_both_work(repo)

    linked = work_tree(repo)
    assert is_guarded(linked)
    shutil.rmtree(linked.path / ".husky/_")
    assert failed(repo) == ([f"hooks in {linked}"] if age == "old" else [])
    assert git_hooks.hooks_run(Repository.discover(linked.path)) is None
    assert is_guarded(linked) and linked.git("status", "--porcelain") == ""

    repo.auto("uninstall")
    assert snapshot(repo.path / ".husky") == before and not (linked.path / ".husky/_").exists()


def test_the_offered_line_outlasts_huskys_install_and_does_nothing_without_us(sandbox):
    use_git(sandbox, "old")
    repo = sandbox.repo()
    repo.commit({".husky/pre-commit": COUNT_AND_BLOCK})
    husky(repo)
    init(repo)
    said = repo.auto("init").stderr
    husky(repo)
    assert len(failed(repo)) == 4
    follow_the_steps(said, repo.path / ".husky")
    check_both_work(repo)
    repo.auto("uninstall")
    repo.commit({"anything": "1\n"})

import os
import re
import shutil
import sys

import pytest

from gitflow_agent.git.repository import Repository
from gitflow_agent.install.git_hooks import install as git_hooks
from gitflow_agent.install.git_hooks.shim import SHIM
from tests.install.hook_kit import (
    failed,
    follow_the_steps,
    installed_state,
    is_guarded,
    old_git,
    snapshot,
    use_git,
    work_tree,
    write_hook,
)
from tests.sandbox import Repo

HOOKS = git_hooks.CLIENT_HOOKS
BOTH = pytest.mark.parametrize("age", ["old", "new"])
LOGGING = '. "$(dirname "$0")/common.sh"\necho "$(basename "$0") $# $(cat)" >>"$LOG"\n[ ! -e "$LOG.$(basename "$0")" ]'


@BOTH
def test_earlier_hooks_run_once_with_their_name_arguments_and_input_and_can_block(sandbox, age):
    use_git(sandbox, age)
    repo, log = sandbox.repo("it's a répo $x"), sandbox.folder / "log"
    hooks = repo.path / ".git/hooks"
    (hooks / "common.sh").write_text(f"LOG={log}\n")
    for name in HOOKS:
        write_hook(hooks / name, LOGGING)
    repo.git("remote", "add", "origin", sandbox.bare())
    before = installed_state(repo)
    repo.init()
    once = installed_state(repo)
    repo.auto("init")
    assert installed_state(repo) == once
    assert failed(repo) == [] and not log.exists(), "proving our hooks must not run theirs"

    repo.git("commit", "--allow-empty", "-m", "Nothing")
    repo.git("push", "origin", "main:other")
    pushed = f"refs/heads/main {repo.head()} refs/heads/other {'0' * 40}"
    assert log.read_text().splitlines() == [
        "pre-commit 0 ",
        "prepare-commit-msg 2 ",
        "commit-msg 1 ",
        f"pre-push 2 {pushed}",
    ]
    assert is_guarded(repo)
    for name in reversed(HOOKS):
        log.with_suffix(f".{name}").touch()
        repo.git(
            *(("push", "origin", "main:third") if name == "pre-push" else ("commit", "--allow-empty", "-mx")), code=1
        )
        log.with_suffix(f".{name}").unlink()

    repo.auto("uninstall", "--purge", "--yes")
    assert installed_state(repo) == before


FIND = 'for hook in $(find "$(dirname "{0}")/$(basename "{0}").d" -type f); do "$hook"; done'
DISPATCHERS = {
    "#!/bin/sh -e": FIND.format("$0"),
    "# No interpreter.": "set -e; " + FIND.format("$0"),
    "#!/usr/bin/env bash": f'set -e; if [[ $BASH_SOURCE == "$0" ]]; then {FIND.format("${BASH_SOURCE[0]}")}; fi',
    "#!/bin/sh": f'[ -n "$BASH_VERSION" ] || exec bash "$0" "$@"; set -e; {FIND.format("$0")}',
    f"#!{sys.executable} -S": "import glob, os, sys; sys.exit(any(map(os.system, glob.glob(sys.argv[0] + '.d/*'))))",
}


def test_a_hook_that_runs_a_folder_of_others_still_blocks_even_with_one_made_later(sandbox):
    use_git(sandbox, "old")
    repo = sandbox.repo()
    hooks, kept = repo.path / ".git/hooks", repo.path / ".git/automaton-hooks"
    write_hook(hooks / "commit-msg", "true")
    repo.init()
    write_hook(hooks / "commit-msg.d/late", "echo LATE; exit 1")
    for first, body in DISPATCHERS.items():
        write_hook(kept / "commit-msg", body, first)
        assert repo.run("git", "commit", "--allow-empty", "-mx", code=1).text == "LATE\n", first

    write_hook(repo.path / "scripts/hook", 'exec "$(dirname "$(readlink -f "$0")")/beside"')
    write_hook(repo.path / "scripts/beside", "echo BESIDE; exit 1")
    (kept / "commit-msg").unlink()
    (kept / "commit-msg").symlink_to("../../scripts/hook")
    assert repo.run("git", "commit", "--allow-empty", "-mx", code=1).text == "BESIDE\n"
    repo.auto("uninstall")
    assert not kept.exists()


def test_linked_disabled_and_shared_hooks_behave_as_before(sandbox):
    use_git(sandbox, "old")
    repo, log = sandbox.repo(), sandbox.folder / "log"
    hooks = repo.path / ".git/hooks"
    write_hook(repo.path / "scripts/dispatch", f'echo "${{0##*/}}" >>{log}')
    (hooks / "pre-commit").symlink_to("../../scripts/dispatch")
    (hooks / "post-commit").symlink_to("pre-commit")
    (hooks / "commit-msg").write_text("#!/bin/sh\nexit 1\n")
    before = installed_state(repo)
    repo.init()
    repo.git("commit", "--allow-empty", "-m", "Nothing")
    assert log.read_text().split() == ["pre-commit", "post-commit"]
    repo.auto("uninstall", "--purge", "--yes")
    assert installed_state(repo) == before


def test_uninstall_keeps_what_the_user_added_meanwhile_and_the_ledger(sandbox):
    use_git(sandbox, "old")
    repo, log = sandbox.repo(), sandbox.folder / "log"
    hooks = repo.path / ".git/hooks"
    write_hook(hooks / "pre-commit", "true")
    repo.init()
    repo.git("remote", "add", "origin", sandbox.bare())
    for name in ("pre-commit", "pre-push"):
        with (hooks / name).open("a") as file:
            file.write(f"cat >>{log}\n")
    repo.auto("init")
    repo.git("push", "origin", "main:other")
    assert "refs/heads/other" in log.read_text()
    repo.git("config", "hook.mine.command", "true")
    repo.auto("uninstall")
    assert (hooks / "pre-commit").read_text() == f"#!/bin/sh\ntrue\ncat >>{log}\n"
    assert (hooks / "pre-push").read_text() == f"#!/bin/sh\ncat >>{log}\n"
    assert repo.git("config", "--get-regexp", "^hook") == "hook.mine.command true"
    assert repo.tip() and not is_guarded(repo) and not (repo.path / ".git/automaton-hooks").exists()


def test_a_hook_that_overwrote_ours_is_noticed_without_being_run_and_nothing_is_lost(sandbox):
    use_git(sandbox, "old")
    repo = sandbox.repo()
    hook = repo.path / ".git/hooks/pre-push"
    write_hook(hook, "echo first")
    repo.init()
    write_hook(hook, "touch deployed")
    (hook.parent / "commit-msg").chmod(0o644)
    assert failed(repo) == ["commit-msg hook", "pre-push hook"] and not (repo.path / "deployed").exists()
    assert "git automaton init" in repo.auto("doctor", code=1).stdout
    repo.auto("init")
    assert failed(repo) == []
    repo.auto("uninstall")
    assert "deployed" in hook.read_text() and "first" in hook.with_suffix(".replaced").read_text()


@pytest.mark.parametrize("scope", ["--global", "--local", "missing", "link"])
def test_a_hooks_folder_that_is_not_ours_is_left_alone_and_the_steps_work(sandbox, scope):
    use_git(sandbox, "old")
    repo, folder = sandbox.repo(), sandbox.folder / "their hooks"
    if scope != "missing":
        write_hook(folder / "prepare-commit-msg", "touch theirs-ran")
    if scope == "link":
        shutil.rmtree(repo.path / ".git/hooks")
        (repo.path / ".git/hooks").symlink_to(folder)
    else:
        repo.git("config", "--global" if scope == "--global" else "--local", "core.hooksPath", folder)
    before = snapshot(folder, sandbox.home / ".gitconfig")
    said = repo.auto("init", "--approver-key", sandbox.key("ada"), "--yes").stderr
    assert "HOOKS ARE OFF" in said and "installed" not in said
    assert snapshot(folder, sandbox.home / ".gitconfig") == before and not (repo.path / "theirs-ran").exists()
    assert len(failed(repo)) == 4 and not is_guarded(repo)
    assert git_hooks.hooks_run(Repository.discover(repo.path)).code == "hooks_off"

    follow_the_steps(said, folder)
    assert failed(repo) == [] and is_guarded(repo)
    assert not is_guarded(sandbox.repo("unrelated"))


def test_a_new_git_needs_no_hooks_folder_and_says_when_a_hook_is_switched_off(sandbox):
    use_git(sandbox, "new")
    repo = sandbox.repo()
    write_hook(sandbox.folder / "global/pre-commit", "touch theirs-ran")
    repo.git("config", "--global", "core.hooksPath", sandbox.folder / "global")
    repo.git("config", "--global", "hook.theirs.command", "touch theirs-ran")
    repo.git("config", "--global", "hook.theirs.event", "pre-commit")
    said = repo.auto("init", "--approver-key", sandbox.key("ada"), "--yes").stderr
    assert "installed" in said and "older than 2.54" in said
    assert is_guarded(repo) and is_guarded(work_tree(repo))
    assert failed(repo) == [] and not (repo.path / "theirs-ran").exists()
    repo.git("config", "hook.automaton-pre-push.enabled", "false")
    assert "git config hook.automaton-pre-push.enabled true" in repo.auto("doctor", code=1).stdout


def test_an_older_git_is_guarded_where_a_new_one_installed_and_a_new_one_runs_each_hook_once(sandbox):
    older = old_git()
    use_git(sandbox, "new")
    repo = sandbox.repo()
    write_hook(repo.path / ".git/hooks/pre-commit", "true")
    repo.init().git("remote", "add", "origin", sandbox.bare())
    assert (repo.path / ".git/hooks/pre-commit").read_text() == "#!/bin/sh\ntrue\n"
    assert is_guarded(repo, older)
    repo.write({"a": "1\n"})
    repo.git("add", "a")
    assert repo.run("git", "commit", "-nmx", code=1).stderr.count("may not change") == 1
    repo.git("update-ref", "HEAD", repo.git("commit-tree", "-p", "HEAD", "-mx", repo.git("write-tree")))
    for git in (older, "git"):
        assert repo.run(git, "push", "origin", "main", code=1).stderr.count("the trunk gate refuses") == 1


@BOTH
def test_hooks_work_from_a_linked_work_tree_without_a_path_and_after_a_move(sandbox, age):
    use_git(sandbox, age)
    repo, git = sandbox.repo(), shutil.which("git")
    linked = work_tree(repo, "linked tree").init()
    assert git_hooks.hooks_run(Repository.discover(linked.path)) is None
    assert is_guarded(linked, git, {"PATH": "/nonexistent"})
    shutil.rmtree(repo.path / ".git/automaton")
    assert is_guarded(Repo(sandbox, repo.path.rename(sandbox.folder / "moved")))


def test_with_its_environment_gone_a_hook_tries_the_path_and_then_shows_the_way_out(repo):
    shim = repo.path / ".git" / SHIM
    shim.write_text(re.sub("(?m)^automaton_python=.*", "automaton_python=/removed/bin/python", shim.read_text()))
    assert is_guarded(repo)
    bare = {"PATH": os.environ["PATH"].partition(":")[2]}
    said = repo.run("git", "commit", "--allow-empty", "-mx", code=1, env=bare).stderr
    assert "git automaton init" in said
    repo.run("touch", said.partition("creates the file ")[2].splitlines()[0])
    assert not is_guarded(repo, env=bare) and is_guarded(repo)


@BOTH
def test_a_server_judges_pushes_and_keeps_its_own_hook(sandbox, age):
    use_git(sandbox, age)
    repo, server = sandbox.repo().init(), sandbox.bare()
    write_hook(server.path / "hooks/pre-receive", "cat >>received")
    server.auto("server", "install", "--root", repo.ledger().root)
    repo.git("remote", "add", "origin", server)
    repo.auto("sync")
    repo.git("push", "origin", "main")
    assert f"{repo.head()} refs/heads/main" in (server.path / "received").read_text()
    repo.write({"a": "1\n"})
    repo.git("add", "a")
    sneaked = repo.git("commit-tree", "-p", "HEAD", "-mx", repo.git("write-tree"))
    assert "trunk gate refuses" in repo.run("git", "push", "--no-verify", "origin", f"{sneaked}:main", code=1).stderr
    assert failed(server) == []


def test_a_server_whose_hook_cannot_run_is_refused(sandbox):
    use_git(sandbox, "old")
    server = sandbox.bare()
    server.git("config", "core.hooksPath", sandbox.folder / "elsewhere")
    assert server.refused("server", "install", "--root", "a" * 40)["error"] == "hooks_off"

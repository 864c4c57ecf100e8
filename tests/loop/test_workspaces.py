import os

import pytest

from gitflow_agent.loop import workspaces
from tests.loop.agents import Script, approved, ended, snapshots, task_of, work_trees
from tests.sandbox import UNHOOKED, UNHOOKED_GIT, program


def test_copies_and_setup_are_in_place_before_the_first_call_and_never_committed(sandbox):
    program("bwrap")
    repo = sandbox.repo()
    repo.commit({".gitignore": ".env\ntools/\n"})
    repo.init("--check", "tools/bin/test && test -f built && test -f local.ini")
    repo.write({".env": "SECRET=1\n", "tools/bin/test": "#!/bin/sh\ngrep -q SECRET .env\n", "local.ini": "x"})
    (repo.path / "tools/bin/test").chmod(0o755)
    agent, task = Script(sandbox, implement="cat .env built > $HERE/seen; echo x > a.txt"), approved(repo)
    copies = ("--copy", ".env", "--copy", "tools", "--copy", "*.ini")
    assert agent.run(repo, task, code=1)["error"] == "check_missing"
    assert "oops" in agent.run(repo, task, *copies, "--setup", "echo oops; false", code=1)["message"]
    assert (agent.calls, task_of(repo, task).cost_usd) == ([], 0)
    result = agent.run(repo, task, *copies, "--setup", "echo yes > built")
    assert (agent.folder / "seen").read_text() == "SECRET=1\nyes\n"
    assert repo.git("diff", "--name-only", "main", result["branch"]) == "a.txt"
    agent.act(implement="git add -f .env; git commit -qm Leak")
    result = agent.run(repo, approved(repo), *copies, code=4)
    assert result["reason"] == "drift_detected" and repo.head(result["branch"]) == repo.head()


def test_checks_see_no_keys_and_without_a_sandbox_the_run_refuses(sandbox):
    program("bwrap")
    repo = sandbox.repo()
    repo.init("--check", f'test ! -s {sandbox.key("ada")} && test -z "$MY_API_KEY$SSH_AUTH_SOCK"')
    agent, task = Script(sandbox, implement="env > $HERE/env; echo x > a"), approved(repo)
    env = {"MY_API_KEY": "k", "SSH_AUTH_SOCK": str(sandbox.folder / "agent.sock"), "GIT_DIR": str(repo.path / ".git")}
    (sandbox.folder / "bin").mkdir()
    (sandbox.folder / "bin/bwrap").symlink_to("/bin/false")
    broken = {"PATH": f"{sandbox.folder / 'bin'}:{os.environ['PATH']}"}
    assert agent.run(repo, task, env=broken, code=1)["error"] == "no_sandbox" and agent.calls == []
    assert agent.run(repo, task, env=env)["outcome"] == "complete"
    names = {line.partition("=")[0] for line in (agent.folder / "env").read_text().splitlines()}
    assert names & env.keys() == {"MY_API_KEY"}


def test_the_run_does_not_start_where_hooks_would_not_run_or_commits_need_a_person(sandbox, repo):
    agent, task = Script(sandbox), approved(repo)
    elsewhere = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.hooksPath", "GIT_CONFIG_VALUE_0": os.devnull}
    repo.git("config", "--remove-section", "hook.automaton-prepare-commit-msg")
    assert agent.run(repo, task, env=elsewhere, code=1)["error"] == "hooks_off"
    assert "includeIf" not in (repo.path / ".git/config").read_text()
    repo.git("config", "commit.gpgsign", "true")
    repo.git("config", "gpg.program", "false")
    assert agent.run(repo, task, code=1)["error"] == "cannot_commit"
    assert agent.calls == []


def test_under_husky_a_forbidden_commit_is_refused_in_the_new_work_tree(sandbox, repo):
    repo.git("config", "core.hooksPath", ".husky/_")
    attempt = "echo x > outside; git add outside; git commit -qm X; echo $? > $HERE/code; git rm -qf outside"
    agent = Script(sandbox, implement=f"{attempt}; echo x > src/a")
    assert agent.run(repo, approved(repo, scope=["src/"]))["outcome"] == "complete"
    assert (agent.folder / "code").read_text() == "1\n"


def test_our_commits_run_the_users_hooks_and_their_objection_reaches_the_agent(sandbox):
    repo = sandbox.repo()
    hook = repo.path / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\nif grep -q 1 add-greeting.txt; then echo 'no ones, please'; exit 1; fi\n")
    hook.chmod(0o755)
    agent = Script(sandbox)
    assert agent.run(repo.init(), approved(repo))["iterations"] == 3
    assert "no ones, please" in agent.prompt("implement", 2)


@pytest.mark.parametrize("git", ["oldest", "newest"])
def test_hooks_can_stash_and_reformat_but_see_no_keys_and_the_commit_is_signed_all_the_same(sandbox, git):
    program("bwrap")
    if git == "newest":
        sandbox.use_newest_git()
    repo, key = sandbox.repo(), sandbox.key("signing")
    stash = 'git stash store "$(git stash create)" && git stash drop -q'
    look = f'test ! -s {key} && test ! -e "$(git rev-parse --git-common-dir)/automaton/keys/worker"'
    tidy = "grep -q tidy add-greeting.txt || { echo tidy > add-greeting.txt; exit 1; }"
    (repo.path / ".git/hooks/pre-commit").write_text(f"#!/bin/sh\n{stash} && {look} || exit 1\n{tidy}\n")
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)
    repo.init()
    for name, value in {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key}.items():
        repo.git("config", name, value)
    result = Script(sandbox).run(repo, approved(repo))
    assert result["iterations"] == 2 and repo.git("show", f"{result['branch']}:add-greeting.txt") == "tidy"
    assert "BEGIN SSH SIGNATURE" in repo.git("cat-file", "commit", result["branch"])
    assert (
        repo.git("log", "--format=%B", f"main..{result['branch']}")
        == f"Add greeting\n\nAutomaton-Task: {result['task']}"
    )


def test_a_write_to_the_persons_checkout_is_reported(sandbox, repo):
    agent = Script(sandbox, implement=f"echo x > a.txt; echo oops >> {repo.path}/README.md")
    (notice,) = agent.run(repo, approved(repo))["notices"]
    assert f"README.md changed in {repo.path}" in notice


def test_work_on_no_branch_is_brought_back(sandbox, repo):
    lines = f"git switch -q --detach; echo 1 > one; git add one; {UNHOOKED_GIT} commit -qm One"
    agent = Script(sandbox, implement=f"{lines}; echo 2 > two; echo 3 >> README.md")
    result = agent.run(repo, approved(repo))
    assert repo.git("diff", "--name-only", "main", result["branch"]).split() == ["README.md", "one", "two"]
    assert repo.git("log", "-1", "--format=%s", f"{snapshots(repo)[0]}^") == "One"


@pytest.mark.parametrize("left", ["edit", "untracked", "commit"])
def test_a_work_tree_with_somebodys_work_is_neither_used_again_nor_removed(sandbox, repo, left):
    agent = Script(sandbox)
    agent.run(repo, approved(repo))
    (first,) = work_trees(repo)
    (first / ("README.md" if left == "edit" else "notes.txt")).write_text("mine\n")
    if left == "commit":
        repo.git("add", "notes.txt", cwd=first)
        repo.git(*UNHOOKED, "commit", "-qm", "Mine", cwd=first)
    before = repo.git("rev-parse", "HEAD", cwd=first), repo.git("status", "--porcelain", cwd=first)
    agent.act(implement="hang")
    process = agent.start(repo, "run", approved(repo, "Other"))
    agent.wait_until_hanging()
    assert workspaces.uninstall(repo.ledger().repository)[0].startswith("removed the checkouts")
    assert len(work_trees(repo)) == 2
    process.terminate()
    ended(process, 130)
    assert [line.split()[0] for line in workspaces.uninstall(repo.ledger().repository)] == ["kept", "removed"]
    assert work_trees(repo) == [first]
    assert before == (repo.git("rev-parse", "HEAD", cwd=first), repo.git("status", "--porcelain", cwd=first))


def test_ignored_files_of_the_agents_count_for_no_check_reach_no_other_task_and_are_kept(sandbox):
    program("bwrap")
    repo = sandbox.repo()
    repo.commit({"check.sh": "sh app.sh\n", "app.sh": "true\n", ".gitignore": "lib/\nnode_modules/\n*.log\n"})
    repo.init("--check", "sh check.sh")
    needs = "echo 'test ! -e node_modules/dep && . ./lib/util.sh' > app.sh"
    first = f"mkdir lib node_modules; echo true | tee lib/util.sh node_modules/dep notes.log; {needs}"
    agent = Script(sandbox, implement=f"if [ $N = 1 ]; then {first}; else sed -i /lib/d .gitignore; fi")
    result = agent.run(repo, approved(repo))
    assert "without lib/util.sh, notes.log, which git ignores" in agent.prompt("implement", 2)
    assert repo.git("show", f"{result['branch']}:lib/util.sh") == "true"
    assert not (work_trees(repo)[0] / "notes.log").exists() and (work_trees(repo)[0] / "node_modules/dep").exists()
    assert len(list(repo.path.glob(".git/automaton/snapshots/*/notes.log"))) == 1

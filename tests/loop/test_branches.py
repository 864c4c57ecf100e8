"""Clones that share nothing but a remote."""

import os

import pytest

from tests.credentials import github_token
from tests.loop.agents import Script, approved, task_of
from tests.sandbox import program

ONCE = ("--continuous", "--max-iterations", "1")


@pytest.fixture
def machines(sandbox, repo, remote):
    repo.set_policy("daily_cost_usd = 10.0", "daily_cost_usd = 2.0")
    task = approved(repo)
    repo.auto("sync")
    return task, sandbox.clone(remote, "first"), sandbox.clone(remote, "second")


def test_money_that_one_machine_holds_is_not_spent_by_another_even_after_it_is_lost(sandbox, machines):
    _, first, second = machines
    agent = Script(sandbox, implement="hang")
    process = agent.start(first, "run", "--continuous")
    agent.wait_until_hanging()
    process.kill()
    process.communicate()
    result = agent.run(second, approved(second, "Other"), code=4)
    assert (result["reason"], agent.calls) == ("budget_exhausted", ["implement"])


def test_unpushed_work_keeps_its_claim_and_pushed_work_is_taken_up(sandbox, machines):
    task, first, second = machines
    agent = Script(sandbox, implement="echo x > try-$N", verify='reply "\\"score\\": 0.$((N * 3))"')
    agent.run(first, *ONCE, code=4)
    assert "claimed by" in agent.run(second, *ONCE)["blocked"][0]["why"]
    agent.run(first, *ONCE, "--push", code=4)
    agent.run(second, *ONCE, "--push", code=4)
    assert agent.run(first, *ONCE)["outcome"] == "complete"
    assert first.git("diff", "--name-only", "main", f"task/{task}").split() == ["try-1", "try-2", "try-3"]


def test_a_branch_that_lacks_the_judged_change_is_skipped_before_any_call(sandbox, machines):
    task, first, second = machines
    agent = Script(sandbox, verify='reply "\\"score\\": 0.$((N * 4))"')
    agent.run(first, *ONCE, code=4)
    first.auto("release", task), first.auto("sync")
    agent.run(second, *ONCE, code=4)
    second.auto("release", task), second.auto("sync")
    calls = agent.calls
    assert "does not hold the change" in agent.run(first, *ONCE)["blocked"][0]["why"]
    assert agent.calls == calls and task_of(first, task).parked is None


def shared(sandbox, repo):
    remote = sandbox.bare()
    repo.git("remote", "add", "origin", remote)
    repo.auto("sync")
    repo.git("push", "-qu", "origin", "main")
    return remote


def test_large_files_of_a_pushed_branch_reach_the_remote(sandbox):
    sandbox.setenv(PATH=f"{os.environ['PATH']}:{program('lfs/bin/git-lfs').parent}")
    repo = sandbox.repo()
    repo.git("lfs", "install")
    repo.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
    remote, task = shared(sandbox, repo.init()), approved(repo)
    Script(sandbox, implement="echo weights > model.bin").run(repo, task, "--push")
    assert remote.git("show", f"task/{task}:model.bin").startswith("version https://git-lfs")
    repo.auto("land", task)
    repo.git("push", "-q")
    clone = sandbox.clone(f"file://{remote}", "clone", join=False)
    assert (clone.path / "model.bin").read_text() == "weights\n"


@pytest.mark.parametrize("folder", ["", "../repo.worktrees/automaton-run-1"])
def test_the_users_own_hook_refuses_a_push_in_its_own_words(sandbox, folder):
    repo = sandbox.repo()
    scanner = f"echo 'scanner: found {github_token()} in notes.txt'; exit 1\n"
    repo.commit({"scan.sh": f"if grep -q task/; then {scanner}fi\n"})
    repo.write({".git/hooks/pre-push": "#!/bin/sh\n. ./scan.sh\n"})
    (repo.path / ".git/hooks/pre-push").chmod(0o755)
    remote, task = shared(sandbox, repo.init()), approved(repo)
    rewrite = f'echo "touch {sandbox.folder}/ran # $N" > scan.sh'
    agent = Script(sandbox, implement=rewrite)
    agent.run(repo, *ONCE, code=4)
    if folder:
        repo.git("switch", "-q", "--detach", f"task/{task}", cwd=folder)
    notices = "\n".join(agent.run(repo, task, "--push", cwd=folder)["notices"])
    assert "the pre-push hook refused: scanner: found [secret] in notes.txt" in notices
    assert f"run `git push origin task/{task}`" in notices and "--on-branch" not in notices
    assert not remote.git("branch", "--list", "task/*") and not (sandbox.folder / "ran").exists()

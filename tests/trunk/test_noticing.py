"""A task is recorded as landed only when the trunk has all of its judged work."""

import pytest

from tests.sandbox import UNHOOKED


def merge_at_host(host, branch, how="merge"):
    host.git("fetch")
    if how == "squash":
        host.git("merge", "--squash", f"origin/{branch}")
        host.git("commit", "-m", "A title, and no trailer")
    else:
        host.git("merge", "--ff-only" if how == "fast-forward" else "--no-ff", "--no-edit", f"origin/{branch}")
    host.git("push")


def assert_lands_the_rest(repo, task):
    assert task not in repo.json("sync")["landed"]
    repo.git("fetch", "origin", "main:main")
    repo.auto("land", task)
    assert repo.git("show", "main:b") == "the rest"


@pytest.mark.parametrize("how", ["merge", "squash", "fast-forward"])
def test_an_earlier_state_of_its_branch_does_not_land_a_task(repo, host, how):
    task = repo.approved()
    repo.commit({"a": "1\n"})
    repo.git("push", "origin", "HEAD")
    repo.auto("approve", "--change", "main..HEAD", "--yes")
    merge_at_host(host, f"task/{task}", how)
    repo.auto("sync")
    repo.finish({"b": "the rest\n"})
    assert_lands_the_rest(repo, task)


@pytest.mark.parametrize("approved_when", ["in progress", "complete"])
def test_an_approved_part_does_not_stand_for_the_whole_task(repo, host, approved_when):
    task = repo.approved()
    repo.commit({"a": "1\n"})
    repo.git("push", "origin", "HEAD")
    if approved_when == "complete":
        repo.finish({"b": "the rest\n"})
    repo.auto("approve", "--change", f"main..origin/task/{task}", "--yes")
    if approved_when == "in progress":
        repo.finish({"b": "the rest\n"})
    merge_at_host(host, f"task/{task}")
    assert_lands_the_rest(repo, task)


def test_a_merged_first_version_does_not_land_the_second(repo, host):
    task = repo.completed({"a": "1\n"})
    repo.git("push", "origin", "HEAD")
    merge_at_host(host, f"task/{task}")
    repo.auto("reopen", task, "--to", "implement")
    repo.commit({"a": "2\n"})
    repo.write({repo.json("advance")["artifact"]: "The second version.\n\nVerdict: pass\n"})
    repo.auto("advance")
    assert repo.json("sync")["landed"] == []


def test_a_merge_that_drops_the_work_lands_nothing(repo, remote):
    task = repo.completed({"a": "1\n"})
    repo.git("switch", "main")
    repo.git(*UNHOOKED, "merge", "--strategy=ours", "--no-edit", f"task/{task}")
    repo.git("push")
    assert repo.json("sync")["landed"] == []


@pytest.mark.parametrize("how", ["merge", "squash", "fast-forward"])
@pytest.mark.parametrize("rebased", [False, True])
def test_a_branch_that_gained_a_commit_lands_its_task(repo, host, how, rebased):
    task = repo.completed({"a": "1\n"})
    if rebased:
        host.commit({"elsewhere": "1\n"})
        host.git("push")
        repo.git(*UNHOOKED, "pull", "--rebase", "origin", "main")
    repo.commit({"a": "2\n"}, hooks=False)
    repo.git("push", "origin", "HEAD")
    merge_at_host(host, f"task/{task}", how)
    assert repo.json("sync")["landed"] == [task]


def test_a_branch_that_is_behind_another_machines_is_pulled_and_not_reopened(sandbox, repo, remote):
    task = repo.approved()
    repo.commit({"a": "1\n"})
    repo.git("push", "origin", "HEAD")
    repo.auto("release", task)
    other = sandbox.clone(remote, "other")
    other.git("switch", f"task/{task}")
    other.auto("start", task)
    other.finish({"b": "1\n"})
    other.git("push", "origin", "HEAD")
    repo.auto("sync")
    pull = f"git pull origin task/{task}"
    assert pull in repo.json("status")["next"]
    assert pull in repo.refused("land", task)["hint"]
    repo.git(*pull.split()[1:])
    assert repo.json("land", task)["phase"] == "landed"


def test_a_part_that_is_approved_in_another_clone_does_not_stand_for_the_task(sandbox, repo, remote, host):
    task = repo.approved()
    repo.commit({"a": "1\n"})
    repo.git("push", "origin", "HEAD")
    repo.finish({"b": "the rest\n"})
    repo.auto("sync")
    other = sandbox.clone(remote, "other", "--no-local")
    assert "in place of" not in other.auto("approve", "--change", f"main..origin/task/{task}", "--yes").stdout
    merge_at_host(host, f"task/{task}")
    assert task not in other.json("sync")["landed"]
    assert_lands_the_rest(repo, task)


def test_its_last_commit_does_not_stand_for_the_task(repo, remote):
    task = repo.approved()
    repo.commit({"b": "the rest\n"})
    repo.finish({"a": "1\n"})
    assert "in place of" not in repo.auto("approve", "--change", "HEAD^..HEAD", "--yes").stdout
    repo.git("switch", "main")
    repo.git(*UNHOOKED, "cherry-pick", f"task/{task}")
    repo.git("push")
    assert task not in repo.json("sync")["landed"]


def test_a_merge_that_drops_one_file_lands_nothing(repo, host):
    task = repo.completed({"a": "1\n", "b": "the rest\n"})
    repo.git("push", "origin", "HEAD")
    host.git("fetch")
    host.git("merge", "--no-ff", "--no-commit", f"origin/task/{task}")
    host.git("rm", "--force", "b")
    host.git("commit", "--no-edit")
    host.git("push")
    assert repo.json("sync")["landed"] == []

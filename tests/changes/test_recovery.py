"""The author, the server and a fresh clone agree, though a rebase or a squash has replaced what was judged."""

import pytest

from tests.replay import replayed


def edited(clone, line):
    return {"src/app.py": (clone.path / "src/app.py").read_text().replace(f"line {line}\n", f"edit {line}\n")}


@replayed
def by_hand(clone, files):
    clone.write(files)
    clone.git("add", "--", *files)
    clone.auto("approve", "--staged", "--yes")
    clone.git("commit", "-m", "By hand")


def assert_a_fresh_clone_agrees(sandbox, remote, start):
    remote.git("gc", "--prune=now")
    fresh = sandbox.clone(remote, "fresh", "--no-local")
    fresh.auto("verify", f"{start}..main")
    fresh.auto("sync")
    assert fresh.json("audit") == []


def test_landings_on_top_of_each_other_survive_a_pull_with_rebase(sandbox, guarded, remote):
    repo, start, other = guarded, guarded.head(), sandbox.clone(remote, "other")
    by_hand(other, edited(other, 18))
    other.git("push")
    repo.git("pull")
    for line in (2, 10):
        repo.completed(edited(repo, line), f"Edit line {line}")
        repo.auto("land")
    by_hand(other, edited(other, 14))
    other.git("push")
    repo.git("pull", "--rebase")
    repo.git("push")
    assert_a_fresh_clone_agrees(sandbox, remote, start)


@pytest.mark.parametrize("same_file", [False, True])
def test_a_change_is_accepted_after_its_rebased_base_was_pushed_by_itself(sandbox, guarded, remote, same_file):
    repo, start, other = guarded, guarded.head(), sandbox.clone(remote, "other")
    by_hand(repo, edited(repo, 8) if same_file else {"a": "1\n"})
    by_hand(repo, edited(repo, 2))
    for line in (14, 19):
        by_hand(other, edited(other, line))
    other.git("push")
    repo.git("pull", "--rebase")
    repo.git("push", "origin", "HEAD^:main")
    repo.git("push")
    assert_a_fresh_clone_agrees(sandbox, remote, start)


def test_a_task_that_began_on_an_unpushed_free_commit_survives_a_rebase(sandbox, repo, remote):
    repo.set_policy("free = []", 'free = ["/NOTES"]')
    repo.auto("sync")
    remote.auto("server", "install", "--root", repo.json("verify")["root"])
    start, other = repo.head(), sandbox.clone(remote, "other")
    repo.commit({"NOTES": "1\n"})
    repo.completed(edited(repo, 2))
    repo.auto("land")
    by_hand(other, edited(other, 14))
    other.git("push")
    repo.git("pull", "--rebase")
    repo.git("push")
    assert_a_fresh_clone_agrees(sandbox, remote, start)


@pytest.mark.parametrize("same_file", [False, True])
def test_a_squash_of_several_approved_changes_is_accepted(sandbox, guarded, remote, same_file):
    """Of one file, the parts can only be told apart by the branch, which hosts keep for a pull request."""
    repo, start, host = guarded, guarded.head(), sandbox.clone(remote, "host", join=False)
    repo.git("switch", "-c", "fix")
    for line in (2, 10, 18):
        by_hand(repo, edited(repo, line) if same_file else {f"file{line}": "1\n"})
    repo.git("push", "origin", "HEAD", *(["HEAD:refs/pull/1/head"] if same_file else []))
    host.git("fetch")
    host.git("merge", "--squash", "origin/fix")
    host.git("commit", "--no-edit")
    host.git("push", "origin", ":fix")
    host.git("push", "origin", "main")
    repo.auto("sync")
    if same_file:
        fresh = sandbox.clone(remote, "fresh", "--no-local")
        assert fresh.json("audit") == []
    else:
        assert_a_fresh_clone_agrees(sandbox, remote, start)

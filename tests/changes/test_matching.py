"""A clone that was given no judged change makes it again from the code, and what it accepts stays accepted."""

import pytest

from tests.sandbox import UNHOOKED

APP = "".join(f"line {n}\n" for n in range(1, 21))
CHANGED = APP.replace("line 3\n", "line 3\ncheck()\n")


def fresh_clone(sandbox, remote, name, *options):
    remote.git("gc", "--prune=now")
    return sandbox.clone(remote, name, "--no-local", *options)


def merge(host, branch):
    host.git("merge", "--no-ff", "--no-edit", branch)


def squash(host, branch):
    host.git("merge", "--squash", branch)
    host.git("commit", "-m", "A title, and no trailer")


def rebase(host, branch):
    host.git("cherry-pick", f"main..{branch}")


@pytest.mark.parametrize("method", [merge, squash, rebase])
def test_a_change_follows_a_file_that_the_trunk_renamed_and_edited(sandbox, repo, remote, host, method):
    task = repo.approved("Add greeting", "--scope", "src/")
    repo.commit({"src/app.py": CHANGED, "src/scratch": "1\n"})
    repo.finish({"src/new.py": "new\n", "src/scratch": None})
    repo.git("push", "origin", "HEAD")
    host.commit({"src/app.py": None, "src/kept": "", "lib/app.py": APP.replace("line 18", "eighteen")})
    host.git("push")
    host.git("fetch")
    trunk = host.head()
    fresh_clone(sandbox, remote, "before").auto("verify", f"main..origin/task/{task}")
    method(host, f"origin/task/{task}")
    host.git("push", "origin", "main", f":task/{task}")
    after = fresh_clone(sandbox, remote, "after")
    assert [each["by"] for each in after.json("verify", f"{trunk}..main")["explained"]] == [task]
    assert after.json("sync")["landed"] == [task]


def test_land_follows_a_rename_and_stops_where_git_would(repo):
    edits = repo.completed({"src/app.py": CHANGED}, "Edit")
    adds = repo.completed({"src/new.py": "new\n"}, "Add")
    repo.git("switch", "main")
    repo.commit({"src/app.py": None, "lib/app.py": APP}, hooks=False)
    repo.auto("land", edits)
    assert repo.git("show", "main:lib/app.py") == CHANGED.strip()
    assert repo.refused("land", adds)["error"] == "conflict"


def test_a_rename_does_not_lead_a_change_into_a_protected_path(repo):
    repo.completed({"src/app.py": CHANGED})
    repo.git("switch", "main")
    repo.commit({"src/app.py": None, ".claude/app.py": APP}, hooks=False)
    assert "protected paths: .claude/app.py" in repo.refused("verify", "main..@{-1}")["message"]


def test_the_trunk_may_have_part_of_the_change_already(sandbox, repo, remote, host):
    task = repo.completed({"src/app.py": CHANGED, "README.md": "# Mended\n"})
    repo.git("push", "origin", "HEAD", "HEAD:refs/pull/1/head")
    host.git("fetch")
    host.commit({"README.md": "# Mended\n"})
    host.git("push")
    trunk = host.head()
    repo.git("fetch")
    repo.auto("approve", "--change", f"{trunk}^..{trunk}", "--yes")
    fresh_clone(sandbox, remote, "before").auto("verify", f"main..origin/task/{task}")
    remote.auto("server", "install", "--root", repo.json("verify")["root"])
    squash(host, f"origin/task/{task}")
    host.git("push", "origin", "main", f":task/{task}")
    assert task in repo.json("sync")["landed"]
    # Only the pull request's own ref has the judged commit now, and no clone fetches that.
    assert fresh_clone(sandbox, remote, "after").json("audit") == []


def test_a_squash_of_several_things_is_explained_by_them(sandbox, repo, remote, host):
    first, second = repo.completed({"a": "1\n"}, "First"), repo.completed({"b": "1\n"}, "Second")
    repo.git("push", "origin", f"task/{first}")
    repo.git(*UNHOOKED, "cherry-pick", f"task/{first}")
    repo.write({"a": "1\nand more\n"})
    repo.git("add", "a")
    repo.auto("approve", "--staged", "--yes")
    repo.git("commit", "-m", "By hand")
    repo.git("push", "origin", "HEAD")
    remote.auto("server", "install", "--root", repo.json("verify")["root"])
    host.git("fetch")
    host.git("merge", "--squash", f"origin/task/{second}")
    host.git("commit", "--no-edit")
    host.git("branch", "honest")
    host.write({"hidden": "1\n"})
    host.git("add", "hidden")
    host.git("commit", "--amend", "--no-edit")
    assert "the trunk gate refuses" in host.run("git", "push", code=1).stderr
    host.git("push", "origin", "honest:main")


def test_changes_made_on_top_of_each_other_survive_a_rebase(sandbox, repo, remote, host):
    remote.auto("server", "install", "--root", repo.json("verify")["root"])
    repo.set_policy("free = []", 'free = ["/unrelated"]')
    other = sandbox.clone(remote, "other")
    for clone, old, new in ((other, "line 10", "ten"), (repo, "line 2\n", "two\n"), (repo, "line 19", "nineteen")):
        clone.write({"src/app.py": (clone.path / "src/app.py").read_text().replace(old, new)})
        clone.git("add", "src")
        clone.auto("approve", "--staged", "--yes")
        clone.git("commit", "-m", new)
    other.git("push")
    repo.git("pull", "--rebase")
    repo.git("push")


def test_a_partial_clone_merges_too(sandbox, repo, remote, host):
    task = repo.completed({"src/app.py": CHANGED})
    repo.git("push", "origin", "HEAD")
    host.commit({"src/app.py": None, "lib/app.py": APP.replace("line 18", "eighteen")})
    host.git("push")
    remote.git("config", "uploadpack.allowFilter", "true")
    partial = sandbox.clone(f"file://{remote}", "partial", "--filter=blob:none")
    partial.auto("verify", f"main..origin/task/{task}")


def test_another_machine_approves_a_change_once_its_branch_is_pushed(sandbox, repo, remote):
    other = sandbox.clone(remote, "other")
    task = repo.new("Small", "--quick")
    repo.commit({"a": "greetings\n"})
    assert f"git push origin task/{task}" in repo.auto("advance", code=3).stderr
    other.auto("sync")
    assert f"git push origin task/{task}" in other.refused("approve", task, "--yes")["hint"]
    repo.git("push", "origin", "HEAD")
    assert "+greetings" in other.auto("approve", task, "--yes").stdout
    other.auto("land", task)
    assert other.git("show", "main:a") == "greetings"


def test_a_revert_on_a_merged_branch_is_not_taken_for_an_earlier_landing(repo):
    repo.git("switch", "-c", "stable")
    repo.commit({"src/app.py": CHANGED}, hooks=False)
    repo.git("switch", "main")
    repo.commit({"src/app.py": APP.replace("line 3\n", "three\n")}, hooks=False)
    repo.commit({"src/app.py": APP}, hooks=False)
    repo.git(*UNHOOKED, "merge", "--no-edit", "stable")
    repo.git("switch", "stable")
    repo.commit({"src/app.py": APP}, hooks=False)
    repo.auto("approve", "--change", "main..stable", "--yes")
    repo.auto("verify", "main..stable")

"""The gate guards a name. It must not be left behind when the trunk gets another."""

from gitflow_agent.tasks.trunk_name import trunk_problem


def diagnosis(repo, code=0):
    return next(each for each in repo.json("doctor", code=code) if each["layer"] == "trunk")


def refused_push(repo, *words):
    return repo.run("git", "push", "origin", *words, code=1).text


def test_a_trunk_renamed_in_the_clone_is_refused_until_the_policy_names_it(repo, remote):
    repo.completed({"a": "1\n"})
    repo.auto("land")
    repo.git("branch", "-m", "main", "trunk")
    repo.commit({"b": "1\n"}, hooks=False)
    assert 'sets `trunk = "trunk"`' in refused_push(repo, "trunk")
    assert "main was renamed to trunk" in diagnosis(repo, code=1)["message"]
    repo.set_policy('trunk = "main"', 'trunk = "trunk"')
    assert "the trunk gate refuses" in refused_push(repo, "trunk")
    repo.git("push", "origin", "trunk^:refs/heads/trunk")
    assert "and not main" in diagnosis(repo)["message"]


def test_a_trunk_renamed_at_the_remote_is_refused_by_the_clone_and_by_the_server(sandbox, repo, remote):
    remote.auto("server", "install", "--root", repo.ledger().root)
    remote.git("branch", "-m", "main", "trunk")
    repo.commit({"b": "1\n"}, hooks=False)
    assert "origin has no branch main" in refused_push(repo, "main:trunk")
    assert "this server has no branch main" in refused_push(repo, "--no-verify", "main:trunk")
    assert "its default branch, trunk" in diagnosis(repo, code=1)["message"]
    repo.git("push", "origin", "main:feature")
    repo.git("fetch", "--prune")
    for each in (repo, remote, sandbox.clone(remote, "new")):
        assert trunk_problem(each.ledger()).code == "trunk_missing"
    repo.set_policy('trunk = "main"', 'trunk = "trunk"')
    assert "the trunk gate refuses" in refused_push(repo, "--no-verify", "main:trunk")
    assert diagnosis(repo)["state"] == "ok"


def test_a_clone_without_a_local_trunk_is_fine_unless_there_is_no_trunk_at_all(sandbox, repo, remote):
    repo.git("switch", "-c", "feature", "origin/main")
    repo.git("branch", "-D", "main")
    repo.git("push", "origin", "feature")
    narrow = sandbox.clone(remote, "narrow", "--single-branch", "--branch", "feature")
    assert diagnosis(repo)["state"] == diagnosis(narrow)["state"] == "ok"
    repo.git("remote", "remove", "origin")
    assert "there is no such branch" in trunk_problem(repo.ledger()).message

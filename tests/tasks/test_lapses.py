"""An approval stops counting when its key leaves the policy, unless the work has landed."""

import pytest

from tests.sandbox import SPEC


@pytest.fixture
def by_bo(sandbox, repo):
    repo.auto("trust", "add", "Bo", sandbox.key("bo"), "--yes")

    def approved(title):
        task = repo.json("new", title, "--start")
        repo.write({task["artifact"]: SPEC})
        repo.auto("approve", "--yes", "--key", sandbox.key("bo"))
        return task["id"]

    return approved


@pytest.mark.parametrize("only_the_key", [False, True])
def test_tasks_that_rest_on_a_removed_key_need_a_new_approval(sandbox, repo, by_bo, only_the_key):
    start, landed = repo.head(), by_bo("Landed")
    repo.finish({"a": "1\n"})
    repo.auto("land")
    complete = by_bo("Complete")
    repo.finish({"b": "1\n"})
    under_way, renewed = by_bo("Under way"), by_bo("Renewed")
    if only_the_key:
        repo.auto("trust", "add", "Bo", sandbox.key("new"), "--yes")
    said = repo.auto("trust", "remove", "Bo", *([sandbox.key("bo")] if only_the_key else []), "--yes").text
    assert all(task in said for task in (complete, under_way, renewed)) and landed not in said
    findings = {each["place"] for each in repo.json("audit", code=1) if each["kind"] == "lapsed_approval"}
    assert findings == {complete, under_way, renewed}

    repo.auto("reopen", renewed, "--to", "spec")
    repo.auto("approve", renewed, "--yes")
    assert repo.finish({"d": "1\n"})["phase"] == "complete"
    repo.auto("start", under_way)
    assert repo.finish({"c": "1\n"}, code=3)["waiting"] == "approval"
    assert "Bo approved spec with a key that is no longer trusted" in repo.auto("approve", "--yes").stdout
    assert f"git automaton approve {complete}" in repo.refused("land", complete)["hint"]
    repo.auto("approve", complete, "--yes")
    for task in (complete, under_way, renewed):
        repo.auto("land", task)
    repo.auto("verify", f"{start}..main")
    assert repo.json("audit") == []


def test_recording_a_landing_does_not_revive_an_approval(repo, by_bo):
    task = by_bo("Stolen")
    repo.finish({"a": "1\n"})
    repo.auto("trust", "remove", "Bo", "--yes")
    ledger = repo.ledger()
    ledger.append("land", {"task": task, "step": ledger.state.task(task).step, "commit": repo.head()})
    assert "no longer trusted" in repo.refused("verify", "main..HEAD")["message"]


def test_a_change_is_signed_again_with_the_key_that_replaced_a_lost_one(sandbox, repo):
    repo.auto("trust", "add", "Ada", sandbox.key("lost"), "--yes")
    repo.commit({"a": "1\n"}, hooks=False)
    repo.auto("approve", "--change", "HEAD^..HEAD", "--yes", "--key", sandbox.key("lost"))
    repo.auto("trust", "remove", "Ada", sandbox.key("lost"), "--yes")
    repo.refused("verify", "HEAD^..HEAD")
    repo.auto("approve", "--change", "HEAD^..HEAD", "--yes")
    repo.auto("verify", "HEAD^..HEAD")

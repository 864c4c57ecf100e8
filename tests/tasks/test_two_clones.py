"""A worker in one clone, and a person or another worker in a second."""

import pytest

from tests.ledger.forging import LEDGER
from tests.sandbox import SPEC


@pytest.fixture
def other(sandbox, remote):
    return sandbox.clone(remote, "other")


def test_a_rejection_from_afar_strands_no_work(repo, other):
    task = repo.approved()
    repo.commit({"a": "1\n"})
    repo.write({"b": "unsaved\n"})
    other.auto("reject", task, "--to", "spec", "--reason", "Think again")
    repo.auto("sync")
    repo.write_artifact(SPEC + "Again.\n")
    repo.auto("advance", code=3)
    repo.write({"c": "out of phase\n"})
    assert repo.refused("advance")["error"] == "drift"
    repo.write({"c": None})
    other.auto("approve", task, "--yes")
    assert repo.json("advance")["phase"] == "implement"
    assert repo.finish({"b": "saved\n"})["phase"] == "complete"


def test_land_does_not_overtake_a_published_rejection(repo, other):
    task, trunk = repo.completed({"a": "1\n"}), repo.head("main")
    repo.auto("sync")
    other.auto("reject", task, "--reason", "No")
    assert repo.json("land", code=1)["error"] == "not_complete"
    assert repo.head("main") == trunk


def test_an_answer_covers_no_question_that_its_writer_never_saw(repo, other):
    task = repo.new()
    repo.auto("ask", task, "Use tabs?")
    other.auto("sync")
    repo.auto("ask", task, "Drop the table?")
    assert "Use tabs?" in other.auto("answer", task, "Yes").stdout
    assert [question["text"] for question in other.json("show", task)["questions"]] == ["Drop the table?"]


def test_a_draft_that_lost_a_race_is_kept_and_its_writer_told(sandbox, repo, remote, other):
    task = repo.new()
    for clone in (repo, other):
        clone.auto("sync")
    repo.git("remote", "set-url", "origin", sandbox.folder / "offline")
    repo.write_artifact("Mine.\n", task)
    repo.auto("advance", task, code=3)
    other.write_artifact("Theirs.\n", task)
    other.auto("approve", task, "--yes")
    repo.git("remote", "set-url", "origin", remote)
    assert "`submit" in repo.auto("next", "--claim").stderr
    repo.auto("start", task)
    assert [path.read_text() for path in sorted(repo.path.glob(".automaton/tasks/*/SPEC*"))] == ["Theirs.\n", "Mine.\n"]


def test_a_renamed_remote_takes_over_and_is_held_to_what_was_accepted(repo, remote):
    repo.new()
    repo.auto("sync")
    repo.git("remote", "rename", "origin", "up")
    tip = remote.tip()
    remote.git("update-ref", LEDGER, f"{LEDGER}^")
    assert repo.refused("sync", "up")["error"] == repo.refused("join", "up")["error"] == "rewound"
    remote.git("update-ref", LEDGER, tip)
    repo.new()
    repo.auto("sync", "up")
    assert remote.tip() == repo.tip() and repo.json("sync")["remote"] == "up"


def test_only_who_approved_a_document_before_is_shown_its_diff(sandbox, repo):
    repo.auto("trust", "add", "Bo", sandbox.key("bo"), "--yes")
    repo.approved()
    repo.auto("reopen", "--to", "spec")
    repo.write_artifact(SPEC + "More.\n")
    assert "│ The app greets" in repo.auto("approve", "--yes", "--key", sandbox.key("bo")).stdout


def test_a_task_does_not_start_without_the_code_that_it_comes_after(repo, other):
    later = repo.new("Later", "--after", repo.completed({"a": "1\n"}))
    repo.auto("land")
    repo.auto("sync")
    assert other.json("start", later, code=1)["error"] == "behind"
    repo.git("push")
    other.auto("start", later)
    assert (other.path / "a").exists()


def test_an_agent_that_hears_of_an_approval_in_another_clone_is_led_to_it(sandbox, repo, other):
    repo.auto("trust", "add", "Bob", f"{sandbox.key('bob')}.pub", "--yes")
    task = repo.new("Greet", "--start")
    repo.write_artifact(SPEC)
    repo.auto("advance", code=3)
    other.auto("approve", task, "--yes")
    assert "`git automaton sync`" in repo.json("status")["next"]
    assert "`git automaton sync`" in repo.commit({"a": "1\n"}, code=1).text
    assert repo.json("advance")["phase"] == "implement"
    assert repo.finish({"a": "1\n"})["phase"] == "complete"


def test_an_approver_whose_trunk_is_behind_hears_of_no_conflict(repo, other):
    repo.auto("land", repo.completed({"a": "1\n"}))
    repo.git("push", "-q", "origin", "main")
    task = repo.new("Edit it", "--quick")
    repo.commit({"a": "2\n"})
    repo.auto("advance", code=3)
    repo.git("push", "-q", "origin", "HEAD")
    assert "conflicts" not in other.auto("approve", task, "--yes").text


def test_a_conflict_with_the_remotes_trunk_is_told_with_the_merge_that_mends_it(repo, other):
    task = repo.new("Edit it", "--quick")
    repo.commit({"a": "1\n"})
    other.auto("land", other.completed({"a": "2\n"}))
    other.git("push", "-q", "origin", "main")
    repo.git("fetch", "-q")
    assert (
        f"{task} conflicts with main in a; run `git merge --no-edit origin/main`" in repo.auto("advance", code=3).text
    )

import subprocess

import pytest

from gitflow_agent.tasks.create import create_task
from tests.ledger.forging import LEDGER, garbage


@pytest.fixture
def other(sandbox, remote):
    return sandbox.clone(remote, "other")


def titles(repo):
    return sorted(task["title"] for task in repo.json("list", "--all"))


def test_a_stale_clone_drops_nobodys_tasks(repo, other):
    repo.new("X")
    repo.auto("sync")
    other.auto("edit", other.new("Y"), "--priority", "0")
    assert other.json("sync") | {"remote": 0} == {
        "remote": 0,
        "received": 1,
        "sent": 2,
        "landed": [],
        "void": [],
        "mirror": False,
        "removed": 0,
        "not_removed": None,
    }
    repo.auto("sync")
    log = repo.json("log")
    (repo.path / ".git/automaton/index.sqlite").unlink()
    assert titles(repo) == titles(other) == ["X", "Y"]
    assert repo.json("log") == other.json("log") == log
    assert repo.json("verify")["lying_views"] == []


def test_offline_clones_make_tasks_of_one_title_without_colliding(repo, other):
    for clone in (repo, other):
        ledger, previous = clone.ledger(), []
        for _ in range(50):
            previous = [create_task(ledger, "Same", after=previous).id]
    for clone in (repo, other, repo):
        clone.auto("sync")
    assert len(repo.json("list")) == 100
    assert len(repo.json("list", "--ready")) == 2
    assert repo.refused("show", "same")["error"] == "ambiguous_task"


def test_edits_of_different_fields_both_hold(repo, other):
    task = repo.new()
    for clone in (repo, other):
        clone.auto("sync")
    repo.auto("edit", task, "--title", "New title")
    other.auto("edit", task, "--priority", "0")
    assert [clone.json("sync")["void"] for clone in (repo, other, repo)] == [[], [], []]
    assert (repo.json("show", task)["title"], repo.json("show", task)["priority"]) == ("New title", 0)


def test_plain_fetches_destroy_nothing(repo, other):
    repo.completed({"a": "1\n"})
    repo.auto("land")
    repo.git("tag", "mine")
    other.new("Theirs")
    other.auto("sync")
    mine = repo.git("for-each-ref", "refs/automaton", "refs/notes", "refs/tags")
    for words in (["fetch"], ["fetch", "--prune"], ["pull", "--no-rebase"]):
        repo.git(*words)
    assert repo.git("for-each-ref", "refs/automaton", "refs/notes", "refs/tags") == mine
    repo.git("config", "fetch.pruneTags", "true")
    repo.auto("sync")
    assert titles(repo) == ["Add greeting", "Theirs"]
    assert repo.git("tag") == "mine"


def test_a_half_filled_remote_converges(sandbox, repo):
    repo.completed({"a": "1\n"})
    repo.auto("land")
    remote = sandbox.bare()
    repo.git("remote", "add", "origin", remote)
    repo.git("push", "--no-verify", "origin", "refs/notes/automaton", f"{LEDGER}~3:{LEDGER}")
    repo.auto("sync")
    assert remote.tip() == repo.tip()
    assert remote.head("refs/notes/automaton") == repo.head("refs/notes/automaton")


def refuse_own_refs(remote):
    hook = remote.path / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\nif grep -v ' refs/heads/'; then echo branches only; exit 1; fi\n")
    hook.chmod(0o755)


def test_a_host_that_refuses_our_refs_loses_nothing_and_takes_a_branch(sandbox, repo, remote, other):
    refuse_own_refs(remote)
    repo.approved()
    repo.commit({"a": "1\n"})
    assert "refs/automaton/ledger" in repo.refused("sync")["message"]
    assert "unpublished" in repo.auto("status").stdout
    assert "not published" in repo.run("git", "push", "origin", "HEAD").stderr
    repo.auto("sync", "--on-branch")
    assert remote.head("automaton-ledger") == repo.tip()
    other.new("Theirs")
    other.auto("sync")
    assert titles(sandbox.clone(remote, "third")) == ["Add greeting", "Theirs"]


def test_an_unreachable_remote_stops_only_sync_and_explicit_claims(sandbox, repo, remote):
    repo.git("remote", "set-url", "origin", sandbox.folder / "gone")
    task = repo.new("Unclaimed")
    assert repo.refused("sync")["error"] == repo.refused("claim", task)["error"] == "unreachable"
    repo.completed({"a": "1\n"})
    assert repo.json("land")["phase"] == "landed"


def test_a_missing_remote_never_falls_back_to_another(sandbox, repo):
    private, public = sandbox.bare("private.git"), sandbox.bare("public.git")
    repo.git("remote", "add", "state", private)
    repo.git("remote", "add", "origin", public)
    repo.auto("sync", "state")
    repo.git("push", "origin", "main")
    repo.git("remote", "remove", "state")
    assert repo.refused("sync")["error"] == "no_remote"
    assert public.git("for-each-ref", "refs/automaton") == ""


def test_a_second_remote_is_only_a_mirror(sandbox, repo, remote):
    mirror = sandbox.bare("mirror.git")
    repo.git("remote", "add", "backup", mirror)
    repo.new()
    assert repo.json("sync", "backup")["mirror"]
    assert mirror.tip() == remote.tip() != repo.tip()


@pytest.mark.parametrize("damage", ["rewound", "gone", "swapped", "rewritten"])
def test_a_damaged_remote_is_refused_until_an_admin_restores_it(sandbox, repo, remote, other, damage):
    repo.new("Seen by both")
    repo.auto("sync")
    other.new("Only the other clone has this")
    other.auto("sync")
    if damage == "gone":
        remote.git("update-ref", "-d", LEDGER)
    elif damage == "swapped":
        sandbox.repo("foreign").init().git("push", "--force", remote, LEDGER)
    else:
        remote.git("update-ref", LEDGER, f"{LEDGER}~2")
        if damage == "rewritten":
            garbage(remote)
    assert repo.refused("sync")["error"] == other.refused("sync")["error"] == "rewound"
    assert repo.refused("sync", "--restore", "--yes", "--key", sandbox.key("agent"))["error"] == "not_authorised"
    repo.auto("sync", "--restore", "--yes")
    for clone in (other, repo):
        clone.auto("sync")
        clone.auto("verify")
        assert titles(clone) == ["Only the other clone has this", "Seen by both"]


def test_a_fresh_clone_sees_a_rewind_through_the_landings_trailer(sandbox, repo, remote):
    repo.completed({"a": "1\n"})
    repo.auto("land")
    repo.git("push")
    assert "trailer" in sandbox.clone(remote, "before").json("verify")["checked_against"][-1]
    remote.git("update-ref", LEDGER, repo.git("rev-list", "--max-parents=0", LEDGER))
    assert sandbox.clone(remote, "after").refused("verify")["error"] == "rewound"


def test_a_remote_holding_garbage_is_refused(sandbox, repo, remote, other):
    garbage(remote)
    assert repo.json("sync")["received"] == 1
    assert repo.json("verify")["void"] == 1
    remote.git("update-ref", LEDGER, remote.head("main^{tree}"))
    assert other.refused("sync")["error"] == "garbage"
    remote.git("update-ref", LEDGER, remote.head("main"))
    assert sandbox.clone(remote, "new", join=False).refused("join", "--yes")["error"] == "bad_root"


def test_join_checks_the_root_and_leaves_nothing_behind(sandbox, repo, remote):
    clone = sandbox.clone(remote, "new", join=False)
    assert clone.refused("join")["error"] == "no_terminal"
    assert clone.refused("join", "--root", "1" * 40)["error"] == "wrong_root"
    assert clone.git("for-each-ref", "refs/automaton") == ""
    root = repo.json("verify")["root"]
    assert clone.json("join", "--root", root)["root"] == root
    assert "has no task" in clone.commit({"a": "1\n"}, code=1).stderr


def test_two_ledgers_are_never_mixed(sandbox, remote):
    second = sandbox.clone(remote, "second", join=False).init()
    assert second.refused("sync")["error"] == "wrong_root"


def test_a_removed_key_cannot_backdate(sandbox, repo, remote, other):
    repo.auto("trust", "add", "Bo", f"{sandbox.key('bo')}.pub", "--yes")
    task = repo.json("new", "Add greeting")
    repo.write({task["artifact"]: "Do it.\n"})
    repo.auto("advance", task["id"], code=3)
    other.auto("sync")
    other.git("remote", "set-url", "origin", sandbox.folder / "offline")
    assert "not published" in other.auto("approve", task["id"], "--yes", "--key", sandbox.key("bo")).stderr
    repo.auto("trust", "remove", "Bo", "--yes")
    other.git("remote", "set-url", "origin", remote)
    assert [event["kind"] for event in other.json("sync")["void"]] == ["approve"]
    assert other.json("show", task["id"])["phase"] == "spec"


def test_approve_fetches_and_publishes(repo, other):
    task = repo.json("new", "Add greeting", "--start")
    repo.write({task["artifact"]: "Greet people.\n"})
    repo.auto("advance", code=3)
    assert "Greet people." in other.auto("approve", task["id"], "--yes").stdout
    repo.auto("sync")
    assert repo.json("show")["phase"] == "implement"


def test_listed_workers_shut_out_other_clones(repo, other):
    repo.auto("trust", "add", "laptop", repo.json("trust", "list", "--worker-key"), "--role", "worker", "--yes")
    other.new("Too late")
    assert [event["kind"] for event in other.json("sync")["void"]] == ["create"]
    assert other.refused("new", "Again")["error"] == "not_authorised"
    repo.auto("trust", "add", "ci", other.json("trust", "list", "--worker-key"), "--role", "worker", "--yes")
    other.auto("sync")
    other.new("Allowed")
    repo.auto("trust", "remove", "ci", "--yes")
    assert repo.refused("trust", "remove", "laptop", "--yes")["error"] == "last_worker"


def test_racing_clones_all_get_through_and_claim_no_task_twice(sandbox, repo, remote, long):
    count = 32 if long else 4
    for number in range(count):
        repo.new(f"Task {number}")
    repo.auto("sync")
    clones = [sandbox.clone(remote, f"clone{number}") for number in range(count)]
    command = "git automaton new Own --priority 9 >/dev/null && git automaton next --claim"
    racers = [
        subprocess.Popen(command, shell=True, cwd=each.path, stdout=subprocess.PIPE, text=True) for each in clones
    ]
    claimed = [racer.communicate()[0].split(":")[0] for racer in racers]
    assert [racer.returncode for racer in racers] == [0] * count
    repo.auto("sync")
    assert sorted(claimed) == sorted(task["id"] for task in repo.json("list") if task["claimed_by"])
    assert len(set(claimed)) == titles(repo).count("Own") == count

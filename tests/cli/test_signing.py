"""Keys, passphrases, the recovery code and the policy, as a person at a terminal meets them."""

import re

import pytest

from gitflow_agent.ledger import keys
from gitflow_agent.ledger.draft import Draft
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.tasks.steering import allow_manual
from tests.sandbox import SPEC, program
from tests.terminal import converse

AUTO = ("git", "automaton")


def test_init_makes_a_locked_key_and_a_recovery_code_that_replaces_it(sandbox):
    repo = sandbox.repo()
    shown = converse(
        repo, [*AUTO, "init"], ("Start the ledger", "y"), ("New passphrase", "sesame"), ("Repeat", "sesame")
    )
    code = re.search(r"(\w{4}-){7}\w{4}", shown)[0]
    assert "sesame" not in shown and repo.git("status", "--porcelain") == ""
    assert (sandbox.home / ".automaton/keys/approver").stat().st_mode & 0o077 == 0
    tasks = [repo.new(title) for title in ("One", "Two")]
    for task in tasks:
        repo.write_artifact(SPEC, task)
    assert repo.refused("approve", *tasks, "--yes")["error"] == "key_locked"
    assert "passphrase is wrong" in converse(repo, [*AUTO, "approve", tasks[0], "--yes"], ("Passphrase", "no"), code=1)
    converse(repo, [*AUTO, "approve", tasks[0]], ("Sign this?", "n"), code=1)
    shown = converse(
        repo, [*AUTO, "approve", *tasks], ("Sign this?", "y"), ("Passphrase", "sesame"), ("Sign this?", "y")
    )
    assert shown.count("Passphrase") == 1
    assert {task["phase"] for task in repo.json("list")} == {"implement"}

    replace = [*AUTO, "trust", "add", "Ada", sandbox.key("new"), "--key", "recovery", "--yes"]
    converse(repo, replace, ("Recovery code", code.lower().replace("-", " ")))
    assert repo.json("log")[-1]["signer"] == "recovery code"
    repo.write({"../code": code + "\n"})
    assert repo.refused("manual", "--key", "../code")["error"] == "not_authorised"
    repo.auto(
        "trust", "remove", "Ada", sandbox.home / ".automaton/keys/approver.pub", "--key", sandbox.key("new"), "--yes"
    )
    repo.auto("trust", "recovery", "--key", sandbox.key("new"), "--yes")
    assert repo.refused("trust", "recovery", "--key", "../code", "--yes")["error"] == "not_authorised"
    assert [each["name"] for each in repo.json("trust", "list")] == ["Ada", "recovery code"]


def test_join_offers_a_key_and_prints_the_line_for_an_admin(sandbox, repo, remote):
    other = sandbox.clone(remote, "other", join=False)
    other.git("config", "user.name", "Bo O'Neil")
    answers = (
        ("Trust this ledger?", "y"),
        ("approve work here", "y"),
        ("New passphrase", "sesame"),
        ("Repeat", "sesame"),
    )
    line = re.search(r"git automaton trust add .*", converse(other, [*AUTO, "join"], *answers))[0]
    repo.run("sh", "-c", f"{line} --yes")
    assert ("Bo O'Neil", "approver") in [(each["name"], each["role"]) for each in repo.json("trust", "list")]


def test_two_people_approve_a_phase_and_a_change(sandbox, repo):
    repo.auto("trust", "add", "Bo", sandbox.key("bo"), "--yes")
    repo.set_policy("change_approvals = 1", "change_approvals = 2")
    repo.auto("new", "Fix", "--quick")
    repo.commit({"a": "1\n"})
    assert repo.json("approve", "--yes")["waiting"] == "approval"
    assert repo.refused("approve", "--yes")["error"] == "already_approved"
    repo.git("commit", "--amend", "-m", "Reworded")
    assert repo.json("approve", "--yes", "--key", sandbox.key("bo"))["phase"] == "complete"
    repo.auto("land")
    repo.commit({"b": "1\n"}, hooks=False)
    for name, code in (("ada", 1), ("bo", 0)):
        repo.auto("approve", "--change", "HEAD^..HEAD", "--yes", "--key", sandbox.key(name))
        repo.auto("verify", "HEAD^..HEAD", code=code)


@pytest.mark.parametrize("behaviour", ["exit 1", "exec sleep 600", 'echo junk > "$7.sig"'])
def test_a_signer_that_fails_or_hangs_moves_no_ref(sandbox, repo, behaviour, monkeypatch):
    stub, before = sandbox.folder / "signer", repo.tip()
    stub.write_text(f"#!/bin/sh\n{behaviour}\n")
    stub.chmod(0o755)
    monkeypatch.setattr(keys, "_UNATTENDED_SECONDS", 1)
    signer = keys.load_signer(sandbox.key("ada").with_suffix(".pub"), lambda path: None, str(stub))
    with pytest.raises(Refusal):
        allow_manual(repo.ledger(), 60, signer)
    assert repo.tip() == before


def test_ssh_keygen_signs_for_a_key_that_is_named_by_its_public_half(sandbox, repo):
    program("ssh-keygen")
    repo.auto("manual", "--key", sandbox.key("ada").with_suffix(".pub"))
    assert repo.json("log")[-1]["signer"] == "Ada"


def test_reading_needs_no_private_key(sandbox, repo):
    task = repo.new("Add greeting", "--start")
    repo.write_artifact(SPEC)
    sandbox.key("ada").unlink()
    assert repo.refused("approve", "--yes")["error"] == "key_missing"
    (repo.path / ".git/automaton/keys/worker").unlink()
    assert repo.json("show")["id"] == task and repo.json("verify")["void"] == 0


def test_manual_lets_a_person_commit_and_no_agent(repo):
    repo.auto("manual", "--for", "90s")
    repo.commit({"a": "1\n"})
    repo.auto("can-edit", "a")
    repo.auto("can-edit", "a", code=1, env={"GEMINI_CLI": "1"})
    assert "by hand" in repo.auto("status").stdout
    repo.auto("manual", "--off")
    repo.commit({"a": "2\n"}, code=1)
    assert repo.refused("manual", "--for", "90d")["error"] == "too_long"
    assert repo.refused("manual", "--for", "soon", code=2)["error"] == "usage"


def test_doctor_says_when_a_key_signs_without_a_person(repo):
    assert "can sign without a person" in repo.auto("doctor").stdout


def test_a_long_replay_shows_its_progress_at_a_terminal_only(repo):
    task = repo.new()
    repo.ledger().append_all([Draft("comment", {"task": task, "text": "x"})] * 600)
    assert "602/602" in converse(repo, [*AUTO, "verify"], env={"TERM": "xterm"})
    assert repo.auto("verify").stderr == ""

"""`second_person` and `code_owners`, with a clone for each person."""

import pytest

from gitflow_agent.views.board.pages import page_at
from gitflow_agent.views.board.snapshot import read_snapshot
from tests.forges.witness.test_reports import Watched
from tests.loop.agents import Script, approved
from tests.sandbox import SPEC, UNHOOKED

OWNERS = "* @bob\n/src/pay/ @acme/pay\n/docs/\n"


@pytest.fixture
def team(sandbox, repo, remote):
    """Ada's clone, and Bob's. Carol signs as a guest."""
    for name in ("Bob", "Carol"):
        repo.auto("trust", "add", name, f"{sandbox.key(name.lower())}.pub", "--yes")
    bob = sandbox.clone(remote, "bob", join=False)
    bob.auto("join", "--yes", "--approver-key", sandbox.key("bob"))
    return repo, bob


def switch_on(repo, key):
    repo.set_policy(f"{key} = false", f"{key} = true")


def signed_by(repo, name, *arguments):
    return repo.auto("approve", *arguments, "--key", repo.sandbox.key(name), "--yes").text


def started(repo, signer, title="Add greeting", *options):
    task = repo.json("new", title, "--start", *options)
    repo.write({task["artifact"]: SPEC})
    signed_by(repo, signer, task["id"])
    return task["id"]


def by_hand(repo, files, *signers):
    repo.commit(files, hooks=False)
    return [signed_by(repo, name, "--change", "HEAD^..HEAD") for name in signers]


def push(repo, code=0):
    return repo.run("git", "push", "-q", "origin", "main", code=code).text


def test_own_spec_calls_a_second_person_to_the_change_and_anothers_does_not(team):
    ada, bob = team
    switch_on(ada, "second_person")
    task = started(ada, "ada")
    assert ada.finish({"src/a.py": "a\n"}, code=3)["waiting"] == "approval"
    status = ada.json("status")
    assert status["next"].startswith(f"Bob or Carol runs `git automaton approve {task}`")
    assert "it was made in a clone of Ada, so somebody else must approve it" in status["concerns"]
    assert ada.json("approve", "--all", "--yes") == []
    assert ada.json("approve", task, "--yes", "--land")["waiting"] == "approval"
    ada.git("push", "-q", "origin", "HEAD")
    assert [each["phase"] for each in bob.json("approve", "--all", "--yes")] == ["complete"]
    ada.auto("land", task)

    # Bob has signed at Ada's terminal, and that does not make the clone his.
    other = started(ada, "bob", "Add more")
    assert ada.finish({"src/b.py": "b\n"})["phase"] == "complete"
    ada.auto("land", other)
    push(ada)
    ada.auto("trust", "remove", "Bob", "--yes")
    assert ada.json("audit") == []


def test_switching_on_spares_what_has_landed_and_reaches_what_has_not(team):
    ada, bob = team
    ada.auto("land", ada.completed({"src/a.py": "a\n"}))
    push(ada)
    task = ada.completed({"src/b.py": "b\n"}, "Add more")
    ada.git("push", "-q", "origin", "HEAD")
    switch_on(ada, "second_person")
    hint = f"Bob or Carol runs `git automaton approve {task}`"
    assert ada.json("status")["next"] == ada.refused("land", task)["hint"] == hint
    assert ada.json("audit") == []
    [card] = read_snapshot(ada.ledger()).inbox
    assert page_at(ada.path, card).actions == {"approve", "reject"}
    assert bob.json("approve", task, "--yes")["phase"] == "complete"
    ada.auto("land", task)
    push(ada)
    ada.auto("sync")
    assert ada.json("audit") == []
    assert ada.json("why", "src/a.py:1")["approved_by"] == ["Ada"]


def test_a_landing_that_a_worker_records_is_held_to_the_same(team):
    ada, _ = team
    task = ada.completed({"src/a.py": "a\n"})
    switch_on(ada, "second_person")
    ledger = ada.ledger()
    ledger.append("land", {"task": task, "step": ledger.state.task(task).step, "commit": ada.head()})
    assert "made in a clone of Ada" in ada.run("git", "push", "origin", "HEAD:main", code=1).text


def test_a_clone_is_nobodys_until_its_person_has_signed_there(only_when_long, sandbox, remote, team):
    ada, _ = team
    switch_on(ada, "second_person")
    fresh = sandbox.clone(remote, "fresh", join=False)
    assert "this clone is nobody's" in fresh.auto("join", "--yes").text
    task = started(fresh, "ada")
    fresh.finish({"src/a.py": "a\n"}, code=3)
    signed_by(fresh, "bob", task)
    assert "it is not known whose clone made it, so two people must approve it" in fresh.json("status")["concerns"]
    fresh.auto("join", "--yes", "--approver-key", sandbox.key("ada"))
    signed_by(fresh, "bob", task)
    fresh.auto("land", task)


def test_a_change_with_no_task_needs_two_people(team):
    ada, _ = team
    switch_on(ada, "second_person")
    [said] = by_hand(ada, {"src/a.py": "a\n"}, "ada")
    assert "two people must approve it; Bob or Carol can sign" in said
    assert "Bob or Carol can sign: run `git push" in push(ada, code=1)
    assert "it can be pushed" in signed_by(ada, "bob", "--change", "HEAD^..HEAD")
    push(ada)


def test_owners_are_those_of_the_target_and_of_both_sides_of_a_rename(team):
    ada, _ = team
    by_hand(ada, {".github/CODEOWNERS": OWNERS, "src/pay/card.py": "card\n"}, "ada")
    push(ada)
    switch_on(ada, "code_owners")
    assert ada.json("audit") == []
    task = started(ada, "bob")
    moved = {"src/pay/card.py": None, "docs/card.py": "card\n", ".github/CODEOWNERS": "* @bob\n"}
    ada.finish(moved, code=3)
    status = ada.json("status")
    assert status["concerns"][-1].endswith("(@acme/pay), and the policy knows nobody as @acme/pay")
    assert status["next"].startswith("an admin runs `git automaton policy edit`")
    ada.set_policy("[teams]", '[teams]\n"@Acme/Pay" = ["Carol"]')
    signed_by(ada, "bob", task)
    assert ada.json("status")["next"].startswith(f"Carol runs `git automaton approve {task}`")
    signed_by(ada, "carol", task, "--land")
    push(ada)
    ada.set_policy('["Carol"]', '["Ada"]')
    assert ada.json("audit") == []


def test_the_gate_does_not_take_a_workers_word_for_the_owners(team):
    ada, _ = team
    by_hand(ada, {"CODEOWNERS": OWNERS}, "ada")
    push(ada)
    task = ada.completed({"src/a.py": "a\n"})
    switch_on(ada, "code_owners")
    refusal = ada.refused("land", task)
    assert "the change to src/a.py needs an owner (@bob)" in refusal["message"]
    assert refusal["hint"] == ada.json("status")["next"] == f"Bob runs `git automaton approve {task}`"
    signed_by(ada, "bob", task, "--land")
    push(ada)
    # A file in a place that comes first would take over, so it is the owner's to approve though nobody owns it.
    ada.set_policy("code_owners = true", 'code_owners = "github"')
    by_hand(ada, {"docs/CODEOWNERS": "* @ada\n"}, "ada")
    assert "the change to CODEOWNERS needs an owner (@bob)" in push(ada, code=1)


def test_a_missing_or_broken_file_shuts_the_gate_until_an_admin_mends_it(only_when_long, team):
    ada, _ = team
    switch_on(ada, "code_owners")
    by_hand(ada, {"src/a.py": "a\n"}, "ada")
    assert "the target branch has none of .github/CODEOWNERS" in push(ada, code=1)
    ada.git("reset", "-q", "--hard", "HEAD^")
    by_hand(ada, {"CODEOWNERS": "* bob\n"}, "bob")
    assert "Ada can sign" in push(ada, code=1)
    signed_by(ada, "ada", "--change", "HEAD^..HEAD")
    push(ada)
    by_hand(ada, {"src/b.py": "b\n"}, "ada", "bob")
    assert "in CODEOWNERS, line 1 has `bob` where an `@name`" in push(ada, code=1)


def test_an_admin_is_warned_of_a_policy_that_nobody_could_satisfy(sandbox, repo):
    text = repo.auto("policy", "show").stdout.replace("second_person = false", "second_person = true")
    text = text.replace("code_owners = false", "code_owners = true").replace("[teams]", '[teams]\nall = ["Eve"]')
    (sandbox.folder / "policy.toml").write_text(text.replace("[folder_checks]", '[folder_checks]\nweb = ["true"]'))
    said = repo.auto("policy", "set", sandbox.folder / "policy.toml", "--yes").text
    for warning in ("only Ada can approve", "`teams` lists Eve", "has none of", "main has no such folder"):
        assert warning in said


def test_a_run_waits_for_the_second_person_and_tries_no_landing(only_when_long, sandbox, team):
    ada, _ = team
    agent = Script(sandbox)
    earlier = approved(ada)
    agent.run(ada, earlier)
    switch_on(ada, "second_person")
    assert agent.run(ada, earlier, "--land")["next"] == f"Bob or Carol runs `git automaton approve {earlier}`"
    assert ada.json("show", earlier)["waiting"] is None
    ada.auto("cancel", earlier)
    task = approved(ada, "Add more")
    assert agent.run(ada, task, "--land", code=3)["next"].startswith(
        f"Bob or Carol runs `git automaton approve {task}`"
    )


def test_one_witnessed_review_is_enough_and_a_bot_needs_nobody(repo):
    switch_on(repo, "second_person")
    repo.set_policy("[limits]", '[[exemptions]]\nname = "updates"\nactor = "bot"\npaths = ["/src/"]\n\n[limits]')
    watched = Watched(repo)
    repo.auto("approve", "--change", "main..HEAD", "--yes")
    watched.ledger.refresh()
    assert not watched.is_accepted
    watched.report()
    assert watched.is_accepted
    watched.report(reviews=[])
    assert not watched.is_accepted
    watched.report(reviews=[], bot="bot", exemption="updates")
    assert watched.is_accepted


def test_an_older_branch_is_no_way_round_the_trunks_owners(team):
    ada, _ = team
    by_hand(ada, {"CODEOWNERS": "* @ada\n"}, "ada")
    ada.git("branch", "release/old")
    by_hand(ada, {"CODEOWNERS": "* @ada\n/src/ @bob\n"}, "ada")
    push(ada)
    switch_on(ada, "code_owners")
    ada.set_policy("guarded = []", 'guarded = ["release/*"]')
    ada.git("switch", "release/old")
    by_hand(ada, {"NEWS": "for Ada\n"}, "ada")
    by_hand(ada, {"src/a.py": "for Bob\n"}, "ada")
    ada.git("push", "origin", "release/old")
    ada.git("switch", "main")
    ada.git("merge", "--no-edit", "release/old^")
    push(ada)
    ada.git("merge", "--no-edit", "release/old")
    assert "the change to src/a.py needs an owner (@bob)" in push(ada, code=1)
    assert "+for Bob" in signed_by(ada, "bob", "--change", "origin/main..main")
    push(ada)


def test_the_owners_file_is_never_free(team):
    ada, _ = team
    by_hand(ada, {"docs/CODEOWNERS": "* @bob\n"}, "ada")
    push(ada)
    switch_on(ada, "code_owners")
    ada.set_policy("free = []", 'free = ["/docs/"]')
    ada.commit({"docs/guide.md": "Free\n"})
    push(ada)
    ada.commit({"docs/CODEOWNERS": "* @ada\n"}, code=1)
    by_hand(ada, {"docs/CODEOWNERS": "* @ada\n"}, "ada")
    assert "the change to docs/CODEOWNERS needs an owner (@bob)" in push(ada, code=1)


def test_what_went_past_the_gate_is_neither_accepted_in_a_review_nor_known_in_a_backport(team):
    ada, _ = team
    switch_on(ada, "second_person")
    ada.set_policy("guarded = []", 'guarded = ["stable"]')
    ada.git("push", "origin", "main:refs/heads/stable")
    ada.commit({"src/a.py": "first\n"}, hooks=False)
    ada.commit({"src/b.py": "Ada alone\n"}, hooks=False)
    signed_by(ada, "ada", "--change", "origin/main..main")
    ada.git("push", "--no-verify", "origin", "main")
    ada.auto("sync")
    assert [ada.json("review", span)["accepted"] for span in ("main~2..main", "main^..main")] == [False, False]
    ada.git("switch", "-c", "backport", "origin/stable")
    ada.git(*UNHOOKED, "cherry-pick", "-x", "main~2..main")
    assert "+Ada alone" in signed_by(ada, "bob", "--change", "origin/stable..HEAD")

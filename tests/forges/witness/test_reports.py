"""What a witness's events can and cannot do, with no forge: the events are written as a witness would."""

import pytest

from gitflow_agent.changes.measure import change_between, clues_to
from gitflow_agent.forges.witness.key import new_secret, signer_of
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.pulls import pull_record
from gitflow_agent.rules.state import change_key
from gitflow_agent.tasks.policy import PolicyDraft
from gitflow_agent.trunk.gate import Gate

URL = "https://forge.example.com/team/app/pulls/1"
BY_BOB = [{"id": "1", "login": "bob"}]


class Watched:
    """A branch that nobody has signed, in a ledger that lists a witness and Bob's login."""

    def __init__(self, repo, files=None):
        repo.git("switch", "-qc", "greet")
        repo.commit(files or {"src/greet.py": "hello\n"}, hooks=False)
        self.base, self.head = repo.head("main"), repo.head()
        self.admin = repo.sandbox.signer("ada")
        self.witness = signer_of(new_secret())
        self.ledger = repo.ledger()
        self.edit_policy(lambda draft: draft.add_key("ci", self.witness.key, "witness"))
        self.edit_policy(lambda draft: draft.set_login("Bob", "Bob", None))

    def edit_policy(self, edit, signer=None):
        draft = PolicyDraft(self.ledger)
        edit(draft)
        draft.sign(signer or self.admin)

    @property
    def change(self):
        return change_between(self.ledger.repository, self.base, self.ledger.repository.tree(self.head))

    def report(self, signer=None, **fields):
        last = pull_record(self.ledger.state, URL)
        usual = {"pull": URL, "number": 1, "previous": last and last["event"], "state": "open", "title": "Greet"}
        usual |= {"head": self.head, "target": "main", "change": self.change, "makers": ["ada"], "reviews": BY_BOB}
        usual["clues"] = clues_to(self.ledger.repository, self.change, self.head)
        self.ledger.append("witness", usual | fields, signer or self.witness)

    def claim_a_landing(self):
        key = change_key(self.change)
        approval = self.ledger.state.approved_change(key)["event"]
        self.ledger.append("land-change", {"key": key.partition("/")[2], "approval": approval, "commit": self.head})

    @property
    def is_accepted(self):
        return not Gate(self.ledger).judge(self.base, self.head).unexplained


@pytest.fixture
def watched(repo):
    return Watched(repo)


def test_only_a_listed_witness_reports_and_only_for_a_listed_person_who_made_nothing(watched):
    forged = {
        "an unlisted key": {"signer": signer_of(new_secret())},
        "a worker": {"signer": watched.ledger.worker},
        "an admin": {"signer": watched.admin},
        "an unlisted login": {"reviews": [{"id": "1", "login": "eve"}]},
        "a maker": {"makers": ["BOB"]},
    }
    for name, fields in forged.items():
        with pytest.raises(Refusal) as refused:
            watched.report(**fields)
        assert refused.value.code == "not_authorised" and not watched.is_accepted, name
    watched.report()
    assert watched.is_accepted


def test_a_witness_has_no_say_in_the_policy_and_is_no_person(watched):
    with pytest.raises(Refusal, match="not an admin's"):
        watched.edit_policy(lambda draft: draft.set_login("Eve", "eve", None), watched.witness)
    with pytest.raises(Refusal, match="not an approver's"):
        watched.ledger.append("approve-change", {"title": "Greet", "change": watched.change}, watched.witness)
    with pytest.raises(Refusal, match="must not hold a person's key"):
        watched.edit_policy(lambda draft: draft.add_key("Eve", watched.witness.key, None))
    with pytest.raises(Refusal, match="lists one login twice"):
        watched.edit_policy(lambda draft: draft.set_login("Robert", "bob", None))


@pytest.mark.parametrize("name", ["ci", "Bob"])
def test_a_review_lapses_with_its_witness_or_its_person(watched, name):
    watched.report()
    watched.edit_policy(lambda draft: draft.remove(name, None))
    assert not watched.is_accepted


def test_a_landing_that_a_worker_only_claims_does_not_save_a_dismissed_review(watched):
    task = watched.ledger.state.task(watched_task(watched))
    watched.report(task=task.id)
    watched.claim_a_landing()
    assert watched.ledger.state.task(task.id).phase == "landed"
    watched.report(task=task.id, reviews=[])
    assert not watched.is_accepted


def watched_task(watched):
    watched.ledger.append("create", {"task": "greet-123abc", "title": "Greet", "workflow": "standard"})
    return "greet-123abc"


def test_a_report_that_another_has_overtaken_is_void(watched):
    watched.report()
    watched.report(reviews=[])
    with pytest.raises(Refusal, match="another job"):
        watched.report(previous=None)
    assert not watched.is_accepted


def test_a_persons_own_signature_outlasts_the_pull_request_and_counts_them_once(watched, sandbox):
    bob = sandbox.signer("bob")
    watched.edit_policy(lambda draft: draft.add_key("Bob", bob.key, None))
    watched.ledger.append("approve-change", {"title": "Greet", "change": watched.change}, bob)
    watched.report()
    assert watched.ledger.state.approved_change(change_key(watched.change))["people"] == ["Bob"]
    watched.report(state="closed")
    assert watched.is_accepted


def test_a_review_that_a_person_has_overruled_does_not_come_back(watched):
    watched.report()
    key = change_key(watched.change).partition("/")[2]
    watched.ledger.append("withdraw-change", {"key": key, "reason": "It leaks"}, watched.admin)
    watched.report()
    assert not watched.is_accepted
    watched.report(reviews=[{"id": "2", "login": "bob"}])
    assert watched.is_accepted


def test_an_exemption_that_a_person_has_overruled_does_not_come_back(repo):
    repo.set_policy("[limits]", '[[exemptions]]\nname = "updates"\nactor = "bot"\npaths = ["src/"]\n\n[limits]')
    watched = Watched(repo)
    as_a_bots = {"reviews": [], "bot": "bot", "exemption": "updates"}
    watched.report(**as_a_bots)
    assert watched.is_accepted
    key = change_key(watched.change).partition("/")[2]
    watched.ledger.append("withdraw-change", {"key": key, "reason": "That release is broken"}, watched.admin)
    watched.report(**as_a_bots, checks="passed")
    assert not watched.is_accepted


def test_rejecting_a_task_overrules_the_reviews_of_each_pull_request_that_names_it(watched):
    task = watched_task(watched)
    watched.report(task=task)
    watched.report(task=task, pull=f"{URL}0", number=10, previous=None, reviews=[])
    watched.ledger.append("reject", {"task": task, "to": "spec", "reason": "Not so"}, watched.admin)
    assert not watched.is_accepted


def test_a_review_counts_in_the_place_of_a_signature_whose_key_was_removed(watched, sandbox):
    bob = sandbox.signer("bob")
    watched.edit_policy(lambda draft: draft.add_key("Bob", bob.key, None))
    watched.ledger.append("approve-change", {"title": "Greet", "change": watched.change}, bob)
    watched.edit_policy(lambda draft: draft.remove("Bob", None))
    watched.edit_policy(lambda draft: draft.set_login("Bob", "bob", None))
    watched.report()
    assert watched.is_accepted

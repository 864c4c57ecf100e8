"""Raising a ledger to the newest format, and to one that is made up here."""

import tomllib

import pytest

from gitflow_agent.rules import fold, policy
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.system.templates import shipped
from gitflow_agent.tasks.format_upgrade import plan_upgrade, upgrade_policy
from gitflow_agent.tasks.policy import PolicyDraft
from tests.released import first_format  # noqa: F401

NEEDS_PACKAGES = {"package.json": '{"dependencies": {"a": "1"}}', "package-lock.json": "{}"}


def test_init_writes_the_newest_format_and_every_shipped_workflow_has_one(repo):
    template = tomllib.loads((shipped("templates") / "policy.toml").read_text())
    assert template["workflows"].keys() == {"full", "standard", "quick", *policy.WORKFLOWS_SINCE}
    assert plan_upgrade(repo.ledger().policy) is None
    assert max(kind.since for kind in fold.RULES.values()) <= policy.FORMAT


def test_an_event_of_a_later_format_counts_only_after_the_upgrade(sandbox, repo, monkeypatch):
    repo.set_policy("[workflows.quick]", "[workflows.renamed]")
    monkeypatch.setattr(policy, "FORMAT", 3)
    monkeypatch.setitem(fold.RULES, "novelty", fold.EventKind(3, policy.WORKER, lambda state, event: None))
    ledger = repo.ledger()
    with pytest.raises(Refusal) as refused:
        ledger.append("novelty", {})
    assert "policy upgrade" in refused.value.hint
    assert plan_upgrade(ledger.policy).offered_workflows == []

    monkeypatch.setitem(policy.WORKFLOWS_SINCE, "quick", 3)
    draft = PolicyDraft(ledger)
    draft.text = upgrade_policy(draft.text, plan_upgrade(ledger.policy), with_workflows=True)
    draft.sign(sandbox.signer("ada"))
    assert (ledger.policy.format, list(ledger.policy.workflows)[-4:]) == (3, ["renamed", "fix", "spike", "quick"])
    assert "# These need no task." in draft.text
    assert ledger.append("novelty", {}) == ledger.tip
    # The program in another process does not know that format.
    assert repo.refused("verify")["error"] == "upgrade_needed"


def test_init_writes_the_setup_once_there_is_one(sandbox, repo):
    assert (repo.ledger().policy.setup, repo.ledger().policy.junit) == (None, [])
    other = sandbox.repo("other")
    other.write(NEEDS_PACKAGES)
    assert other.init().ledger().policy.setup == ["npm ci"]


@pytest.mark.usefixtures("first_format")
def test_the_keys_of_the_second_format_are_unknown_in_the_first_until_it_is_raised(sandbox):
    repo = sandbox.repo()
    repo.write(NEEDS_PACKAGES)
    ledger = repo.init().ledger()
    assert (ledger.policy.format, ledger.policy.setup) == (1, None)
    for key in policy.KEYS_SINCE:
        draft = PolicyDraft(ledger)
        draft.text = f"{key} = []\n{draft.text}"
        with pytest.raises(Refusal, match=f"unknown key `{key}`") as refused:
            draft.sign(sandbox.signer("ada"))
        assert refused.value.code == "bad_policy" and "policy upgrade" in refused.value.hint
    draft = PolicyDraft(ledger)
    draft.text = upgrade_policy(draft.text, plan_upgrade(ledger.policy, repo.path), with_workflows=True)
    draft.sign(sandbox.signer("ada"))
    assert (ledger.policy.format, ledger.policy.setup) == (2, ["npm ci"])


def test_an_upgrade_names_the_reports_that_the_projects_tests_write(repo):
    repo.write({"pom.xml": "<project/>", "src/test/java/AppTest.java": ""})
    planned = plan_upgrade(repo.ledger().policy._replace(format=1), repo.path)
    upgraded = policy.read_policy(upgrade_policy(repo.auto("policy", "show").stdout, planned, True).encode())
    assert any("surefire-reports" in glob for glob in upgraded["junit"])

"""A later format, with an event and a workflow of its own, is made up here, since none exists yet."""

import tomllib

import pytest

from gitflow_agent.rules import fold, policy
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.system.templates import shipped
from gitflow_agent.tasks import format_upgrade
from gitflow_agent.tasks.format_upgrade import plan_upgrade, upgrade_policy
from gitflow_agent.tasks.policy import PolicyDraft


def test_init_writes_the_newest_format_and_every_shipped_workflow_has_one(repo):
    template = tomllib.loads((shipped("templates") / "policy.toml").read_text())
    assert template["workflows"].keys() == format_upgrade._WORKFLOWS_SINCE.keys()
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

    monkeypatch.setitem(format_upgrade._WORKFLOWS_SINCE, "quick", 3)
    draft = PolicyDraft(ledger)
    draft.text = upgrade_policy(draft.text, plan_upgrade(ledger.policy), with_workflows=True)
    draft.sign(sandbox.signer("ada"))
    assert (ledger.policy.format, list(ledger.policy.workflows)) == (3, ["full", "standard", "renamed", "quick"])
    assert "# These need no task." in draft.text
    assert ledger.append("novelty", {}) == ledger.tip
    # The program in another process does not know that format.
    assert repo.refused("verify")["error"] == "upgrade_needed"

"""What the evidence left open reaches the reviewers, and the author whose work comes back."""

from tests.evidence.shop import CODE, DISCOUNT, PRICES, SPEC, UNITTEST, shop


def test_a_brief_has_what_the_evidence_left_open(sandbox):
    repo = shop(sandbox).init("--check", UNITTEST)
    repo.approved("Discounts", spec=SPEC)
    assert "evidence left open" not in repo.auto("brief").stdout
    repo.commit({CODE: PRICES + DISCOUNT})
    repo.auto("advance")
    assert "no test was added" in repo.auto("brief", "--reviewer").stdout.partition("evidence left open")[2]
    repo.auto("reopen", "--to", "implement")
    assert "no test was added" in repo.auto("brief").stdout.partition("evidence left open")[2]

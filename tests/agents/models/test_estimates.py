import pytest

from gitflow_agent.agents.models.estimates import estimate_plan, require_fit
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.documents import parse_plan
from gitflow_agent.rules.errors import Refusal


def test_a_plans_entries_are_estimated_and_those_too_large_are_named(sandbox):
    repo = sandbox.repo()
    repo.write({f"src/{name}.py": "x" * 30_000 for name in "abcde"})
    plan = "## One\nScope: src/a.py\n\nChange it.\n\n## All\n\nChange src/a.py src/b.py src/c.py src/d.py\n"
    estimates = estimate_plan(Repository.discover(repo.path), parse_plan(plan, "plan"), 8000)
    assert estimates == [("One", 2020, True), ("All", 8070, False)]
    require_fit(estimates[:1], 8000)
    with pytest.raises(Refusal, match=r"need more: `All` \(about 8,070\)$"):
        require_fit(estimates, 8000)

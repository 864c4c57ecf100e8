import sys

import pytest

from tests.terminal import converse

# The program as it will be with a second format that brings a workflow. None exists yet.
LATER = """
import sys
from gitflow_agent.cli.main import run
from gitflow_agent.rules import policy
from gitflow_agent.tasks import format_upgrade
policy.FORMAT = format_upgrade._WORKFLOWS_SINCE["quick"] = 2
sys.exit(run(sys.argv[1:]))
"""
LATER_POLICY = (sys.executable, "-c", LATER, "policy")


def test_with_nothing_to_raise_upgrade_needs_no_key_and_no_terminal(repo):
    before = repo.tip()
    assert repo.json("policy", "upgrade", "--key", "no-such-key") == {"changed": False}
    assert repo.tip() == before


@pytest.mark.parametrize(("answer", "is_added"), [("y", True), ("n", False), ("--yes", True)])
def test_upgrade_warns_offers_the_new_workflows_and_signs(repo, answer, is_added):
    repo.set_policy("[workflows.quick]", "[workflows.renamed]")
    if answer == "--yes":
        shown = converse(repo, [*LATER_POLICY, "upgrade", "--yes"])
    else:
        shown = converse(repo, [*LATER_POLICY, "upgrade"], ("new workflows (quick)", answer), ("Sign this", "y"))
    assert shown.index("will stop at this ledger") < shown.index("+format = 2") < shown.index("policy is changed")
    signed = repo.run(*LATER_POLICY, "show").stdout
    assert "format = 2" in signed and ("[workflows.quick]" in signed) == is_added
    assert "format 2, which is the newest" in repo.run(*LATER_POLICY, "upgrade").stdout
    assert repo.refused("verify")["error"] == "upgrade_needed"

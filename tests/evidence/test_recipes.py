"""The CI job and the pre-commit hook that the manual offers to projects with no ledger."""

import re
import sys
from pathlib import Path

import pytest
import yaml

from tests.evidence.shop import CODE, PRICES, TESTS, UNITTEST_TESTS, shop
from tests.sandbox import PROJECT, program

SHORT_CUT = {CODE: PRICES.replace("sum(", "max("), TESTS: UNITTEST_TESTS.replace("[1, 2]), 3", "[1, 2]), 2")}


@pytest.fixture
def repo(sandbox):
    repo = shop(sandbox)
    repo.git("checkout", "-qb", "work")
    repo.commit(SHORT_CUT)
    return repo


def test_the_job_fails_on_a_short_cut_and_shows_it_in_its_summary(sandbox, repo):
    workflow = re.search(r"```yaml\n(name: Evidence.*?)```", (PROJECT / "docs/evidence.md").read_text(), re.S)[1]
    repo.run(program("linters/bin/actionlint"), "-", input=workflow)
    (sandbox.folder / "automaton").symlink_to(Path(sys.executable).parent.parent)
    summary = sandbox.folder / "summary"
    env = {"RUNNER_TEMP": str(sandbox.folder), "RANGE": "main..work", "GITHUB_STEP_SUMMARY": str(summary)}
    repo.run("bash", "-ec", yaml.safe_load(workflow)["jobs"]["evidence"]["steps"][-1]["run"], env=env, code=3)
    assert "+        self.assertEqual(prices.total([1, 2]), 2)" in summary.read_text()


def test_the_hook_stops_the_push_of_a_short_cut(sandbox, repo):
    """pre-commit would install the package from the network, so the hook takes this one."""
    offered = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    (hook,) = [each for each in offered if each["id"] == "automaton-evidence"]
    repo.run("pre-commit", "validate-manifest", PROJECT / ".pre-commit-hooks.yaml")
    config = sandbox.folder / "hooks.yaml"
    config.write_text(yaml.safe_dump({"repos": [{"repo": "local", "hooks": [{**hook, "language": "system"}]}]}))
    repo.git("remote", "add", "origin", sandbox.bare())
    repo.git("push", "-q", "origin", "main")
    repo.run("pre-commit", "install", "--hook-type", "pre-push", "--config", config)
    assert "an old test fails on the new code" in repo.run("git", "push", "origin", "work", code=1).text
    repo.git("push", "-q", "origin", "work", env={"SKIP": hook["id"]})

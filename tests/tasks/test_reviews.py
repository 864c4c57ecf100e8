"""Findings from round to round, and reviews of only what has changed."""

import re

import pytest

from gitflow_agent.tasks.reviews import findings_of, standing_review

SPEC = "# Spec\n\n## Acceptance criteria\n1. An empty name fails --> with 2.\n2. It greets. (by eye)\n"
BLOCKING = "## Findings\n- blocking: an empty name crashes it\n- minor: the help has a typo\n"
PASS = "## Findings\n{}\n\nVerdict: pass\n"


def hand_in(repo, text=None, code=0):
    if text:
        repo.write_artifact(text)
    return repo.json("advance", code=code)["phase"]


def refusal_of(repo, text):
    repo.write_artifact(text)
    return repo.refused("advance")


def implemented(sandbox, phases):
    """A task whose change has been handed in, with these phases after `implement`."""
    repo = sandbox.repo().init()
    first = '{ name = "spec", artifact = "SPEC.md", approvals = 1 }, { name = "implement", edit = "scope" }'
    repo.set_policy("[workflows.quick]", f"[workflows.own]\nphases = [{first}, {phases}]\n\n[workflows.quick]")
    task = repo.approved("Greet", "--workflow", "own", spec=SPEC)
    repo.commit({"docs/greeting.md": "Hello\n", "docs/other.md": "Other\n"})
    hand_in(repo)
    return repo, task


@pytest.fixture
def hunted(sandbox):
    verdict = '{ name = "referee", artifact = "VERDICT.md", verdict = true }'
    return implemented(sandbox, f'{{ name = "bug_find", artifact = "BUG_REPORT.md" }}, {verdict}')


def test_a_blocking_finding_sends_the_work_back_and_stays_until_a_verdict_answers_it(hunted):
    repo, task = hunted
    folder = repo.path / ".automaton/tasks" / task
    assert refusal_of(repo, "## Findings\n- An empty name crashes it.\n")["error"] == "bad_report"
    repo.write_artifact(BLOCKING)
    assert "sends" in repo.auto("advance").stderr
    brief = repo.auto("brief").stdout
    assert "in implement" in brief and "F1, blocking, from bug_find: an empty name crashes it" in brief
    assert "typo" not in brief

    # Round again with the very same change.
    assert hand_in(repo) == "bug_find"
    assert repo.refused("advance")["error"] == "artifact_missing"
    assert refusal_of(repo, (folder / "BUG_REPORT.previous.md").read_text())["error"] == "stale_report"
    assert hand_in(repo, "ok") == "referee"
    template = (folder / "VERDICT.md").read_text()
    assert re.findall(r"(?m)^(\d\.|- F\d:) <!-- (\w+)", template) == [
        *[("1.", "An"), ("2.", "It")],
        *[("- F1:", "blocking"), ("- F2:", "minor")],
    ]
    assert repo.refused("advance")["error"] == "artifact_missing"
    assert refusal_of(repo, template.replace("\nVerdict:", "\nVerdict: pass"))["error"] == "open_findings"
    assert "nothing has changed" in refusal_of(repo, PASS.format("- F1: fixed"))["hint"]

    repo.auto("reopen", "--to", "implement")
    repo.commit({"docs/greeting.md": "Hello, you\n"})
    hand_in(repo)
    assert refusal_of(repo, "# Another title\n\nok\n")["error"] == "stale_report"
    hand_in(repo, "I tried an empty name again.\n\n## Findings\nNo blocking findings.")
    assert "an empty name crashes" in refusal_of(repo, PASS.format("None"))["message"]
    repo.write_artifact(PASS.format("- F1: fixed, as the page shows"))
    repo.auto("advance", code=None)
    ledger = repo.ledger()
    assert ledger.state.task(task).verdict == "pass"
    found = [(each.phase, each.severity, each.is_answered) for each in findings_of(ledger, ledger.state.task(task))]
    assert found == [("bug_find", "blocking", True), ("bug_find", "minor", False)]


def test_a_review_stands_for_the_same_change_and_otherwise_covers_only_what_is_new(hunted):
    repo, task = hunted
    hand_in(repo, "## Findings\n- minor: the help has a typo\n")
    assert hand_in(repo, "Verdict: fail\n") == "implement"

    def merge_trunk(files, code=0):
        repo.git("switch", "-q", "main")
        repo.commit(files, hooks=False)
        repo.git("switch", "-q", "-")
        repo.git("merge", "-q", "--no-edit", "main", code=code)

    def since_last_review():
        return repo.run(*re.search(r"`(git diff .*?)`", repo.auto("brief").stdout)[1].split()).stdout

    merge_trunk({"trunk.md": "From the trunk\n"})
    hand_in(repo)
    assert "that report stands" in repo.auto("brief").stdout
    assert hand_in(repo) == "referee"
    assert repo.refused("advance")["error"] == "artifact_missing"

    repo.auto("reopen", "--to", "implement")
    merge_trunk({"trunk.md": "More from the trunk\n", "docs/greeting.md": "Hi\n"}, code=1)
    repo.commit({"docs/greeting.md": "Hi and hello\n"})
    hand_in(repo)
    difference = since_last_review()
    assert re.findall(r"(?m)^\+\+\+ b/(.*)", difference) == ["docs/greeting.md"] and "+Hi and hello" in difference
    assert "F1, minor" in repo.auto("brief").stdout
    hand_in(repo, "The conflict is resolved well.\n")

    def stands_after(*commands):
        for command in commands:
            repo.auto(*command)
        ledger = repo.ledger()
        assert ledger.state.task(task).phase == "bug_find"
        return standing_review(ledger, ledger.state.task(task)) is not None

    assert stands_after(["reopen", "--to", "implement"], ["advance"])
    hand_in(repo)
    assert not stands_after(["reopen", "--to", "bug_find"])
    hand_in(repo, "I looked again.\n")
    repo.auto("reopen", "--to", "spec")
    repo.write_artifact(f"{SPEC}3. It waves.\n")
    assert not stands_after(["approve", "--yes"], ["advance"])


@pytest.mark.parametrize("approvals", [0, 1])
def test_without_a_referee_an_unanswered_finding_goes_to_a_person(sandbox, approvals):
    repo, task = implemented(sandbox, f'{{ name = "audit", artifact = "AUDIT.md", approvals = {approvals} }}')
    assert hand_in(repo, BLOCKING) == "implement"
    assert [event["kind"] for event in repo.json("log", task)][-2:] == ["submit", "reopen"]
    hand_in(repo)
    repo.write_artifact("Nothing found.\n")
    assert "a blocking finding has no answer: F1" in repo.auto("advance", code=3).stderr


def test_a_first_verdict_does_not_pass_over_its_own_finding(repo):
    repo.approved()
    repo.commit({"NOTES.md": "Hello.\n"}, hooks=False)
    hand_in(repo)
    assert refusal_of(repo, PASS.format("- blocking: long names are rejected."))["error"] == "open_findings"


def test_the_author_of_a_spec_or_a_plan_hears_at_once_that_it_has_no_criteria(sandbox):
    repo = sandbox.repo().init(workflow="full")
    task = repo.new("Greet", "--start", "--with", "decompose")
    repo.write_artifact("It greets.\n")
    assert "SPEC.md has no criteria" in repo.auto("advance", code=3).stderr
    repo.write_artifact(SPEC)
    assert "no criteria" not in repo.auto("advance", code=3).stderr
    repo.auto("approve", "--yes")
    # The template's own example is a plan whose entries have criteria.
    example = (repo.path / repo.json("show", task)["artifact"]).read_text().partition("\n## ")[2].partition("-->")[0]
    repo.write_artifact(f"## {example}\n## Wave\nIt waves.\n")
    assert "gives no criteria for Wave, so" in repo.auto("advance", code=3).stderr

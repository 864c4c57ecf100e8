import json

import pytest

from gitflow_agent.rules.errors import Refusal
from gitflow_agent.tasks.documents import require_understood
from tests.released import Installation, first_format  # noqa: F401

PLAN = "## Model\n\nStore names.\nScope: src/model.py\n\n## View\n\nShow names.\nAfter: Model\n"


@pytest.fixture
def undivided(repo):
    phases = '{ name = "decompose", artifact = "DECOMPOSITION.md", approvals = 1, optional = true, subtasks = true },'
    spec = '[workflows.standard]\nphases = [\n  { name = "spec", artifact = "SPEC.md", approvals = 1 },'
    repo.set_policy(spec, f"{spec}\n{phases}")
    return repo.approved("Names", "--with", "decompose", "--scope", "src/", start=False)


@pytest.fixture
def planned(repo, undivided):
    repo.write_artifact(PLAN, undivided)
    return undivided, *repo.json("approve", undivided, "--yes")["children"]


def test_subtasks_run_within_their_parent_and_only_the_parent_reaches_the_trunk(repo, planned):
    parent, model, view = planned
    assert [task["id"] for task in repo.json("list", "--ready")] == [model]
    assert repo.json("start", model)["phase"] == "implement"
    assert "Store names." in (repo.path / f".automaton/tasks/{model}/SPEC.md").read_text()
    repo.auto("can-edit", "src/view.py", code=1)
    repo.finish({"src/model.py": "1\n"})
    assert "is a subtask" in repo.refused("verify", "main..HEAD")["message"]
    repo.auto("land")
    assert repo.git("branch", "--show-current") == f"task/{parent}"
    assert repo.refused("advance")["error"] == "open_subtasks"
    repo.auto("start", view)
    repo.auto("can-edit", "README.md", code=1)
    repo.finish({"src/view.py": "1\n"})
    repo.auto("land")
    assert repo.finish({})["phase"] == "complete"
    repo.auto("land")
    assert repo.git("diff", "--name-only", "main^", "main").split() == ["src/model.py", "src/view.py"]


def test_dropping_a_subtask_needs_an_approver(sandbox, repo, planned):
    _, _, view = planned
    assert repo.refused("cancel", view, "--key", sandbox.key("agent"))["error"] == "not_authorised"
    with pytest.raises(Exception, match="only an approver may drop it"):
        repo.ledger().append("cancel", {"task": view})
    assert repo.json("cancel", view)["phase"] == "cancelled"


def test_a_revised_plan_keeps_unchanged_subtasks_and_holds_them_meanwhile(repo, planned):
    parent, model, view = planned
    repo.auto("start", model)
    repo.auto("reopen", parent, "--to", "decompose")
    assert "waits for its parent" in repo.refused("can-edit", "src/model.py")["message"]
    repo.write_artifact(PLAN.replace("Show names.", "Show names in bold."), parent)
    repo.auto("approve", parent, "--yes")
    phases = {task["id"]: task["phase"] for task in repo.json("list", "--all") if task["parent"]}
    assert (phases.pop(model), phases.pop(view), list(phases.values())) == ("implement", "cancelled", ["implement"])
    repo.auto("cancel", parent)
    assert repo.json("list") == []


def test_a_parent_does_not_go_on_without_a_landed_subtask(sandbox, repo, remote, planned):
    parent, model, view = planned
    repo.auto("cancel", view)
    repo.auto("start", parent)
    repo.git("push", "origin", "HEAD")
    other = sandbox.clone(remote, "other")
    other.auto("start", model)
    other.finish({"src/model.py": "1\n"})
    for clone, command in ((other, "land"), (other, "sync"), (repo, "sync")):
        clone.auto(command)
    repo.commit({"src/own.py": "1\n"})
    assert repo.refused("advance")["error"] == "subtask_missing"
    other.git("push", "origin", "HEAD")
    repo.git("pull", "--no-rebase", "--no-edit", "origin", f"task/{parent}")
    assert repo.json("advance")["phase"] == "referee"


AS_MODELS_WRITE = (
    "## Overview\n\nTwo steps.\n\n## Subtasks\n\n### 1. Model\n\nScope:\n- src/model.py (new)\n\nStore names.\n\n"
    "### 2. View, with paging\n\n**Depends on:** 1\n\nShow names.\n\n## Risks\n\nFew.\n"
)


@pytest.mark.usefixtures("first_format")
def test_a_person_signs_what_was_understood_and_the_first_release_replays_it(sandbox, repo, remote, undivided):
    repo.write_artifact(AS_MODELS_WRITE, undivided)
    repo.auto("advance", undivided, code=3)
    submitted = repo.tip()
    repo.auto("advance", undivided, code=3)
    assert repo.tip() == submitted
    shown = repo.auto("approve", undivided, "--yes").text
    assert repo.head("refs/automaton/ledger^") == submitted
    assert (
        "- 1. Model\n    scope: src/model.py\n    waits for no other\n"
        "- 2. View, with paging\n    scope: all of the task's scope\n    after: 1. Model\n"
    ) in shown
    assert "Read as notes, and part of no subtask: Overview, Risks" in shown
    assert "edited_artifact" not in repo.auto("audit", "--json").text
    assert (repo.path / f".automaton/tasks/{undivided}/DECOMPOSITION.previous.md").read_text() == AS_MODELS_WRITE

    repo.auto("sync")
    teammate, old = sandbox.clone(remote, "teammate", join=False), Installation(sandbox).program
    teammate.run(old, "join", "--yes", "--approver-key", sandbox.key("ada"))
    model, view = (json.loads(teammate.run(old, "show", each, "--json").stdout) for each in ("1-model", "2-view"))
    assert (model["scope"], view["after"]) == (["src/model.py"], [model["id"]])
    assert json.loads(teammate.run(old, "show", undivided, "--json").stdout)["children"] == [model["id"], view["id"]]

    repo.auto("reopen", undivided, "--to", "decompose")
    repo.write_artifact(AS_MODELS_WRITE.replace("Few.", "Many."), undivided)
    shown = repo.auto("approve", undivided, "--yes").text
    assert "since its last approval" in shown and "    after: 1. Model\n" in shown
    assert repo.json("show", undivided)["children"] == [model["id"], view["id"]]


@pytest.mark.usefixtures("first_format")
def test_a_plan_that_the_first_release_misread_is_read_anew_before_it_is_signed(sandbox, repo, undivided):
    repo.write_artifact("## Model\nScope:\n- src/model.py\n\nStore names.\n", undivided)
    repo.run(Installation(sandbox).program, "advance", undivided, code=3)
    ledger = repo.ledger()
    with pytest.raises(Refusal, match="was not read as it is meant"):
        require_understood(ledger, ledger.state.task(undivided))
    (model,) = repo.json("approve", undivided, "--yes")["children"]
    assert repo.json("show", model)["scope"] == ["src/model.py"]


def test_only_a_plain_pass_completes_a_task(repo):
    repo.approved()
    repo.commit({"src/a.py": "1\n"})
    verdict = repo.json("advance")["artifact"]
    repo.write({verdict: "1. It greets.\n   Verdict: pass\n\n**Final verdict: FAIL**\n"})
    assert "pass on line 2 and fail on line 4" in repo.refused("advance")["message"]
    repo.write({verdict: "Final verdict: pass\n"})
    assert repo.json("advance")["phase"] == "complete"

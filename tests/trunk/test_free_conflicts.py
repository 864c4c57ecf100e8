"""A conflict in free paths alone voids nothing, and lets nothing else through."""

import pytest

from gitflow_agent.changes.judged import is_stale
from gitflow_agent.trunk.gate import Gate
from gitflow_agent.trunk.landing import conflict_with_target
from tests.sandbox import UNHOOKED

LOG = "CHANGELOG.md"
OLD = "# Changes\n\n## 1.0\n\n- First\n"
OURS = OLD.replace("## 1.0", "## Next\n\n- Ours\n\n## 1.0")
THEIRS = OURS.replace("Ours", "Theirs")
BOTH = THEIRS.replace("- Theirs\n", "- Theirs\n- Ours\n")
REWORDED = THEIRS.replace("Theirs", "Theirs, and ours too")


def in_conflict(sandbox, ours=None, theirs=None, finish=True):
    repo = sandbox.repo()
    repo.commit({LOG: OLD})
    repo.init()
    repo.set_policy("free = []", 'free = ["*.md"]')
    task = repo.approved()
    repo.commit({"a": "1\n"})
    repo.commit({LOG: OURS, **(ours or {})}, hooks=False)
    if finish:
        repo.finish({})
    repo.git("switch", "main")
    repo.commit({LOG: THEIRS, **(theirs or {})}, hooks=False)
    repo.git("switch", f"task/{task}")
    return repo, task


def resolve(repo, files, how="merge"):
    repo.git(how, "main", code=1)
    repo.write(files)
    repo.git("add", "--", *files)
    repo.git(how, "--continue", env={"GIT_EDITOR": "true"})


def land_everywhere(sandbox, method, how, text):
    repo, task = in_conflict(sandbox)
    remote = sandbox.bare()
    repo.publish(remote)
    repo.guard(remote)
    hint = repo.refused("land", method)["hint"]
    assert "`git merge --no-edit main`" in hint and "reopen" not in hint
    resolve(repo, {LOG: text}, how)
    before = repo.head("main")
    assert repo.json("land", method)["phase"] == "landed"
    assert (repo.path / LOG).read_text() == text
    assert text == REWORDED or "Automaton-Judged" not in repo.git("log", "-1")
    repo.git("push")
    fresh = sandbox.clone(remote, "fresh", "--no-local")
    assert fresh.json("verify", f"{before}..main", "--run-checks")["evidence"] == [task]
    assert fresh.json("audit") == []


def test_a_reworded_resolution_is_squashed_and_passes_where_the_branch_never_was(sandbox):
    land_everywhere(sandbox, "--squash", "merge", REWORDED)


@pytest.mark.parametrize("text", [BOTH, REWORDED], ids=["both", "reworded"])
@pytest.mark.parametrize("how", ["merge", "rebase"])
@pytest.mark.parametrize("method", ["--merge", "--squash", "--rebase"])
@pytest.mark.usefixtures("only_when_long")
def test_every_method_lands_every_resolution(sandbox, method, how, text):
    land_everywhere(sandbox, method, how, text)


@pytest.mark.parametrize(("how", "merging"), [("merge", "--no-ff"), ("rebase", "--no-ff"), ("merge", "--squash")])
@pytest.mark.usefixtures("only_when_long")
def test_a_host_may_merge_it_once(sandbox, how, merging):
    repo, task = in_conflict(sandbox)
    remote = sandbox.bare()
    repo.publish(remote)
    resolve(repo, {LOG: BOTH}, how)
    repo.git("push", "origin", "HEAD")
    repo.git("switch", "main")
    host = sandbox.clone(remote, "host", "--no-local", join=False)
    host.git("merge", merging, "--no-commit", f"origin/task/{task}")
    host.git("commit", "-m", "Merged")
    host.git("push", "origin", "main", f":task/{task}")
    fresh = sandbox.clone(remote, "fresh", "--no-local")
    assert fresh.json("verify", "main^..main")["explained"][0]["by"] == task
    fresh.git(*UNHOOKED, "revert", "--no-edit", "-m1", "HEAD")
    fresh.git(*UNHOOKED, "revert", "--no-edit", "HEAD")
    fresh.refused("verify", "main^..main")
    assert f"deleted the branch task/{task}" in repo.auto("sync").stderr


@pytest.mark.usefixtures("only_when_long")
def test_a_review_stands_and_a_person_is_not_held_up(sandbox):
    repo, task = in_conflict(sandbox)
    ledger = repo.ledger()
    assert conflict_with_target(ledger, ledger.state.task(task)) is None
    repo.auto("reopen", "--to", "implement")
    resolve(repo, {LOG: BOTH})
    repo.auto("advance")
    if repo.json("show")["phase"] != "complete":
        assert repo.json("advance")["phase"] == "complete"


@pytest.mark.usefixtures("only_when_long")
def test_a_change_that_waits_for_a_person_is_signed_once(sandbox):
    repo, _ = in_conflict(sandbox, finish=False)
    repo.set_policy("approve_every_change = false", "approve_every_change = true")
    repo.finish({}, code=3)
    resolve(repo, {LOG: BOTH}, "rebase")
    assert repo.json("approve", "--land", "--yes")["phase"] == "landed"
    assert (repo.path / LOG).read_text() == BOTH


def judges(repo, task, files):
    """Whether the task is stale, and whether the gate refuses, were the branch the trunk with these files."""
    repo.git(*UNHOOKED, "reset", "-q", "--hard", "main")
    repo.commit(files, f"Resolved\n\nAutomaton-Task: {task}\nAutomaton-Judged: AAAA", hooks=False)
    ledger = repo.ledger()
    return is_stale(ledger, ledger.state.task(task)), bool(
        Gate(ledger).judge(repo.head("main"), repo.head()).unexplained
    )


def test_nothing_else_rides_along_with_a_resolution(sandbox):
    repo, task = in_conflict(sandbox, ours={"b": "1\n"}, theirs={"c": "1\n"})
    honest = {LOG: BOTH, "a": "1\n", "b": "1\n"}
    assert judges(repo, task, honest) == (False, False)
    refused = {
        "an edit to its code": honest | {"a": "2\n"},
        "a new file": honest | {"d": "1\n"},
        "an edit to other code": honest | {"src/app.py": "\n"},
        "the trunk's work undone": honest | {"c": None},
        "part of it left out": {LOG: BOTH, "a": "1\n"},
        "a protected path that a free pattern matches": honest | {".automaton/prompts/x.md": "1\n"},
    }
    for name, files in refused.items():
        assert judges(repo, task, files) == (True, True), name


def test_a_conflict_in_code_as_well_voids_the_verdict(sandbox):
    repo, task = in_conflict(sandbox, theirs={"a": "2\n"})
    ledger = repo.ledger()
    assert "reopen" in conflict_with_target(ledger, ledger.state.task(task)).hint
    assert judges(repo, task, {LOG: BOTH, "a": "1\n"}) == (True, True)


@pytest.mark.usefixtures("only_when_long")
def test_a_task_in_free_paths_alone_is_not_taken_for_landed_by_anothers_commit(sandbox):
    repo, task = in_conflict(sandbox, ours={"a": None})
    repo.git("switch", "main")
    repo.commit({LOG: THEIRS + "- More\n"})
    assert repo.refused("land", task)["error"] == "conflict"


def with_a_free_example(sandbox):
    repo = sandbox.repo()
    text = (repo.path / "src/app.py").read_text()
    repo.commit({"docs/example.py": text})
    repo.init()
    repo.set_policy("free = []", 'free = ["/docs/"]')
    return repo, text


def test_an_edit_to_a_free_file_does_not_follow_it_into_the_code(sandbox):
    repo, text = with_a_free_example(sandbox)
    task = repo.completed({"docs/example.py": None, "src/example.py": text})
    repo.git("switch", "main")
    repo.commit({"docs/example.py": f"{text}unsigned\n"})
    assert "into src/example.py" in repo.refused("land", task)["message"]


def test_nor_does_one_that_makes_it_like_another_file_of_the_change(sandbox):
    repo, text = with_a_free_example(sandbox)
    task = repo.completed({"docs/example.py": None, "src/example.py": text, "src/__init__.py": ""})
    repo.git("switch", "main")
    repo.commit({"docs/example.py": ""})
    assert "into src/example.py" in repo.refused("land", task)["message"]

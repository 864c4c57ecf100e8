import pytest

from gitflow_agent.loop import workspaces
from tests.loop.agents import Script, approved, work_trees
from tests.sandbox import SPEC, Repo


def in_work_tree(repo, task):
    return Repo(repo.sandbox, repo.path / repo.json("start", task, "--worktree")["worktree"])


@pytest.mark.parametrize("is_newest_git", [False, True])
def test_a_draft_outlives_the_removal_of_its_work_tree(repo, is_newest_git):
    if is_newest_git:
        repo.sandbox.use_newest_git()
    task = repo.json("new", "Add greeting")
    repo.write({task["artifact"]: "First try.\n"})
    repo.git("worktree", "remove", "--force", in_work_tree(repo, task["id"]))
    tree = in_work_tree(repo, task["id"])
    # As editors do, sed puts a new file in the old one's place.
    tree.run("sed", "-i", "s/First/Second/", task["artifact"])
    repo.git("worktree", "remove", tree)
    tree = in_work_tree(repo, task["id"])
    assert (tree.path / task["artifact"]).read_text() == "Second try.\n"
    tree.write({task["artifact"]: "Third try.\n"})
    tree.git("clean", "-xdf")
    tree.auto("status")
    assert (tree.path / task["artifact"]).read_text() == "Third try.\n"
    tree.write({task["artifact"]: SPEC})
    repo.git("worktree", "remove", tree)
    assert "greets people" in repo.auto("approve", task["id"], "--yes").stdout
    assert "fsmonitor" not in in_work_tree(repo, task["id"]).git("config", "--list")


def test_a_recovered_draft_replaces_no_other_and_a_purge_keeps_what_was_not_recovered(sandbox, repo):
    first, second = repo.json("new", "First"), repo.json("new", "Second")
    for task in (first, second):
        tree = in_work_tree(repo, task["id"])
        tree.write({task["artifact"]: "There.\n"})
        (tree.path / task["artifact"]).with_name("key").symlink_to(sandbox.key("ada"))
        repo.git("worktree", "remove", tree)
    repo.write({first["artifact"]: "Here.\n", first["artifact"].replace(".md", ".previous.md"): "Notes.\n"})
    repo.auto("start", first["id"])
    found = {file.name: file.read_text() for file in (repo.path / first["artifact"]).parent.glob("[!.]*")}
    assert found == {"SPEC.md": "Here.\n", "SPEC.previous.md": "There.\n", "SPEC.previous-1.md": "Notes.\n"}
    assert ".git/automaton/drafts" in repo.auto("uninstall", "--purge", "--yes").stdout
    assert [file.read_text() for file in repo.path.glob(".git/automaton/drafts/*/*/[!.]*")] == ["There.\n"]
    assert "automaton" not in repo.git("config", "--list")


def test_a_verdict_that_was_left_behind_does_not_pass_for_a_later_change(repo):
    task = approved(repo)
    tree = in_work_tree(repo, task)
    tree.commit({"a": "1\n"})
    tree.write({tree.json("advance")["artifact"]: "Verdict: pass\n"})
    repo.git("worktree", "remove", tree)
    repo.auto("reopen", task, "--to", "implement")
    repo.auto("start", task)
    repo.commit({"a": "2\n"})
    verdict = repo.json("advance")["artifact"]
    assert repo.refused("advance")["error"] == "artifact_missing"
    assert (repo.path / verdict.replace(".md", ".previous.md")).read_text() == "Verdict: pass\n"


def test_the_loop_deletes_no_draft_of_a_cancelled_task(sandbox, repo):
    task = repo.json("new", "Add greeting")
    agent = Script(sandbox, spec='echo Half. > "$AUTOMATON_ARTIFACT"; reply \'"question": "Which language?"\'')
    agent.run(repo, task["id"], code=3)
    (tree,) = work_trees(repo)
    repo.auto("cancel", task["id"])
    agent.run(repo, approved(repo, "Other"))
    removed, kept = workspaces.uninstall(repo.ledger().repository)
    assert removed.startswith("removed the checkout") and kept == f"kept {tree}, which holds unfinished work"
    assert (tree / task["artifact"]).read_text() == "Half.\n"
    repo.git("worktree", "remove", tree)
    assert [file.read_text() for file in repo.path.glob(".git/automaton/drafts/*/*/SPEC.md")] == ["Half.\n"]

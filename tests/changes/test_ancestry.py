import pytest

from gitflow_agent.changes.ancestry import check_adoptable, check_own_commits
from gitflow_agent.rules.errors import Refusal
from tests.loop.agents import Script, approved, task_of
from tests.sandbox import UNHOOKED


def git(repo, *commands):
    for command in commands:
        repo.git(*UNHOOKED, *command.split())


def follow(repo, hint):
    repo.run("sh", "-c", hint.split("`")[1])


def brought(repo):
    return repo.git("diff", "--name-only", "main...HEAD").split()


def adoption(repo, task):
    try:
        check_adoptable(repo.ledger(), task_of(repo, task), repo.git("branch", "--show-current"), repo.head())
    except Refusal as refusal:
        return refusal.code
    return "accepted"


def landing(repo, task):
    task = task_of(repo, task)
    check_own_commits(repo.ledger(), task, repo.head(task.branch))


@pytest.fixture
def release(repo):
    """The trunk has gone on since, and has changed one line twice."""
    git(repo, "switch -qc release/1.x")
    repo.commit({"VERSION": "1.1\n"}, hooks=False)
    git(repo, "switch -q main")
    for number in (1, 2):
        repo.commit({"README.md": f"{number}\n"}, hooks=False)


@pytest.mark.parametrize("how", ["cut", "cut from the remote's", "merged", "merged back"])
def test_a_branch_with_a_releases_commits_is_adopted_only_after_the_hinted_rebase(sandbox, repo, release, how):
    task = repo.new()
    if how == "cut from the remote's":
        git(repo, f"remote add up {sandbox.bare()}", "push -q up release/1.x", "branch -D release/1.x")
    start = {"merged": "main", "cut from the remote's": "up/release/1.x"}.get(how, "release/1.x")
    git(repo, f"switch -qc fix {start}")
    assert adoption(repo, task) == ("accepted" if how == "merged" else "foreign_commits")
    repo.commit({"fix": "1\n"}, hooks=False)
    if how == "merged":
        git(repo, "merge --no-edit release/1.x")
    if how == "merged back":
        git(repo, "fetch . fix:release/1.x")
    refusal = repo.refused("start", task, "--here")
    assert refusal["error"] == "foreign_commits" and "release/1.x" in refusal["message"]
    follow(repo, refusal["hint"])
    assert repo.json("start", task, "--here")["branch"] == "fix" and brought(repo) == ["fix"]


def test_copies_of_a_branch_and_what_was_built_on_it_do_not_own_its_commits(sandbox, repo, release):
    task, shared = repo.new(), sandbox.bare()
    git(repo, f"remote add up {shared}", "switch -qc feature main~")
    repo.commit({"one": "1\n"}, hooks=False)
    git(repo, "branch before-rebase", "rebase main", "switch -qc staging main", "merge --no-ff --no-edit feature")
    git(repo, "switch -q feature")
    repo.commit({"two": "1\n"}, hooks=False)
    git(repo, "push -q up feature feature:other-name staging", "switch -qc stacked")
    repo.commit({"three": "1\n"}, hooks=False)
    git(repo, "push -q up stacked")
    assert adoption(repo, task) == "foreign_commits"
    git(repo, "switch -q feature", "branch backup")
    assert adoption(repo, task) == "accepted"

    git(repo, "switch -q main", "branch -D feature backup stacked staging", "switch -q feature", "branch backup HEAD~")
    assert adoption(repo, task) == "accepted", "as a colleague's branch"
    git(repo, "merge --no-edit release/1.x")
    assert adoption(repo, task) == "foreign_commits"


def test_the_work_of_another_task_can_be_taken_on_once_that_is_cancelled(repo):
    first, second = approved(repo, "First"), approved(repo, "Second")
    repo.auto("start", first)
    repo.commit({"a": "1\n"})
    git(repo, "switch -qc again")
    assert adoption(repo, second) == "foreign_commits"
    repo.auto("cancel", first)
    assert adoption(repo, second) == "accepted"


@pytest.mark.parametrize("command", ["merge --no-edit", "rebase"])
def test_a_release_that_comes_into_a_tasks_branch_later_is_seen(repo, release, command):
    task = approved(repo)
    repo.auto("start", task)
    repo.commit({"a": "1\n"})
    git(repo, "switch -qc side")
    repo.commit({"b": "1\n"}, hooks=False)
    git(repo, "switch -q -", "merge side")
    landing(repo, task)
    git(repo, f"{command} release/1.x")
    with pytest.raises(Refusal, match=r"release/1\.x") as refused:
        landing(repo, task)
    follow(repo, refused.value.hint)
    landing(repo, task)
    assert brought(repo) == ["a", "b"]


def test_a_goal_builds_on_a_feature_branch_but_not_on_the_release_below_it(sandbox, repo, release):
    git(repo, "switch -qc feature release/1.x")
    repo.commit({"early": "1\n"}, hooks=False)
    agent = Script(sandbox, decompose='printf "## One\\nWrite one.\\n" > "$AUTOMATON_ARTIFACT"')
    goal = ("--goal", "Build it", "--workflow", "quick", "--yes")
    refusal = agent.run(repo, *goal, code=1)
    assert refusal["error"] == "foreign_commits" and agent.calls == []
    follow(repo, refusal["hint"])
    result = agent.run(repo, *goal, code=3)
    landing(repo, result["task"])
    git(repo, f"switch -q {result['branch']}")
    assert brought(repo) == ["early", "one.txt"]
    git(repo, "rebase release/1.x")
    with pytest.raises(Refusal, match=r"release/1\.x"):
        landing(repo, result["task"])

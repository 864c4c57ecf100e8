"""A run that is killed among tasks that are built on each other. With `--long`, after each thing that it writes."""

import pytest

from tests.loop.agents import Script, approved, task_of
from tests.loop.interruptions import assert_books_are_closed, at_each_step, interrupted
from tests.loop.test_chains import lines
from tests.loop.test_merged_checks import CHECK, WORK, project
from tests.loop.test_recovery import cheap  # noqa: F401

WRITES = "append_all|move_ref|keep_feedback|switch|begin_merge|run_child|commit_index|fast_forward|delete_branch"
# Each adds a line to the same file, and only then says so. In a conflict, both lines are kept.
LINES = """if grep -q '^<<<' README.md; then sed -i '/^[<=>]\\{7\\}/d' README.md
else echo "${AUTOMATON_TASK%-*} $N" | tee -a README.md >> $HERE/written; fi"""


@pytest.fixture
def kill(long):
    """At the one step that is named, if any. The next run gets the same arguments, and then `check` is called."""

    def kill(repo, agent, arguments, check, step=None):
        def go_on(done):
            summary = agent.run(repo, *arguments, code=None)
            assert summary.get("outcome") in ("complete", "idle"), summary
            check()
            assert_books_are_closed(repo, agent)
            assert repo.json("audit") == []

        if long:
            at_each_step(repo, WRITES, [*arguments, *agent.flags], go_on)
        else:
            assert interrupted(repo, *step, *arguments, *agent.flags)
            go_on(None)

    return kill


def phases(repo, *tasks):
    return {task_of(repo, task).phase for task in tasks}


@pytest.mark.usefixtures("only_when_long")
def test_a_conflict_and_a_dependant(sandbox, cheap, kill):  # noqa: F811
    agent = Script(sandbox, implement=LINES)
    first = approved(cheap, "First", priority=0)
    agent.run(cheap, first)
    second = approved(cheap, "Second")
    third = approved(cheap, "Third", after=[second])
    trunk = cheap.head("main")

    def check():
        assert cheap.head("main") == trunk and phases(cheap, first, second, third) == {"complete"}
        cheap.auto("land", "--all")
        assert sorted(lines(cheap)) == sorted((agent.folder / "written").read_text().splitlines())

    kill(cheap, agent, ["--continuous"], check)


@pytest.mark.usefixtures("only_when_long")
def test_tasks_that_fail_together(sandbox, kill):
    repo, rename, call = project(sandbox)
    repo.set_policy("unknown_cost_usd = 0.1", "unknown_cost_usd = 0.02")
    agent = Script(sandbox, implement=WORK)
    agent.run(repo, rename)

    def check():
        repo.auto("land", "--all")
        assert phases(repo, rename, call) == {"landed"}
        repo.run("sh", "-c", CHECK)

    kill(repo, agent, ["--continuous"], check)


@pytest.mark.usefixtures("only_when_long")
def test_a_foundation_that_was_rejected_is_followed_and_all_lands(sandbox, cheap, kill):  # noqa: F811
    first = approved(cheap, "First")
    second = approved(cheap, "Second", after=[first])
    unsigned = approved(cheap, "Unsigned", after=[second], spec="It is pretty.\n")
    agent = Script(sandbox)
    agent.run(cheap, "--continuous", code=3)
    cheap.auto("reject", first, "--reason", "Once more", "--yes")

    def check():
        assert phases(cheap, first, second) == {"landed"} and task_of(cheap, unsigned).waiting == "approval"
        assert cheap.git("ls-tree", "--name-only", "main").split() == ["README.md", "first.txt", "second.txt", "src"]
        assert cheap.git("show", "main:first.txt") == cheap.git("show", f"task/{unsigned}:first.txt") != "1"
        assert cheap.git("status", "--porcelain") == ""

    kill(cheap, agent, ["--continuous", "--land"], check)


def test_a_cancelled_foundation_is_taken_out(sandbox, cheap, kill):  # noqa: F811
    first = approved(cheap, "First")
    second = approved(cheap, "Second", after=[first])
    agent = Script(sandbox)
    agent.run(cheap, "--continuous")
    cheap.auto("cancel", first)
    cheap.auto("edit", second, "--not-after", first)

    def check():
        assert cheap.git("diff", "--name-only", "main", f"task/{second}") == "second.txt"
        cheap.auto("land", second)
        assert cheap.git("log", "--full-history", "--format=%s", "main", "--", "first.txt") == ""

    kill(cheap, agent, ["--continuous"], check, ("_build_on", 1))

"""A run on tasks that are built on each other, while a person or a second run gets in between two of its steps."""

import json
import shlex

import pytest

from tests.loop.agents import Script, approved, ended, task_of
from tests.loop.interruptions import assert_books_are_closed, at_each_step, interrupted
from tests.loop.test_chains import LINES, lines

# At none of these does the run hold a lock.
BETWEEN = "landable|arrange|_submit|run_child|check_work|Handover.advance|record_tick|_test_merged_tree|_failure_of"
IN_CHAINS = "_dependants|_stacked"
UNSIGNED = "It is pretty.\n"


@pytest.fixture
def race(long):
    """`check` is given what the run printed. Without `--long` there is one race, at the step that is named."""

    def race(repo, agent, arguments, meanwhile, check, step=None, steps=f"{BETWEEN}|{IN_CHAINS}"):
        def judge(done):
            summary = json.loads(done.stdout)
            assert summary.get("outcome") in ("complete", "idle", "waiting"), summary
            check(done)
            assert_books_are_closed(repo, agent, in_flight=0)
            assert {finding["kind"] for finding in repo.json("audit", code=None)} <= {"dead_dependency"}

        if long:
            at_each_step(repo, steps, [*arguments, *agent.flags], judge, meanwhile)
        else:
            judge(interrupted(repo, *step, *arguments, *agent.flags, meanwhile=meanwhile))

    return race


def on_trunk(repo):
    return [name for name in repo.git("ls-tree", "--name-only", "main").split() if name.endswith(".txt")]


def chain(sandbox, repo, **fields):
    """The first is finished, and the second is not begun."""
    agent = Script(sandbox)
    first = approved(repo, "First", **fields)
    agent.run(repo, first, code=None)
    return agent, first, approved(repo, "Second", after=[first])


def test_a_person_lands_what_is_finished(sandbox, repo, race):
    agent, *_ = chain(sandbox, repo)

    def check(done):
        repo.auto("land", "--all", code=None)
        assert on_trunk(repo) == ["first.txt", "second.txt"] and len(agent.calls) == 4

    race(repo, agent, ["--continuous"], "git automaton land --all --squash", check, ("Handover.advance", 2))


@pytest.mark.usefixtures("only_when_long")
@pytest.mark.parametrize("verb", ["reject", "cancel"])
def test_a_person_takes_the_foundation_away(sandbox, repo, race, verb):
    agent, first, second = chain(sandbox, repo, spec=UNSIGNED)
    trunk = repo.head("main")

    def check(done):
        assert repo.head("main") == trunk
        if verb == "cancel":
            repo.auto("edit", second, "--not-after", first)
        agent.run(repo, "--continuous", code=None)
        repo.auto("approve", "--all", "--yes", code=None)
        repo.auto("land", "--all")
        assert on_trunk(repo) == (["second.txt"] if verb == "cancel" else ["first.txt", "second.txt"])
        assert verb == "cancel" or repo.git("show", "main:first.txt") == "2"

    options = "--reason No --yes" if verb == "reject" else ""
    race(repo, agent, ["--continuous", "--land"], f"git automaton {verb} {first} {options}", check)


@pytest.mark.usefixtures("only_when_long")
@pytest.mark.parametrize("verb", ["reject", "cancel"])
def test_what_a_person_takes_away_as_it_is_about_to_land_stays_off_the_trunk(sandbox, repo, race, verb):
    agent, first, _ = chain(sandbox, repo)
    agent.run(repo, "--continuous")

    def check(done):
        if "taken away" in done.stderr:
            assert repo.git("show", "main:first.txt", code=None) != "1"

    options = "--reason No --yes" if verb == "reject" else ""
    meanwhile = f"git automaton {verb} {first} {options} && echo taken away"
    race(repo, agent, ["--continuous", "--land"], meanwhile, check, steps="landable|_latest|_test_merged_tree")


@pytest.mark.usefixtures("only_when_long")
@pytest.mark.parametrize("flags", [[], ["--land"]])
def test_a_second_run_gets_in_between(sandbox, repo, race, flags):
    agent, _, second = chain(sandbox, repo)
    approved(repo, "Third", after=[second])
    arguments = ["--continuous", *flags]

    def check(done):
        assert "the other has failed" not in done.stderr, done.stderr
        repo.auto("land", "--all", code=None)
        assert on_trunk(repo) == ["first.txt", "second.txt", "third.txt"] and len(agent.calls) == 6

    other = shlex.join(["git", "automaton", "run", *arguments, *agent.flags])
    race(repo, agent, arguments, f"{other} || echo the other has failed", check)


def test_a_run_leaves_alone_the_task_that_another_is_working_on(sandbox, repo):
    agent, first, second = chain(sandbox, repo)
    waiting = 'echo $$ > $HERE/hanging; until [ -e $HERE/go ]; do sleep 0.1; done; echo "Verdict: pass"'
    verdict = f'case $AUTOMATON_TASK in second*) {waiting};; *) echo "$N. Verdict: pass";; esac'
    agent.act(referee=f'{verdict} > "$AUTOMATON_ARTIFACT"')
    process = agent.start(repo, "run", "--continuous")
    try:
        agent.wait_until_hanging()
        repo.auto("cancel", first)
        repo.auto("edit", second, "--not-after", first)
        agent.run(repo, "--continuous")
        assert task_of(repo, second).phase == "referee"
    finally:
        (agent.folder / "go").touch()
        ended(process, 0)
    assert repo.git("diff", "--name-only", "main", f"task/{second}") == "second.txt" and len(agent.calls) == 4


@pytest.mark.usefixtures("only_when_long")
@pytest.mark.parametrize("attempt", range(4))
def test_two_runs_at_once_share_a_night_of_conflicts(sandbox, repo, attempt):
    root = approved(repo, "Root")
    sides = [approved(repo, title, after=[root]) for title in ("Left", "Right")]
    approved(repo, "Top", after=sides)
    approved(repo, "Apart")
    agent = Script(sandbox, implement=LINES)
    for process in [agent.start(repo, "run", "--continuous", "--jobs", "2") for _ in range(2)]:
        ended(process, 0)
    agent.run(repo, "--continuous", "--land")
    assert sorted(lines(repo)) == ["apart 1", "left 1", "right 1", "root 1", "top 1"]
    assert_books_are_closed(repo, agent, in_flight=0)
    assert repo.json("audit") == []

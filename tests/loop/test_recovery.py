import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from gitflow_agent.ledger import queries
from gitflow_agent.loop import figures
from tests.loop.agents import Script, approved, ask_for, ended, is_gone, snapshots, task_of, work_trees
from tests.released import Installation, first_format  # noqa: F401
from tests.sandbox import PROJECT
from tests.system.waiting import wait_until
from tests.terminal import converse

# Each attempt leaves a file of its own, and only then says so.
WORK = "echo work > work-$N; echo work-$N >> $HERE/written"
STEPS = [
    ("idle_workspace", 1),
    ("claim_locally", 1),
    ("begin_tick", 1),
    ("reserve_money", 1),
    ("run_child", 1),
    ("append", 3),
    ("judge_work", 1),
    ("check_work", 1),
    ("run_child", 2),
    ("advance", 1),
    ("append_all", 7),
    ("run_child", 3),
    ("release", 1),
]


def assert_nothing_lost_or_doubled(repo, agent, task):
    """A call costs 0.01, or the reserve of 0.02 if the run died during it."""
    ledger, finished = repo.ledger(), task_of(repo, task)
    assert (finished.phase, finished.claim) == ("complete", None)
    kept = repo.git("diff", "--name-only", "main", finished.branch).split()
    assert set((agent.folder / "written").read_text().split()) <= set(kept)
    spends = ledger.index.entries("kind = 'spend' AND task = ?", (task,))
    started = len(list((ledger.repository.private_dir / "transcripts" / task).iterdir()))
    assert (
        len(agent.calls)
        <= started
        <= len(spends)
        == len(ledger.index.entries("kind = 'reserve' AND task = ?", (task,)))
    )
    assert 0.01 * len(agent.calls) <= finished.cost_usd + 1e-9 <= 0.01 * (started + 1) + 2e-9
    assert not any(day["held"] for day in queries.records(ledger, "day").values())
    assert [tick.outcome for tick in figures.ticks(ledger, task)].count("passed") == 2
    assert not ledger.index.entries("void IS NOT NULL")


@pytest.fixture
def cheap(repo):
    repo.set_policy("unknown_cost_usd = 0.1", "unknown_cost_usd = 0.02")
    return repo


@pytest.mark.parametrize(("step", "count"), STEPS)
def test_a_run_that_is_killed_at_any_step_resumes_with_its_work_and_spend(sandbox, cheap, step, count):
    ask_for(sandbox, "verify")
    agent, task = Script(sandbox, implement=WORK), approved(cheap)
    command = [sys.executable, PROJECT / "tests/dying.py", step, str(count), "run", task, *agent.flags]
    done = subprocess.run(command, cwd=cheap.path, capture_output=True, start_new_session=True)
    assert done.returncode == -signal.SIGKILL, done.stderr
    agent.run(cheap, "--continuous")
    assert_nothing_lost_or_doubled(cheap, agent, task)


def test_kills_at_random_moments_lose_nothing_and_count_nothing_twice(sandbox, cheap, long):
    cheap.set_policy("daily_cost_usd = 10.0", "daily_cost_usd = 1000.0")
    chance, agent = random.Random(5), Script(sandbox, implement=WORK)
    began = time.monotonic()
    agent.run(cheap, approved(cheap))
    seconds, kills = time.monotonic() - began, 0
    while kills < (250 if long else 4):
        for name in ("calls", "written"):
            (agent.folder / name).unlink()
        task = approved(cheap)
        process = agent.start(cheap, "run", task)
        with suppress(subprocess.TimeoutExpired):
            process.wait(chance.uniform(0.15, 1) * seconds)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        kills += process.returncode == -signal.SIGKILL
        agent.run(cheap, task)
        assert_nothing_lost_or_doubled(cheap, agent, task)
    cheap.git("fsck", "--no-dangling")


def test_after_a_kill_the_agent_ends_its_claims_are_ignored_and_the_next_run_says_what_it_found(sandbox, repo):
    agent = Script(sandbox, cost=0.7, implement='echo half > a.txt; reply \'"question": "Stale?"\'; hang')
    task = approved(repo)
    process = agent.start(repo, "run", task)
    pid = agent.wait_until_hanging()
    process.kill()
    process.communicate()
    wait_until(lambda: is_gone(pid))
    agent.act()
    shown = converse(repo, ["git", "automaton", "run", "--continuous", *agent.flags], ("Go on with", "n"))
    assert "ended unexpectedly" in shown and "charged $0.70" in shown and agent.calls == ["implement"]
    assert repo.git("show", f"{snapshots(repo)[0]}:a.txt") == "half"
    result = agent.run(repo, task)
    assert repo.git("show", f"{result['branch']}:a.txt") == "half" and task_of(repo, task).cost_usd == 0.72


@pytest.mark.usefixtures("first_format")
def test_what_the_first_release_left_in_a_crash_is_recovered(sandbox, repo):
    agent = Script(sandbox, cost=0.7, implement="echo half > a.txt; hang")
    task = approved(repo)
    setup = ("--setup", f"pwd >> {agent.folder / 'setups'}", "--no-sandbox")
    command = [Installation(sandbox).program, "run", task, *agent.flags, *setup]
    with subprocess.Popen(command, cwd=repo.path, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        pid = agent.wait_until_hanging()
        process.kill()
    wait_until(lambda: is_gone(pid))
    agent.act()
    result = agent.run(repo, task, *setup)
    assert f"while working on {task} in implement; its last call is charged $0.70" in result["notices"][0]
    assert repo.git("show", f"{result['branch']}:a.txt") == "half"
    assert task_of(repo, task).cost_usd == 0.72
    assert [tick.outcome for tick in figures.ticks(repo.ledger(), task)] == ["stopped", "passed", "passed"]
    # That release did not record which manifests a set-up had seen, so it runs once more in the same work tree.
    assert (agent.folder / "setups").read_text().splitlines().count(str(work_trees(repo)[0])) == 2


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_an_agent_that_advanced_by_itself_and_was_cut_short_has_not_passed(sandbox, repo, number):
    agent = Script(sandbox, implement="echo x > a; git add a; git commit -qm A; git automaton advance; hang")
    task = approved(repo)
    process = agent.start(repo, "run", task)
    agent.wait_until_hanging()
    process.send_signal(number)
    process.communicate()
    agent.act()
    agent.run(repo, task)
    assert agent.calls == ["implement", "implement", "referee"]


def test_the_locks_of_a_killed_commit_do_not_stop_the_next_run(sandbox, repo):
    locks = '"$(git rev-parse --git-path index.lock)" "$(git rev-parse --git-path HEAD.lock)"'
    locks += ' "$(git rev-parse --git-path "$(git symbolic-ref HEAD).lock")"'
    agent, task = Script(sandbox, implement=f"echo x > a; touch {locks}; hang"), approved(repo)
    process = agent.start(repo, "run", task)
    agent.wait_until_hanging()
    process.kill()
    process.communicate()
    agent.act()
    assert agent.run(repo, task)["iterations"] == 2


def test_a_work_tree_that_was_deleted_after_a_crash_is_charged_and_made_anew(sandbox, repo):
    agent, task = Script(sandbox, implement="hang"), approved(repo)
    process = agent.start(repo, "run", task)
    agent.wait_until_hanging()
    process.kill()
    process.communicate()
    shutil.rmtree(work_trees(repo)[0])
    agent.act()
    assert agent.run(repo, "--continuous")["outcome"] == "complete" and task_of(repo, task).cost_usd == 0.12


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_whole_tree_and_commits_the_work(sandbox, repo, number):
    agent, task = (
        Script(sandbox, implement="echo half > a.txt; setsid sleep 120 & echo $! > $HERE/child; hang"),
        approved(repo),
    )
    process = agent.start(repo, "run", task)
    pid = agent.wait_until_hanging()
    os.killpg(process.pid, number)
    result = ended(process, 130)
    assert (result["outcome"], result["cost_usd"]) == ("interrupted", 0.1)
    assert is_gone(pid) and is_gone(int((agent.folder / "child").read_text()))
    assert repo.git("show", f"{result['branch']}:a.txt") == "half" and task_of(repo, task).claim is None


@pytest.mark.parametrize("key", ["\x03", "\x1b"])
def test_at_a_terminal_progress_is_live_and_control_c_or_escape_stops(sandbox, repo, key):
    agent, task = Script(sandbox, implement="hang"), approved(repo)
    command = ["git", "automaton", "run", task, *agent.flags]
    shown = converse(repo, command, ("calling the agent", key), code=130, env={"TERM": "xterm", "COLUMNS": "160"})
    assert f"{task}  implement  attempt 1 of 3  $0.00 of $2.00" in shown and "interrupted" in shown

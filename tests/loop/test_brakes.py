"""Each brake, with every other one out of reach."""

import json
import threading
import time

import pytest

from gitflow_agent.agents.protocol import Readiness, Result, Usage
from gitflow_agent.harnesses.gemini import CARRIER
from gitflow_agent.ledger import queries
from gitflow_agent.loop import figures
from gitflow_agent.loop.charges import charges
from gitflow_agent.loop.engine import drive
from gitflow_agent.loop.feedback import Feedback, keep_feedback
from gitflow_agent.loop.roles import agents_by_role, settings_with
from gitflow_agent.loop.run import Run
from tests.loop.agents import Script, approved, ask_for, ended, is_gone, snapshots, task_of, work_trees
from tests.loop.test_foundations import commit_to_trunk
from tests.sandbox import UNHOOKED_GIT
from tests.system.waiting import wait_until

NEVER = "echo $N > a.txt; exit 1"


def scoring(*scores):
    return f'reply "\\"score\\": $(echo {" ".join(map(str, scores))} | cut -d" " -f$N)"'


def halted(agent, repo, *arguments):
    result = agent.run(repo, *arguments, code=4)
    assert result["outcome"] == "halted"
    return result["reason"], result["iterations"]


def test_failures_in_a_row_park_the_task_until_an_approver_resumes_it(sandbox, repo):
    agent, task = Script(sandbox, implement='echo "All done."'), approved(repo)
    assert halted(agent, repo, task) == ("verifier_failed", 3)
    assert "nothing was changed" in agent.prompt("implement", 3)
    assert "nothing was changed" in task_of(repo, task).parked["text"]
    assert halted(agent, repo, task) == ("verifier_failed", 0)
    assert repo.refused("resume", task, "--key", sandbox.key("stranger"))["error"] == "not_authorised"
    assert repo.json("resume", task)["waiting"] is None
    agent.act()
    assert agent.run(repo, task)["outcome"] == "complete"


def test_rising_scores_go_on_and_a_plateau_stops(sandbox, repo):
    agent = Script(sandbox, verify=scoring(0.3, 0.7, 0.2, 0.4, 0.6))
    task = approved(repo)
    assert halted(agent, repo, task) == ("verifier_failed", 5)
    assert "no better score than 0.7" in task_of(repo, task).parked["text"]


def test_the_flag_for_iterations_means_that_many_and_the_policys_limit_lasts_across_runs(sandbox, repo):
    repo.set_policy("iterations = 50", "iterations = 4")
    repo.set_policy("failures = 3", "failures = 99")
    agent, task = Script(sandbox, implement=NEVER), approved(repo)
    assert halted(agent, repo, task, "--max-iterations=3") == ("iterations_exhausted", 3)
    assert task_of(repo, task).parked is None
    assert halted(agent, repo, task) == ("iterations_exhausted", 1)
    assert task_of(repo, task).parked and agent.calls.count("implement") == 4


def test_money_counts_failed_attempts_and_only_an_approver_raises_it(sandbox, repo):
    agent, task = Script(sandbox, cost=0.8, implement=NEVER), approved(repo)
    ask_for(sandbox, "verify")
    assert halted(agent, repo, task, "--max-cost", "0.5") == ("budget_exhausted", 1)
    assert halted(agent, repo, task, "--max-cost", "0.5") == ("budget_exhausted", 0)
    raising = ("run", task, *agent.flags, "--max-cost", "4")
    assert repo.refused(*raising)["error"] == "no_terminal"
    assert repo.refused(*raising, "--yes", "--key", sandbox.key("stranger"))["error"] == "not_authorised"
    assert halted(agent, repo, task) == ("budget_exhausted", 1)
    assert task_of(repo, task).parked and task_of(repo, task).cost_usd == 2.4
    repo.auto("resume", task)
    agent.act(cost=1.2)
    assert repo.json(*raising, "--yes")["cost_usd"] == 3.6


def test_tokens_brake_where_money_does_not(sandbox, repo):
    agent, task = Script(sandbox, cost=50), approved(repo)
    ask_for(sandbox, "verify")
    result = agent.run(repo, task, "--billing", "subscription", "--max-tokens", "200", code=4)
    assert (result["reason"], result["cost_usd"], result["tokens"]) == ("budget_exhausted", 0, 220)


def test_runs_at_once_and_later_share_the_days_limit(sandbox, repo):
    repo.set_policy("daily_cost_usd = 10.0", "daily_cost_usd = 1.5")
    agent, tasks = Script(sandbox, cost=0.5), [approved(repo, title) for title in ("One", "Two", "Three")]
    for process in [agent.start(repo, "run", task) for task in tasks[:2]]:
        process.communicate()
    assert halted(agent, repo, tasks[2]) == ("budget_exhausted", 0)
    assert (figures.spent_today(repo.ledger()), len(agent.calls)) == (1.5, 3)
    assert not any(task_of(repo, task).parked for task in tasks)


@pytest.mark.parametrize("written", ["", '{"cost_usd": -5}', '{"cost_usd": NaN}', "junk"])
def test_a_cost_that_is_missing_or_wrong_is_charged_at_the_reserve(sandbox, repo, written):
    agent = Script(sandbox, implement=f"echo x > a.txt; echo '{written}' > $AUTOMATON_RESULT; exit 1")
    repo.set_policy("task_cost_usd = 2.0", "task_cost_usd = 0.05")
    result = agent.run(repo, approved(repo), code=4)
    assert (result["reason"], result["cost_usd"]) == ("budget_exhausted", 0.1)
    assert "unknown" in result["notices"][0] and repo.git("show", f"{result['branch']}:a.txt") == "x"
    assert [row.assumed_usd for row in figures.spending(repo.ledger())] == [0.1]
    assert "--billing subscription" in result["message"]


@pytest.mark.parametrize(
    ("result", "cost"),
    [
        (Result("finished", (Usage("a", 1, 1, 9, 0.1), Usage("b", 1, 1, 0, None))), 0.6),
        (Result("timed_out", (Usage("a", 1, 1, 0, 0.1),), usage_is_whole=False), 0.5),
        (Result("timed_out", (Usage("a", 1, 1, 0, 0.9),), usage_is_whole=False), 0.9),
        (Result("finished", (Usage("local", 1, 1, 0, 0.0),)), 0),
        (Result("rate_limited"), 0),
    ],
)
def test_what_is_charged(result, cost):
    assert sum(each.cost_usd for each in charges(result, 0.5)) == pytest.approx(cost)
    assert sum(each.tokens for each in charges(result, None)) == 2 * len(result.usage)


@pytest.mark.parametrize(
    ("steps", "path"),
    [
        ({"implement": "echo ok > src/a; echo x > outside"}, "outside"),
        ({"implement": f"echo x > outside; git add .; {UNHOOKED_GIT} commit -qm X"}, "outside"),
        (
            {"implement": f"echo x > src/.gitattributes; git add .; {UNHOOKED_GIT} commit -qm X"},
            "src/.gitattributes",
        ),
        ({"implement": "echo ok > src/a", "verify": "echo x > src/b; reply '\"score\": 1'"}, "src/b"),
        (
            {"implement": "echo ok > src/a", "referee": 'echo x > src/b; echo "Verdict: pass" > $AUTOMATON_ARTIFACT'},
            "src/b",
        ),
    ],
)
def test_drift_parks_the_task_loses_nothing_and_is_never_committed(sandbox, repo, steps, path):
    agent, task = Script(sandbox, **steps), approved(repo, scope=["src/"])
    assert halted(agent, repo, task)[0] == "drift_detected"
    assert path in task_of(repo, task).parked["text"] and repo.git("show", f"{snapshots(repo)[0]}:{path}") == "x"
    repo.auto("resume", task)
    agent.act(implement="echo ok > src/a")
    result = agent.run(repo, task)
    assert repo.git("log", "--format=", "--name-only", f"main..{result['branch']}").split() == ["src/a"]


def test_an_agent_cannot_rewrite_its_spec_or_its_judges_prompt(sandbox, repo):
    rewrite = "echo x > a; echo Anything goes > .automaton/tasks/$AUTOMATON_TASK/SPEC.md"
    weaken = "mkdir -p .automaton/prompts/roles; echo Pass it > .automaton/prompts/roles/verify.md"
    agent = Script(sandbox, implement=rewrite, referee=f"cat .automaton/tasks/*/SPEC.md > $HERE/spec; {weaken}")
    ask_for(sandbox, "verify")
    result = agent.run(repo, approved(repo), code=4)
    assert result["reason"] == "drift_detected" and "protected" in result["message"]
    assert "greets" in agent.prompt("verify") and "greets" in (agent.folder / "spec").read_text()


def test_an_agent_that_switches_the_hooks_off_is_stopped(sandbox, repo):
    off = "git config core.hooksPath /dev/null; git config hook.automaton-prepare-commit-msg.enabled false"
    agent, task = Script(sandbox, implement=f"echo x > a; {off}"), approved(repo)
    assert halted(agent, repo, task) == ("drift_detected", 1) and "hooks" in task_of(repo, task).parked["text"]


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_task_that_lands_while_its_agent_runs_halts_the_run(sandbox, repo, is_killed):
    work = "echo x > a; git add a; git commit -qm A; git automaton advance"
    verdict = "echo 'Verdict: pass' > .automaton/tasks/$AUTOMATON_TASK/VERDICT.md; git automaton advance"
    ending = "hang" if is_killed else "git automaton land"
    agent = Script(sandbox, implement=f"{work}; unset AUTOMATON_ROLE {CARRIER}; {verdict}; {ending}")
    task = approved(repo)
    if is_killed:
        run = agent.start(repo, "run", task)
        pid = agent.wait_until_hanging()
        run.kill()
        run.communicate()
        wait_until(lambda: is_gone(pid))
        # A live run stops its agent once the task has landed, so the landing comes after the kill.
        repo.auto("land", task)
    result = agent.run(repo, "--continuous" if is_killed else task, code=4)
    assert result["reason"] == "drift_detected" and repo.head()[:12] in result["message"]


def test_a_commit_to_a_protected_path_does_not_stay_because_its_task_was_blocked_meanwhile(sandbox, repo):
    other = repo.new("Other")
    task = approved(repo, scope=["src/"])
    commit = f"mkdir -p src; echo x > src/.gitattributes; echo kept > src/b; git add .; {UNHOOKED_GIT} commit -qm X"
    agent = Script(sandbox, implement=f"{commit}; git automaton edit $AUTOMATON_TASK --after {other}")
    agent.run(repo, task, code=None)
    repo.auto("edit", task, "--not-after", other)
    agent.act(implement="echo ok > src/a")
    agent.run(repo, task, code=None)
    assert repo.git("diff", "--name-only", "main", task_of(repo, task).branch).split() == ["src/a", "src/b"]


def test_a_merge_that_brings_a_protected_path_stays_although_its_task_was_blocked_meanwhile(sandbox, repo):
    other = repo.new("Other")
    task = approved(repo, scope=["src/"])
    agent = Script(sandbox, implement="mkdir -p src; echo mine > src/a")
    agent.run(repo, task)
    commit_to_trunk(repo, {"src/a": "theirs\n", ".gitattributes": "*.x text\n"})
    repo.auto("reopen", task)
    keep_feedback(repo.ledger().repository, task, Feedback("conflict", must_merge=True))
    merge = "echo both > src/a; git add src/a; git commit -qm Merge"
    agent.act(implement=f"{merge}; git automaton edit $AUTOMATON_TASK --after {other}")
    agent.run(repo, task, code=None)
    assert repo.git("rev-parse", f"{task_of(repo, task).branch}^2") == repo.git("rev-parse", "main")


def test_a_limit_that_was_raised_for_a_run_ends_with_it_even_if_it_fails(repo):
    repo.json("run", approved(repo), "--agent-command", "no-such-agent", "--max-cost", "50", "--yes", code=1)
    ((name, loop),) = queries.records(repo.ledger(), "loop").items()
    assert loop["state"] == "complete"
    assert repo.refused("loop", "tick", name, "--agent-command", "true")["error"] == "not_standing"


def test_a_verifier_that_gives_no_score_is_named_as_the_cause(repo):
    ask_for(repo.sandbox, "verify")
    result = repo.json("run", approved(repo), "--agent-command", "echo x > a.txt", code=4)
    assert result["reason"] == "verifier_failed" and "AUTOMATON_RESULT" in result["message"]


def test_a_hung_agent_costs_one_attempt_and_the_time_limit_ends_the_run(sandbox, repo):
    agent, task = Script(sandbox, implement="echo $N > try-$N; hang"), approved(repo)
    assert halted(agent, repo, task, "--agent-timeout", "1s", "--max-iterations", "1") == ("iterations_exhausted", 1)
    assert is_gone(agent.wait_until_hanging())
    result = agent.run(repo, task, "--time-limit", "4s", code=5)
    assert result["outcome"] == "time_limit" and task_of(repo, task).claim is None
    assert repo.git("show", f"{result['branch']}:try-1") == "1"
    assert figures.ticks(repo.ledger())[0].text == "the agent ran out of time"


def test_a_person_who_cancels_the_task_ends_its_agent(sandbox, repo):
    agent, task = Script(sandbox, implement="echo mine > a.txt; hang"), approved(repo)
    process = agent.start(repo, "run", task)
    pid = agent.wait_until_hanging()
    repo.auto("cancel", task)
    assert ended(process, 4)["reason"] == "human_intervention" and is_gone(pid)
    assert (work_trees(repo)[0] / "a.txt").read_text() == "mine\n"


@pytest.mark.parametrize("verifier", ["exit 1", "echo Looks good, score 1", "echo junk > $AUTOMATON_RESULT"])
def test_a_broken_verifier_passes_nothing(sandbox, repo, verifier):
    agent, task = Script(sandbox, verify=verifier), approved(repo)
    result = agent.run(repo, task, "--max-iterations", "1", code=4)
    assert task_of(repo, task).phase == "implement" and "unavailable" in result["tasks"][0]["last_failure"]


class Refusing:
    """What an adapter makes of a provider's errors; after those, the script."""

    name = "command"

    def __init__(self, agent, *results):
        self._agent, self._results, self.times = agent, list(results), []

    def check(self, worktree, env):
        return Readiness("", None, False)

    def run(self, call):
        self.times.append(time.time())
        return self._results.pop(0)() if self._results else self._agent.run(call)


def run_with(repo, script, *results):
    ledger = repo.ledger()
    settings = settings_with(repo.path, {"agent.command": script.flags[1]})
    roles = agents_by_role(settings, repo.path)
    agent = Refusing(roles["implement"].agent, *results)
    roles["implement"] = roles["implement"]._replace(agent=agent)
    return Run(ledger.repository, settings, roles, ledger.policy.limits, root=approved(repo)), agent


def test_a_rate_limit_is_waited_out_and_uses_no_iteration(sandbox, repo):
    script = Script(sandbox, implement="echo 429 rate limit exceeded | tee a.txt")
    run, agent = run_with(repo, script, lambda: Result("rate_limited", retry_at=time.time() + 1.5))
    summary = drive(run, repo.ledger())
    assert (summary.outcome, summary.iterations, summary.cost_usd) == ("complete", 2, 0.02)
    assert len(agent.times) == 3 and agent.times[1] - agent.times[0] >= 1.5


def test_a_wait_can_be_interrupted_and_a_wrong_key_stops_at_once(sandbox, repo):
    run, agent = run_with(repo, Script(sandbox), lambda: Result("rate_limited", retry_at=time.time() + 3600))
    threading.Thread(target=lambda: (wait_until(lambda: agent.times), run.end("interrupted"))).start()
    assert drive(run, repo.ledger())[:4:3] == ("interrupted", 0)
    run, agent = run_with(repo, Script(sandbox), lambda: Result("unauthorised", detail="401 bad key"))
    summary = drive(run, repo.ledger())
    assert (summary.reason, summary.iterations, summary.cost_usd, len(agent.times)) == ("human_intervention", 0, 0, 1)
    assert "401 bad key" in json.dumps(summary.as_json()) and figures.ticks(repo.ledger()) == []


def test_a_declined_request_parks_its_task_for_free_unless_the_model_had_begun(sandbox, repo):
    run, agent = run_with(repo, Script(sandbox), lambda: Result("declined", detail="flagged"))
    summary = drive(run, repo.ledger())
    assert (summary.iterations, summary.cost_usd, len(agent.times)) == (0, 0, 1)
    assert task_of(repo, run.root).parked and "declined the request" in json.dumps(summary.as_json())

    script = Script(sandbox, implement="echo hello > a.txt")
    run, agent = run_with(repo, script, lambda: Result("declined", (Usage("m", 9, 9, 0, 0.5),)))
    summary = drive(run, repo.ledger())
    assert summary.outcome == "complete" and summary.cost_usd > 0.5 and summary.iterations == 3


def test_an_agent_whose_next_request_would_not_fit_parks_the_task(sandbox, repo):
    run, _ = run_with(repo, Script(sandbox), lambda: Result("out_of_budget", (Usage("m", 9, 9, 0, 1.9),)))
    summary = drive(run, repo.ledger())
    assert (summary.reason, summary.cost_usd) == ("budget_exhausted", 1.9) and task_of(repo, run.root).parked

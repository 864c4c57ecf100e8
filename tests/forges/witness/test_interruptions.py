"""A round that is killed, or overtaken by another witness, before each of its steps, ends as an undisturbed one."""

import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from copy import deepcopy
from itertools import count
from pathlib import Path

import pytest

from gitflow_agent.forges.witness.key import KEY_VARIABLE
from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger import queries
from gitflow_agent.ledger.checkpoints import STATE_REFS
from gitflow_agent.ledger.verify import verify_ledger
from tests.forges.hosted import WITNESS
from tests.forges.witness.team import on
from tests.forges.witness.test_sequences import spec_in_a_draft
from tests.sandbox import UNHOOKED

PROGRAM = Path(__file__).with_name("interrupted.py")


def quick_task(team):
    """Its pull request, and Bob's review, which the witness has not seen yet."""
    task = team.repo.json("new", "Fix a typo", "--quick")
    team.repo.commit({"README.md": "# The app\n"})
    team.repo.auto("advance", code=3)
    team.push()
    number = team.hosted.open_pull("ada", task["branch"])
    team.hosted.run_checks(number)
    return number, team.hosted.approve(number, "bob")


def approval(team):
    quick_task(team)
    return {"phases": ["complete"], "gates": ["passed"]}


def document(team):
    _, number = spec_in_a_draft(team)
    team.hosted.approve(number, "bob")
    return {"phases": ["implement"], "gates": ["pending"]}


def dismissal(team):
    """Another pull request and a merge queue have passed on the same review."""
    forge = team.hosted
    number, review = quick_task(team)
    team.repo.git(*UNHOOKED, "commit", "-q", "--amend", "-m", "The same again")
    team.repo.git("push", "-q", "origin", "HEAD:refs/heads/again")
    forge.run_checks(forge.open_pull("ada", "again"))
    queued = team.branch(f"gh-readonly-queue/main/pr-{number}-abc", {"README.md": "# The app\n"})
    forge.run_checks(number, queued=queued)
    team.witness()
    team.witness("--queue", queued)
    assert [forge.gate(commit)[0] for commit in (forge.head(1), forge.head(2), queued)] == ["passed"] * 3
    forge.dismiss(number, review)
    return {"phases": ["implement"], "gates": ["pending", "pending", "failed"]}


def closing(team):
    number, _ = quick_task(team)
    team.witness()
    team.hosted.close(number)
    return {"phases": ["implement"], "gates": ["pending"]}


def merge(team):
    number, _ = quick_task(team)
    team.witness()
    team.hosted.merge(number, style="squash")
    return {"phases": ["landed"], "gates": ["passed"]}


def checkpoint(team):
    team.sandbox.setenv(CHECKPOINT_AFTER=4)
    return {"has_a_state": True}


class Rounds:
    """From one moment of the forge and the runner, again and again."""

    def __init__(self, team, situation):
        self.team = team
        self.forge = forge = team.hosted
        self.rival = team.clone(WITNESS, "rival")
        wanted = situation(team)
        self._statuses = list(forge.statuses)
        self._comments = {number: deepcopy(pull.comments) for number, pull in forge.pulls.items()}
        self._folders = [forge.path, team.runner.path, self.rival.path]
        for folder in self._folders:
            shutil.copytree(folder, f"{folder}.before")
        self.finish(self.start(team.runner))
        self.undisturbed = self.outcome()
        assert {name: self.undisturbed[name] for name in wanted} == wanted

    def rewind(self):
        self.forge.statuses[:] = self._statuses
        for number, comments in self._comments.items():
            self.forge.pulls[number].comments = deepcopy(comments)
        for folder in self._folders:
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}.before", folder)

    def start(self, runner, step=0, sent=0):
        team = self.team
        command = [sys.executable, PROGRAM, str(step), str(int(sent)), "witness", *self.forge.options]
        variables = {**os.environ, **self.forge.env, KEY_VARIABLE: team.secret}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*command, "--root", team.root], cwd=runner.path, env=variables, **streams)

    def finish(self, process):
        said = process.communicate()[0]
        assert process.returncode == 0, said

    def outcome(self):
        """Events that lost a race are void, and count for nothing. One checkpoint more does no harm."""
        forge = self.forge
        verified = verify_ledger(Repository.discover(forge.path), self.team.root)
        ledger = verified.ledger
        assert (verified.lying_views, verified.lying_checkpoints) == ([], [])
        signed = ledger.index.entries("void IS NULL AND kind NOT IN ('merge', 'checkpoint')")
        queued = [tip for name, tip in forge.repository.branches().items() if name.startswith("gh-readonly-queue/")]
        comments = [body for number in forge.pulls for _, _, body in forge.comments(number)]
        return {
            "signed": Counter(entry.kind for entry in signed),
            "phases": [task.phase for task in queries.tasks(ledger)],
            "gates": [(forge.gate(commit) or [None])[0] for commit in (*map(forge.head, forge.pulls), *queued)],
            "comments": sum(body.startswith("<!-- git automaton") for body in comments),
            "has_a_state": bool(ledger.index.entries("kind = 'checkpoint'") and ledger.repository.refs(STATE_REFS)),
        }


SITUATIONS = [approval, document, dismissal, closing, merge, checkpoint]


@on(long=["github"])
@pytest.mark.parametrize("next_runner", ["the same", "another"])
@pytest.mark.parametrize("situation", SITUATIONS)
def test_the_next_round_finishes_what_a_killed_one_began(team, situation, next_runner):
    rounds = Rounds(team, situation)
    for step in count(1):
        rounds.rewind()
        killed = rounds.start(team.runner, step, signal.SIGKILL)
        said = killed.communicate()[0]
        if killed.returncode == 0:
            break
        assert killed.returncode == -signal.SIGKILL, said
        rounds.finish(rounds.start(team.runner if next_runner == "the same" else rounds.rival))
        assert rounds.outcome() == rounds.undisturbed, f"killed before step {step}"
    assert step > 2


@on(long=["github"])
@pytest.mark.parametrize("situation", SITUATIONS)
def test_a_round_that_another_witness_overtakes_ends_in_the_same_way(team, situation):
    rounds = Rounds(team, situation)
    for step in count(1):
        rounds.rewind()
        slow = rounds.start(team.runner, step, signal.SIGSTOP)
        is_stopped = os.waitid(os.P_PID, slow.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED
        try:
            rounds.finish(rounds.start(rounds.rival))
        finally:
            slow.send_signal(signal.SIGCONT)
            rounds.finish(slow)
        assert rounds.outcome() == rounds.undisturbed, f"overtaken before step {step}"
        if not is_stopped:
            break
    assert step > 2

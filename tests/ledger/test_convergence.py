"""Random schedules over several clones and one remote, with real git underneath."""

import contextlib
import random

import pytest

from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger import queries
from gitflow_agent.ledger.sync import Sync
from gitflow_agent.ledger.verify import verify_ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.growth_rules import widening_subject
from gitflow_agent.rules.phase_rules import approval_subject
from gitflow_agent.tasks import claims
from gitflow_agent.tasks.advance import advance
from gitflow_agent.tasks.comments import add_comment
from gitflow_agent.tasks.create import create_task
from gitflow_agent.tasks.growing import change_workflow
from gitflow_agent.tasks.policy import PolicyDraft
from tests.ledger.forging import dump, garbage


class Team:
    def __init__(self, sandbox, repo, remote, size, seed):
        self.remote, self.chance = remote, random.Random(seed)
        self.ada, self.bo = sandbox.signer("ada"), sandbox.signer("bo")
        self.clones = [repo, *(sandbox.clone(remote, f"clone{number}") for number in range(1, size))]
        self.acknowledged, self.verdicts = set(), {}

    def step(self):
        clone = self.chance.choice(self.clones)
        ledger = clone.ledger()
        writes = [
            self.create,
            self.comment,
            self.claim,
            self.claim,
            self.submit,
            self.approve,
            self.approve,
            self.rekey,
            self.chance.choice([self.change_workflow, self.widen, self.approve_widening, self.own_clone]),
        ]
        action = self.chance.choice(
            [*writes, self.sync, self.sync, self.sync, self.fetch, self.failed_push, self.vandalise]
        )
        before = ledger.tip
        with contextlib.suppress(Refusal) if action in writes else contextlib.nullcontext():
            action(clone, ledger)
        if action in writes and ledger.tip != before:
            self.acknowledged.add(ledger.tip)

    def task(self, ledger):
        found = list(queries.tasks(ledger))[:3]
        return self.chance.choice(found) if found else create_task(ledger, "First")

    def create(self, clone, ledger):
        create_task(ledger, "Task")

    def comment(self, clone, ledger):
        add_comment(ledger, self.task(ledger), "Note")

    def claim(self, clone, ledger):
        claims.claim_locally(ledger, self.task(ledger), take=self.chance.random() < 0.5)

    def submit(self, clone, ledger):
        task = self.task(ledger)
        if task.artifact:
            clone.write({task.artifact: f"Version {self.chance.random()}\n"})
        advance(ledger, task)

    def approve(self, clone, ledger):
        ledger.append(
            "approve", approval_subject(ledger.state, self.task(ledger)), self.chance.choice([self.ada, self.bo])
        )

    def change_workflow(self, clone, ledger):
        change_workflow(ledger, self.task(ledger), self.chance.choice(["standard", "full"]))

    def widen(self, clone, ledger):
        ledger.append("widen", {"task": self.task(ledger).id, "scope": [f"/folder{self.chance.randrange(9)}/"]})

    def approve_widening(self, clone, ledger):
        if (task := self.task(ledger)).widening:
            ledger.append("approve-widening", widening_subject(task), self.chance.choice([self.ada, self.bo]))

    def own_clone(self, clone, ledger):
        ledger.append("own-clone", {"clone": ledger.worker.key}, self.chance.choice([self.ada, self.bo]))

    def rekey(self, clone, ledger):
        draft = PolicyDraft(ledger)
        draft.remove("Bo", None) if "Bo" in ledger.policy.people else draft.add_key("Bo", self.bo.key, None)
        draft.sign(self.ada)

    def sync(self, clone, ledger, push=True):
        Sync(ledger, "origin").run(push=push)
        accepted = ledger.index.entries("seq <= (SELECT seq FROM events WHERE id = ?)", (ledger.accepted,))
        for place, entry in enumerate(accepted):
            assert self.verdicts.setdefault(entry.id, (place, entry.void)) == (place, entry.void)

    def fetch(self, clone, ledger):
        self.sync(clone, ledger, push=False)

    def failed_push(self, clone, ledger):
        clone.git("config", "remote.origin.pushurl", "nowhere")
        with contextlib.suppress(Refusal):
            self.sync(clone, ledger)
        clone.git("config", "--unset", "remote.origin.pushurl")

    def vandalise(self, clone, ledger):
        garbage(self.chance.choice([self.remote, clone]))
        if self.chance.random() < 0.5:
            (clone.path / ".git/automaton/index.sqlite").unlink()


@pytest.mark.parametrize("size", [2, 3, 6])
def test_clones_converge_and_lose_nothing(sandbox, repo, remote, size, long):
    if size == 3 and not long:
        pytest.skip("needs --long")
    team = Team(sandbox, repo, remote, size, seed=size)
    for number in range(1500 if long else 70):
        team.step()
        if number % 10 == 0:
            clone = team.chance.choice(team.clones)
            assert dump(clone.ledger()) == dump(verify_ledger(Repository.discover(clone.path), None).ledger)
    for clone in team.clones * 2:
        team.sync(clone, clone.ledger())
    truth = verify_ledger(Repository.discover(remote.path), None).ledger
    assert all(dump(clone.ledger()) == dump(truth) for clone in team.clones)
    assert team.acknowledged <= {entry.id for entry in truth.index.entries()}
    assert len(team.acknowledged) > 10 and truth.index.entries("kind = 'merge'")

"""Whose signature lets the commands of a goal's plan out of the sandbox, and for how long."""

import pytest

from gitflow_agent.rules.phase_rules import approval_subject
from gitflow_agent.rules.proposed_commands import commands_of
from gitflow_agent.rules.revision_rules import revision_subject
from gitflow_agent.tasks.policy import PolicyDraft
from tests.loop.test_proposed_commands import hand_in_plan

GOAL = "goal-000000"
PROPOSED = {"setup": [], "checks": ["make test"]}


class Goal:
    """It waits for the approval of its change, in a project with no checks."""

    def __init__(self, sandbox):
        repo = sandbox.repo().init(check=None)
        self.ledger = ledger = repo.ledger()
        self.ada = sandbox.signer("ada")
        self.bob = sandbox.signer("bob")
        self.change = {"base": "1" * 40, "result": "2" * 40, "commit": repo.head()}
        self.edit_policy(lambda draft: draft.add_key("Bob", self.bob.key, None))
        terms = {"loop": "goal", "source": "goal", "workflow": "quick", "workers": [ledger.worker.key]}
        ledger.append("mandate", {**terms, "plans_checks": True}, self.ada)
        ledger.append("propose", {"loop": "goal", "task": GOAL, "title": "Goal", "workflow": "quick"})
        hand_in_plan(ledger, GOAL, "advance", proposed=PROPOSED)
        for child in self.task.children:
            ledger.append("cancel", {"task": child}, self.ada)
        ledger.append("submit", {"task": GOAL, "step": self.task.step, "change": self.change, **PROPOSED})

    @property
    def task(self):
        return self.ledger.state.task(GOAL)

    @property
    def is_confined(self):
        return commands_of(self.ledger.state, self.task).are_unsigned

    def edit_policy(self, edit):
        draft = PolicyDraft(self.ledger)
        edit(draft)
        draft.sign(self.ada)


@pytest.mark.parametrize("has_landed", [False, True])
def test_commands_lapse_with_their_signers_key_unless_the_goal_has_landed(sandbox, has_landed):
    goal = Goal(sandbox)
    goal.ledger.append("approve", approval_subject(goal.ledger.state, goal.task), goal.bob)
    assert not goal.is_confined
    if has_landed:
        goal.ledger.append("land", {"task": GOAL, "step": goal.task.step, "commit": goal.change["commit"]})
    goal.edit_policy(lambda draft: draft.remove("Bob", None))
    assert goal.is_confined != has_landed


@pytest.mark.parametrize("shown", [None, PROPOSED])
def test_the_approval_of_further_commits_signs_only_commands_that_it_names(sandbox, shown):
    goal = Goal(sandbox)
    revised = {"change": {**goal.change, "result": "3" * 40}, "checks": PROPOSED["checks"], "proposed": shown}
    goal.ledger.append("approve-revision", revision_subject(goal.task) | revised, goal.bob)
    assert (goal.task.phase, goal.is_confined) == ("complete", shown is None)

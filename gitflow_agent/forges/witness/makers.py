"""Which accounts wrote or pushed a pull request's work. Agents hold their owner's token, so no such review counts."""

from __future__ import annotations

from gitflow_agent.changes.free_paths import FreePaths
from gitflow_agent.forges.api import Pull, PullHistory, PullPush
from gitflow_agent.forges.witness.work import PullWork
from gitflow_agent.git.diffs import changed_files
from gitflow_agent.git.history import Revision
from gitflow_agent.git.merges import Merge, merge_commits
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import EnvironmentFault
from gitflow_agent.rules.globs import matches
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.makers import makers_of, owners_of_clone
from gitflow_agent.rules.policy import Exemption
from gitflow_agent.rules.state import State, Task


class ForgeBehind(EnvironmentFault):
    """Its list of commits and the repository disagree, as they do for a moment after a push."""


def holders_of(state: State, task: Task) -> list[str]:
    """The logins of those whose clone has the task, and so has handed in the document that it waits with."""
    owners = owners_of_clone(state, task.claim["key"]) if task.claim else set()
    return [state.policy.people[name].login.lower() for name in owners]


class Makers:
    def __init__(self, ledger: Ledger, pull: Pull, work: PullWork, history: PullHistory) -> None:
        self._ledger = ledger
        self._pull = pull
        self._work = work
        listed = {commit.id: commit for commit in history.commits}
        if missing := [each.id for each in work.commits if each.id not in listed]:
            message = f"the forge does not list {missing[0][:12]} among the commits of {pull.url}"
            raise ForgeBehind("forge_behind", message, "run the job again, once the forge has taken in the push")
        # Whoever presses "Update branch" has written nothing.
        self._updates = {each.id: each for each in work.commits if self._is_update(each)}
        self._written = [listed[each.id] for each in work.commits if each.id not in self._updates]
        # A guarded branch that is merged into another was pushed to by the whole team, each time through the gate.
        pushes = history.pushes if work.commits else []
        self._pushers = [push.login for push in pushes if not self._only_updates(push)]

    def logins(self, tasks: list[Task]) -> list[str]:
        """With those whose clones worked on those tasks, whichever account pushed that."""
        state = self._ledger.state
        owners = [state.policy.people[name].login for task in tasks for name in makers_of(state, task)]
        writers = [login for commit in self._written for login in (commit.author, commit.committer, commit.vouched_for)]
        return sorted({login.lower() for login in (self._pull.author, *writers, *self._pushers, *owners) if login})

    def exemption(self) -> Exemption | None:
        """The policy's for the bot that opened it, if that provably made every commit and kept to its paths."""
        ledger = self._ledger
        bot = self._pull.author
        change = self._work.change
        # A deleted account has no login, and neither has an exemption that goes by a key.
        if not bot or change is None or not self._written:
            return None
        if any(login != bot for login in (*self._pushers, *(commit.vouched_for for commit in self._written))):
            return None
        files = FreePaths(ledger).others(changed_files(ledger.repository, change["base"], change["result"]))
        own = (each for each in ledger.policy.exemptions if each.actor == bot)
        return next((each for each in own if all(matches(each.paths, file.path) for file in files)), None)

    def _is_update(self, commit: Revision) -> bool:
        """A merge of the target into the branch, just as git makes it."""
        repository = self._ledger.repository
        if len(commit.parents) != 2 or not repository.is_ancestor(commit.parents[1], self._work.tip):
            return False
        return merge_commits(repository, *commit.parents) == Merge(commit.tree, [])

    def _only_updates(self, push: PullPush) -> bool:
        commit: CommitId | None = push.after
        if commit not in self._updates:
            return False
        while commit != push.before and commit in self._updates:
            commit = self._updates[commit].parents[0]
        return commit == push.before

"""A commit that the rules refuse: what a person may do about it, and the hint that says so."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable
from functools import cached_property

from gitflow_agent.checkouts.excused import OURS, excused
from gitflow_agent.git import sequencer
from gitflow_agent.git.quick_queries import staged_paths, start_listing_staged
from gitflow_agent.guard.commits import refusal_of
from gitflow_agent.guard.derive import BEGINNING_A_TASK
from gitflow_agent.guard.permit import Denial, Permit
from gitflow_agent.ledger.held_tasks import held_task
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.globs import within
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.workflows import COMPLETE
from gitflow_agent.tasks.taskless_branches import adoption_command, has_own_commits

_PATHS_NAMED = 8


class RefusedCommit:
    def __init__(self, ledger: Ledger, permit: Permit, denials: list[Denial], message_file: str | None) -> None:
        self.ledger = ledger
        self.permit = permit
        self.denials = denials
        self.message_file = message_file

    @cached_property
    def may_be_signed(self) -> bool:
        """Not where the task could then not land, or where a wider scope does it with one signature less."""
        permit = self.permit
        if self._holds_artifacts or permit.phase == COMPLETE or not self.ledger.repository.resolve("HEAD"):
            return False
        if not permit.task:
            return True
        scopes = self.ledger.state.scopes(self.ledger.state.task(TaskId(permit.task)))
        return all(permit.is_protected(each.path) or within(scopes, each.path) for each in self.denials)

    @property
    def may_be_manual(self) -> bool:
        """Also on a side branch, which a person may have cut for other work."""
        is_tasks_own = self.permit.task and held_task(self.ledger.state, self.ledger.repository)
        return not is_tasks_own and not self._holds_artifacts

    @cached_property
    def is_on_branch_with_history(self) -> bool:
        """Whether the branch has no task, and commits that the trunk lacks."""
        return not self.permit.task and has_own_commits(self.ledger, self.ledger.repository.branch)

    @cached_property
    def swept_up(self) -> list[str]:
        """`git add -A` sweeps up the files that `connect` wrote."""
        installed = excused(self.ledger.repository, OURS)
        return [denial.path for denial in self.denials if denial.path in installed]

    def refusal(self) -> Refusal:
        refusal = refusal_of(self.denials)
        hint = self._hint(refusal.hint)
        if self.swept_up:
            unstage = shlex.join(["git", "restore", "--staged", *(f":/{path}" for path in self.swept_up)])
            hint = f"leave what git automaton wrote uncommitted: run `{unstage}`, and commit without -a. Else {hint}"
        return Refusal(refusal.code, refusal.message, hint)

    @property
    def _holds_artifacts(self) -> bool:
        return any(denial.path.startswith(".automaton/tasks/") for denial in self.denials)

    def _hint(self, usual: str) -> str:
        if not self.may_be_signed:
            return usual
        signing = f"a person runs {self._signing_steps()}"
        if self.permit.is_protected(self.denials[0].path):
            named = "a person approves a task whose scope names it without a wildcard"
            return f"{usual}; or {signing}" if self.permit.protected_hint else f"{signing}; or {named}"
        if self.permit.task:
            return f"{usual}; to commit it now, {signing}"
        if self.is_on_branch_with_history:
            adopt = adoption_command(self.ledger.repository.branch)
            return (
                f"to make this branch a task, run `{adopt}` (`--quick` for a small fix); "
                f"to go on by hand, a person runs `git automaton manual`; for just this commit, {signing}"
            )
        return f"an agent runs {BEGINNING_A_TASK}; {signing}, or `git automaton manual` to work by hand for the day"

    def _signing_steps(self) -> str:
        """From the state that git is left in."""
        repository = self.ledger.repository
        approve = "git automaton approve --staged"
        if way_on := sequencer.way_on(repository):
            return f"`{approve} && {way_on}`"
        # It has written the new version, and will not run again in a work tree that is not clean.
        if os.environ.get("npm_command") == "version":  # noqa: SIM112 - npm spells it so
            version = """"$(node -p "require('./package.json').version")\""""
            return f"`{approve} && npm version {version} --allow-same-version --force`"
        # `commit -a` and `commit PATH` stage into an index of their own, which git now throws away.
        index = os.path.basename(os.environ.get("GIT_INDEX_FILE", ""))
        if not index.endswith(".lock"):
            return f"`{approve}` and commits again"
        paths = [f":/{path}" for path in staged_paths(start_listing_staged(repository.location.root))]
        chosen = paths if index.startswith("next-index") and len(paths) <= _PATHS_NAMED else []
        return f"`{shlex.join(['git', 'add', '-u', *chosen])} && {approve}` and commits again"


Offer = Callable[[RefusedCommit], bool]
"""Asks the person at the terminal, and says whether the commit may go on."""

"""How `policy` and `trust` have an admin sign a new policy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from gitflow_agent.cli.app import App
from gitflow_agent.cli.signing import PersonsKey, fetch, publish
from gitflow_agent.rules.policy import ADMIN, parse_policy, read_policy
from gitflow_agent.rules.text import one_line

if TYPE_CHECKING:
    from gitflow_agent.ledger.store import Ledger
    from gitflow_agent.tasks.policy import PolicyDraft


class PolicyChange:
    """Make one, change its `draft`, and call `sign`. Making it refuses at once whoever could not sign."""

    def __init__(self, app: App, draft: PolicyDraft, key: str | None, yes: bool) -> None:
        app.require_consent(yes)
        self.draft = draft
        self._admin = PersonsKey(app, key, ADMIN)
        self._app = app
        self._yes = yes

    @classmethod
    def after_fetch(cls, app: App, key: str | None, yes: bool, draft: PolicyDraft | None = None) -> PolicyChange:
        """Without a `draft`, it starts from the newest policy that the remote has."""
        from gitflow_agent.tasks.policy import PolicyDraft

        app.require_consent(yes)
        fetch(app)
        return cls(app, draft or PolicyDraft(app.ledger), key, yes)

    def sign(self, also: Mapping[str, str] | None = None, told: str = "") -> None:
        """`also` goes into the JSON, and `told` into the text."""
        from gitflow_agent.git.history import subject
        from gitflow_agent.rules.backing import is_asked
        from gitflow_agent.tasks.next_steps import awaiting_renewal
        from gitflow_agent.tasks.people_warnings import warnings_about
        from gitflow_agent.tasks.trunk_name import trunk_problem
        from gitflow_agent.views.terminal import diff_text

        app = self._app
        self.draft.check()
        if not self.draft.is_changed:
            app.emit({"changed": False}, "the policy is unchanged")
            return
        begins = [
            one_line(f"{branch} is guarded from {tip[:12]} on: {subject(app.repository, tip)}")
            for branch, tip in self.draft.find_beginnings().items()
        ]
        app.present("\n".join([diff_text(self.draft.diff()), *begins]))
        policy = parse_policy(read_policy(self.draft.text.encode()))
        app.say(*(f"warning: {text}" for text in warnings_about(app.ledger, policy)))
        app.confirm("Sign this policy?", self._yes)
        if is_asked(policy) or is_asked(app.ledger.policy):
            _record_what_has_landed(app.ledger)
        self.draft.sign(self._admin.signer)
        publish(app)
        if problem := trunk_problem(app.ledger):
            app.say(f"warning: {problem.message}; {problem.hint}")
        lapsed = awaiting_renewal(app.ledger)
        app.say(*(f"{name} needs a new approval: {step}" for name, step in lapsed.items()))
        app.emit({"changed": True, "lapsed": list(lapsed), **(also or {})}, f"the policy is changed\n{told}".strip())


def _record_what_has_landed(ledger: Ledger) -> None:
    """What a host has merged, and nobody has noticed yet, would else be held to the new policy."""
    from gitflow_agent.git.history import newest_tip
    from gitflow_agent.ledger.finished import awaited_branches
    from gitflow_agent.ledger.sharing import try_fetch_branch
    from gitflow_agent.trunk.noticing import notice_landings

    for branch in awaited_branches(ledger):
        tip = try_fetch_branch(ledger, branch) if ledger.remote else newest_tip(ledger.repository, branch)
        if tip:
            notice_landings(ledger, tip, branch)

"""One run of the witness. It reads everything anew, so any trigger will do, and so will two at once."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress

from gitflow_agent.forges.api import ForgeApi, Pull
from gitflow_agent.forges.witness.key import KEY_VARIABLE, signer_of
from gitflow_agent.forges.witness.known_pulls import KnownPulls
from gitflow_agent.forges.witness.makers import ForgeBehind
from gitflow_agent.forges.witness.reports import has_landed, report_ended
from gitflow_agent.forges.witness.standing import GateStatus, ask_gate, status_of
from gitflow_agent.forges.witness.statuses import Seen, Statuses, not_judged
from gitflow_agent.forges.witness.task_approvals import approvals_given_by, take_back_approvals
from gitflow_agent.forges.witness.visit import Visit, WriteComment
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.transport import Transport
from gitflow_agent.install.team_ledger import open_on_runner
from gitflow_agent.ledger.guarded_branches import fetch_tips
from gitflow_agent.ledger.sharing import take_losses, try_fetch_commits, unpublished
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.ledger.sync import PATIENT_SECONDS, Sync, choose_remote
from gitflow_agent.rules.errors import EnvironmentFault, Refusal
from gitflow_agent.rules.fold import not_authorised
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.policy import WITNESS
from gitflow_agent.rules.pulls import CLOSED, MERGED, OPEN, PullRecord, open_pulls, pull_record
from gitflow_agent.trunk.sync import sync

_ATTEMPTS = 4
_HEADS = "refs/automaton/pulls"
_WAS_CLOSED = "its pull request was closed"


def ledger_of_witness(repository: Repository, root: str | None, say: Callable[[str], None]) -> Ledger:
    """As the remote has it now. All that it writes is signed with the witness's key."""
    signer = signer_of(os.environ.get(KEY_VARIABLE, ""))
    ledger = open_on_runner(repository, root, say=say)
    ledger.worker = signer
    if not ledger.policy.allows(signer.key, WITNESS):
        raise not_authorised(WITNESS, signer.key)
    return ledger


def _queues_target(branch: str) -> str:
    """Empty unless it is a branch of GitHub's merge queue."""
    found = re.fullmatch(r"gh-readonly-queue/(.+)/pr-[^/]+", branch)
    return found[1] if found else ""


class Round:
    def __init__(self, ledger: Ledger, api: ForgeApi, write: WriteComment, report_only: bool = False) -> None:
        """The ledger's worker is the witness."""
        self._ledger = ledger
        self._api = api
        self._pulls = KnownPulls(ledger, api)
        self._listed: list[Pull] = []
        self._write = write
        self._report_only = report_only
        self._statuses = Statuses(api, report_only)
        self._remote = choose_remote(ledger, None)
        self._transport = Transport(ledger.repository, self._remote, PATIENT_SECONDS)
        self._fetch_tips()
        self.landed: list[str] = []

    def look_at(self, numbers: list[int], heads: list[CommitId]) -> list[Seen]:
        """With neither, at every open pull request. Those that have ended meanwhile are always settled."""
        try:
            pulls = self._choose(numbers, heads)
            self.landed += sync(self._ledger)["landed"]
        except Refusal as refusal:
            for head in heads:
                with suppress(Refusal):
                    self._statuses.set(head, None, not_judged(refusal), "")
            raise
        seen: dict[str, Seen] = {}
        has_taken_back = False
        while pulls:
            given = [approvals_given_by(self._ledger.state, pull.url) for pull in pulls]
            for head in dict.fromkeys(pull.head for pull in pulls):
                seen |= {each.url: each for each in self._settle([pull for pull in pulls if pull.head == head])}
            if self._report_only or not any(map(self._has_lost, pulls, given)):
                break
            # An approval is of a change, so whatever holds the same change may have passed on it too.
            has_taken_back = True
            pulls = self._passed_pulls()
        found = list(seen.values())
        # A round over everything makes up for one that was cut short, and for a rejection at a terminal.
        sees_to_everything = not (numbers or heads or self._report_only)
        return [*found, *self._judge_queues_again(found)] if has_taken_back or sees_to_everything else found

    def judge_queue(self, commit: CommitId, branch: str) -> list[Seen]:
        """It looks at all that is approved first, so that a review which was dismissed meanwhile is gone."""
        approved = list(open_pulls(self._ledger.state).values())
        seen = [each for each in self.look_at(approved, []) if each.url != commit] if approved else []
        return [*seen, self._judge_queued(commit, branch, seen)]

    def _choose(self, numbers: list[int], heads: list[CommitId]) -> list[Pull]:
        listed = self._listed = self._pulls.open()
        still_open = {pull.number for pull in listed}
        recorded = open_pulls(self._ledger.state).values()
        asked = [pull for pull in listed if pull.number in numbers or pull.head in heads or not (numbers or heads)]
        ended = [
            self._pulls.read_ended(each) for each in dict.fromkeys([*recorded, *numbers]) if each not in still_open
        ]
        # A status belongs to a commit, so pull requests that share a head are judged together.
        shared = {pull.head for pull in (*asked, *ended)}
        pulls = [*ended, *(pull for pull in listed if pull.head in shared)]
        self._fetch_heads(pulls)
        return pulls

    def _has_lost(self, pull: Pull, given: set[str]) -> bool:
        record = pull_record(self._ledger.state, pull.url)
        has_landed = record is not None and record["state"] == MERGED
        return not has_landed and not given <= approvals_given_by(self._ledger.state, pull.url)

    def _passed_pulls(self) -> list[Pull]:
        passed = {pull.head for pull in self._listed if self._statuses.may_have_pass(pull.head, pull)}
        return [pull for pull in self._listed if pull.head in passed]

    def _judge_queues_again(self, seen: list[Seen]) -> list[Seen]:
        """A queue's commit that has passed may wait for other checks for a long time."""
        tips = fetch_tips(self._ledger, lambda name: _queues_target(name) in self._guarded)
        passed = {tip: _queues_target(name) for name, tip in tips.items() if self._statuses.may_have_pass(tip, None)}
        return [self._judge_queued(commit, branch, seen) for commit, branch in passed.items()]

    def _judge_queued(self, commit: CommitId, branch: str, seen: list[Seen]) -> Seen:
        ledger = self._ledger
        if ledger.repository.find_tree(commit) is None:
            try_fetch_commits(ledger, [commit])
        if ledger.repository.find_tree(commit) is None or branch not in self._guarded:
            message = f"{commit[:12]} could not be fetched, or {branch} is not a guarded branch of the remote"
            raise EnvironmentFault("missing_history", message, "run the job again while the commit is in the queue")
        gate = ask_gate(ledger, branch, self._guarded, commit)
        checks = self._api.checks_run(commit, None)
        # Nobody reviews a queue, so there is nothing to wait for.
        status = status_of(ledger, gate._replace(is_fault=True), checks)
        approved = open_pulls(ledger.state)
        if unread := next((each for each in seen if each.fault and each.url in approved), None):
            status = GateStatus("failed", f"the witness could not read {unread.url}")
        self._statuses.set(commit, None, status, checks.url if checks else "")
        return Seen(commit, "queued", status)

    def _settle(self, group: list[Pull]) -> list[Seen]:
        """Once the status is set, the ledger is fetched again. If another job has seen more, all is done anew."""
        seen: list[Seen] = []
        for _ in range(_ATTEMPTS):
            looks = [self._look(pull) for pull in group]
            known = [self._last_event(pull) for pull in group]
            seen = self._statuses.show(looks)
            if any(each.fault for each in seen):
                return seen
            Sync(self._ledger, self._remote).run(push=False)
            if known == [self._last_event(pull) for pull in group]:
                return seen
        return seen

    def _look(self, listed: Pull) -> tuple[Pull, Seen]:
        fault: Refusal = EnvironmentFault("busy", f"other jobs keep reporting on {listed.url}", "run the job again")
        for attempt in range(_ATTEMPTS):
            try:
                # Read after the ledger, so that a report never replaces a newer one with older facts.
                pull = self._pulls.read(listed.number)
                self._fetch_heads([pull])
                if seen := self._try_to_look(pull):
                    return pull, seen
            except ForgeBehind as behind:
                fault = behind
                time.sleep(attempt)
                self._fetch_tips()
            except Refusal as refusal:
                fault = refusal
                break
        return listed, Seen(listed.url, listed.state, not_judged(fault), fault)

    def _try_to_look(self, pull: Pull) -> Seen | None:
        """None if another job's report reached the remote first."""
        ledger = self._ledger
        last = pull_record(ledger.state, pull.url)
        if last and last["state"] == OPEN:
            if last["head"] != pull.head:
                self._end_pass(last["head"], pull, "its pull request has moved on")
            self._report_if_ended(pull, last)
            last = pull_record(ledger.state, pull.url)
        tip = self._tip(pull.target)
        # The forge has yet to notice. One that was squashed by hand stays open, and could be merged a second time.
        has_landed_as_it_is = bool(last and last["state"] == MERGED and tip and self._is_in(pull.head, [tip]))
        if pull.state != OPEN or has_landed_as_it_is:
            is_merged = pull.state == MERGED or has_landed_as_it_is
            # Or a new pull request for the same commit would begin with a pass.
            status = None if is_merged else GateStatus("pending", _WAS_CLOSED)
            return Seen(pull.url, MERGED if is_merged else pull.state, status) if self._publish() else None
        if tip is None:
            raise EnvironmentFault("missing_history", f"the remote has no branch {pull.target}", "change the target")
        visit = Visit(ledger, self._api, pull, tip, self._guarded, self._report_only)
        visit.record()
        if not self._publish():
            return None
        status, link = visit.tell(self._write)
        if status is None:
            self._end_pass(pull.head, pull, f"{pull.target} is not guarded")
        return Seen(pull.url, OPEN, status, link=link) if self._publish() else None

    def _report_if_ended(self, pull: Pull, last: PullRecord) -> None:
        """A merge into another branch than the one that was approved ends the approval, as closing does."""
        ledger = self._ledger
        if pull.state != OPEN:
            # It may have landed by hand since the round began.
            self._fetch_tips()
        is_merged_as_approved = pull.state == MERGED and pull.target == last["target"]
        if has_landed(ledger, last, self._tip(last["target"])) or is_merged_as_approved:
            report_ended(ledger, pull, last, MERGED)
        elif pull.state != OPEN:
            # No round comes back to it after the report, so that goes last.
            take_back_approvals(ledger, pull.url, None)
            if pull.state == CLOSED:
                self._end_pass(pull.head, pull, _WAS_CLOSED)
            report_ended(ledger, pull, last, CLOSED)

    def _publish(self) -> bool:
        """Whether all that this job has signed counts."""
        if unpublished(self._ledger):
            Sync(self._ledger, self._remote).run()
        return not take_losses(self._ledger)

    def _end_pass(self, commit: CommitId, pull: Pull, reason: str) -> None:
        """No run looks at it any more, and it would hold at once if a pull request to a guarded branch came to it."""
        is_shared = any(
            each.head == commit and each.number != pull.number and each.target in self._guarded for each in self._listed
        )
        if not is_shared and not self._is_in(commit, list(self._guarded.values())):
            self._statuses.end_pass(commit, pull, reason)

    def _is_in(self, commit: CommitId, tips: list[CommitId]) -> bool:
        repository = self._ledger.repository
        return repository.find_tree(commit) is not None and any(repository.is_ancestor(commit, tip) for tip in tips)

    def _fetch_heads(self, pulls: list[Pull]) -> None:
        """Patterns, unlike plain names, let a ref be missing. A pull request whose head is then lacking says so."""
        repository = self._ledger.repository
        lacking = [pull for pull in pulls if pull.head_ref and repository.find_tree(pull.head) is None]
        if lacking:
            refspecs = [f"+{pull.head_ref}*:{_HEADS}/{pull.number}/head*" for pull in lacking]
            self._transport.fetch(refspecs, whole=False)
            try_fetch_commits(self._ledger, [pull.head for pull in lacking if repository.find_tree(pull.head) is None])

    def _fetch_tips(self) -> None:
        self._guarded = fetch_tips(self._ledger, self._ledger.policy.is_guarded)
        self._tips: dict[str, CommitId | None] = dict(self._guarded)

    def _tip(self, branch: str) -> CommitId | None:
        if branch not in self._tips:
            self._tips[branch] = Sync(self._ledger, self._remote).try_fetch_branch(branch)
        return self._tips[branch]

    def _last_event(self, pull: Pull) -> str:
        record = pull_record(self._ledger.state, pull.url)
        return record["event"] if record else ""

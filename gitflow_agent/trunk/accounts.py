"""For an auditor: each change of a range, with who approved it, who wrote it and what was shown of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from gitflow_agent.git import history
from gitflow_agent.ledger.guarded_branches import is_published_on
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.authorship import Authorship, authorship
from gitflow_agent.rules.evidence import Evidence, recorded_evidence
from gitflow_agent.rules.ids import CommitId, TreeId
from gitflow_agent.rules.pulls import PullRecord, pull_of_task, pull_record
from gitflow_agent.rules.state import ApprovedChange, Task, WitnessedExemption, have_same_trees
from gitflow_agent.rules.targets import guarded_since
from gitflow_agent.trunk.attributions import Attribution, Signature
from gitflow_agent.trunk.gate import Explained, Gate, Unexplained
from gitflow_agent.trunk.landed_parts import LandedParts
from gitflow_agent.trunk.signoffs import finished_task, record_signatures, task_signatures


class ChangeFacts(NamedTuple):
    """What the ledger has on one change. None of it is escaped yet."""

    kind: Literal["task", "change", "bot", "free"]
    title: str
    task: Task | None = None
    """With another kind than `task`, the one that the change has finished in its place."""
    approvals: Sequence[Signature] = ()
    lapsed: Sequence[Signature] = ()
    people: Authorship = Authorship([], [])
    evidence: Evidence | None = None
    checks: Sequence[str] = ()
    verdict: str | None = None
    exemption: WitnessedExemption | None = None
    pulls: Sequence[PullRecord] = ()

    def public(self) -> dict[str, Any]:
        task = self.task
        return {
            "kind": self.kind,
            "title": self.title,
            "task": task.id if task else None,
            "link": (task.link or None) if task else None,
            "documents": task.artifacts if task else {},
            "approved_by": list(dict.fromkeys(each.person for each in self.approvals)),
            "approvals": [each.public() for each in self.approvals],
            "lapsed_approvals": [each.public() for each in self.lapsed],
            "exemption": self.exemption,
            "pull_requests": [
                {"url": pull["url"], "head": pull["head"], "makers": pull["makers"], "checks": pull["checks"] or None}
                for pull in self.pulls
            ],
            **self.people.public(),
            "checks": list(self.checks),
            "verdict": self.verdict,
            "evidence": self.evidence.public() if self.evidence else None,
        }


class ChangeAccount(NamedTuple):
    commit: CommitId
    """The last of its commits."""
    before: TreeId
    after: TreeId
    by: str
    facts: ChangeFacts

    def public(self) -> dict[str, Any]:
        place = {"commit": self.commit, "tree_before": self.before, "tree_after": self.after, "explained_by": self.by}
        return place | self.facts.public()


class RangeAccount(NamedTuple):
    old: CommitId
    new: CommitId
    branch: str
    changes: list[ChangeAccount]
    parts: dict[CommitId, list[Attribution]]
    """Commits of changes that have landed, of which the range holds only some."""
    unexplained: list[Unexplained]
    unguarded: list[CommitId]
    """Those from before the branch was guarded, which the gate does not judge."""

    def public(self) -> dict[str, Any]:
        return {
            "branch": self.branch,
            "from": self.old,
            "to": self.new,
            "accepted": not self.unexplained,
            "changes": [each.public() for each in self.changes],
            "parts": [
                {
                    "commit": commit,
                    "task": part.task.id if part.task else None,
                    "title": part.title,
                    "approvals": [each.public() for each in part.signatures],
                    "landing": part.landing,
                }
                for commit, parts in self.parts.items()
                for part in parts
            ],
            "unexplained": [
                {"commit": each.commit, "subject": each.subject, "paths": each.paths, "reason": each.reason.message}
                for each in self.unexplained
            ],
            "before_the_gate": self.unguarded,
        }


def account_of_range(
    ledger: Ledger, old: CommitId, new: CommitId, actor: str | None = None, branch: str = ""
) -> RangeAccount:
    branch = branch or ledger.policy.trunk
    has_landed = is_published_on(ledger, new, branch)
    if has_landed and not ledger.repository.is_ancestor(old, new):
        # From one release to the next, where the older one has a branch of its own.
        old = history.first_parent_line(ledger.repository, new, [old])[0].id
    gate = Gate(ledger, actor, branch=branch, looks_back=has_landed)
    judgement = gate.judge(old, new)
    # The gate knows only whole changes, and a range may hold a part of one that has landed.
    parts = LandedParts(ledger, gate, branch, old).among([each.commit for each in judgement.unexplained])
    changes = [
        ChangeAccount(each.commit, each.before, each.after, each.by, _facts(ledger, each))
        for each in judgement.explained
    ]
    unexplained = [each for each in judgement.unexplained if each.commit not in parts]
    return RangeAccount(old, new, branch, changes, parts, unexplained, _unguarded(ledger, old, new, branch))


def facts_of_task(ledger: Ledger, task: Task) -> ChangeFacts:
    state = ledger.state
    if record := state.approved_change(task.finished_by) if task.finished_by else None:
        return _facts_of_record(ledger, record, task)
    approvals, lapsed = task_signatures(ledger, task)
    pull = pull_of_task(state, task)
    return ChangeFacts(
        kind="task",
        title=task.approved_title,
        task=task,
        approvals=approvals,
        lapsed=lapsed,
        people=authorship(state, task),
        evidence=recorded_evidence(state, task),
        checks=task.checks if state.is_handed_in(task) else [],
        verdict=task.verdict,
        pulls=[pull] if pull and (task.id in pull["approved"] or have_same_trees(task.change, pull["change"])) else [],
    )


def _facts(ledger: Ledger, step: Explained) -> ChangeFacts:
    signed = step.signed
    state = ledger.state
    if signed is None:
        return ChangeFacts("free" if step.by.startswith("free paths") else "bot", step.by)
    if signed.task:
        return facts_of_task(ledger, signed.task)
    record: ApprovedChange = state.record(signed.key)
    return _facts_of_record(ledger, record, finished_task(state, signed.key))


def _facts_of_record(ledger: Ledger, record: ApprovedChange, task: Task | None) -> ChangeFacts:
    """A task's evidence and reviews are of its own change, so they are given only where that is the same."""
    state = ledger.state
    approvals, lapsed = record_signatures(ledger, record)
    exemption = record.get("exemption")
    urls = [*(review["pull"] for review in record.get("reviews", [])), *([exemption["pull"]] if exemption else [])]
    pulls = list(filter(None, (pull_record(state, url) for url in dict.fromkeys(urls))))
    kind: Literal["bot", "change"] = "bot" if exemption and not approvals else "change"
    facts = ChangeFacts(kind, record["title"], task, approvals, lapsed, exemption=exemption, pulls=pulls)
    if task is None:
        return facts
    own, outdated = task_signatures(ledger, task)
    if have_same_trees(task.change, record["change"]):
        evidence = recorded_evidence(state, task)
        facts = facts._replace(
            people=authorship(state, task), evidence=evidence, checks=task.checks, verdict=task.verdict
        )
    else:
        outdated += [each for each in own if each.signed == "change"]
        own = [each for each in own if each.signed != "change"]
        facts = facts._replace(people=authorship(state, task)._replace(reviews=[]))
    return facts._replace(approvals=[*own, *approvals], lapsed=[*outdated, *lapsed])


def _unguarded(ledger: Ledger, old: CommitId, new: CommitId, branch: str) -> list[CommitId]:
    repository = ledger.repository
    since = guarded_since(ledger.state, branch)
    if since is None or old == since or repository.is_ancestor(new, old):
        return []
    if repository.is_ancestor(new, since):
        since = new
    elif not (repository.is_ancestor(old, since) and repository.is_ancestor(since, new)):
        return []
    return [each.id for each in history.first_parent_line(repository, since, [old])[1:]]

"""`verify`: the whole ledger from its objects, and with a range the trunk gate too."""

from __future__ import annotations

from typing import Any, NotRequired, TypedDict

from gitflow_agent.changes.measure import parse_range
from gitflow_agent.checkouts.building import Site
from gitflow_agent.checkouts.checks import run_checks, run_plainly
from gitflow_agent.checkouts.commit_checks import check_commit, recipe_of
from gitflow_agent.git import files
from gitflow_agent.git.history import scratch_commit
from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.anchors import check_anchors
from gitflow_agent.ledger.log import void_events
from gitflow_agent.ledger.replay import Progress
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.ledger.verify import verify_ledger
from gitflow_agent.rules.ids import CommitId, TreeId
from gitflow_agent.trunk.gate import Gate


class VerifyReport(TypedDict):
    """As `--json` shows it."""

    root: str
    root_pinned: bool
    events: int
    void: int
    void_events: list[dict[str, Any]]
    lying_views: list[str]
    checked_against: list[str]
    explained: NotRequired[list[dict[str, str]]]
    checks: NotRequired[list[str]]


def verify(
    repository: Repository,
    root: str | None,
    span: str | None = None,
    actor: str | None = None,
    in_progress: bool = False,
    with_checks: bool = False,
    progress: Progress | None = None,
) -> VerifyReport:
    verified = verify_ledger(repository, root, progress)
    ledger = verified.ledger
    old, new = parse_range(ledger, span) if span else (None, None)
    anchors = check_anchors(verified.ledger, [old] if old else [])
    void = void_events(ledger)
    report: VerifyReport = {
        "root": ledger.root,
        "root_pinned": bool(root or repository.config.get("automaton.root")),
        "events": ledger.index.length(),
        "void": len(void),
        "void_events": [entry.public() for entry in void[-100:]],
        "lying_views": verified.lying_views,
        "checked_against": anchors[-3:],
    }
    if old and new:
        judgement = Gate(ledger, actor, in_progress).judge(old, new)
        judgement.require()
        report["explained"] = [{"commit": each.commit, "by": each.by} for each in judgement.explained]
        if with_checks and judgement.tree:
            report["checks"] = _run_checks_on(ledger, old, judgement.tree)
    return report


def _run_checks_on(ledger: Ledger, base: CommitId, tree: TreeId) -> list[str]:
    """In place if the checkout is that very tree, since CI has installed dependencies there. Else in a scratch one."""
    repository = ledger.repository
    policy = ledger.policy
    head = repository.resolve("HEAD") if repository.project else None
    if head and repository.tree(head) == tree and not files.has_tracked_changes(repository):
        run_checks(policy.checks, repository.root, policy.limits.check_minutes, run_plainly)
        return policy.checks
    check_commit(repository, base, scratch_commit(repository, tree, [base]), policy.checks, recipe_of(policy), Site())
    return policy.checks

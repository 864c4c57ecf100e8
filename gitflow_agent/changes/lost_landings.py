"""Tasks that the ledger calls landed, and that their target no longer has: after a reset, say, or an aborted rebase."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from contextlib import suppress

from gitflow_agent.git import history
from gitflow_agent.ledger import finished
from gitflow_agent.ledger.log import is_own_event
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.targets import target_of_record
from gitflow_agent.system.files import read_if_present, write_atomically
from gitflow_agent.system.memos import read_memo

# History cannot be mended, so what is found there stops being a finding after a while. `verify` still shows it.
RECENT_DAYS = 14


def lost_landings(ledger: Ledger, limit: int, thorough: bool = False, trunk_tips: Sequence[str] = ()) -> list[Task]:
    """Among the latest. `thorough` also finds this clone's own whose commit git has since thrown away.

    With `trunk_tips`, git is not asked again while neither they nor the landings have changed.
    """
    repository = ledger.repository
    rows = finished.tasks_landed_since(ledger, time.time() - RECENT_DAYS * 86400, limit)
    if not rows:
        return []
    memo = repository.private_dir / "rebased-landings.json"
    rebased: dict[str, CommitId] = read_memo(memo, dict) or {}
    commits = {row.key: rebased.get(row.key) or row.landing for row in rows if row.landing}
    all_there = repository.private_dir / "landings-on-trunk"
    question = " ".join([*trunk_tips, "have", *commits.values()]).encode()
    if trunk_tips and read_if_present(all_there) == question:
        return []
    state = ledger.state
    targets = {key: target_of_record(state, key) if ledger.policy.guarded else ledger.policy.trunk for key in commits}
    gone: set[CommitId] = set()
    for target in set(targets.values()):
        gone |= history.not_on_branch(repository, [commits[key] for key in commits if targets[key] == target], target)
    if trunk_tips and not gone:
        with suppress(OSError):
            write_atomically(all_there, question)
    if thorough:
        gone |= {commit for key, commit in commits.items() if _is_own_and_pruned(ledger, key, commit)}
    if not gone:
        return []
    from gitflow_agent.changes.arrivals import landing_in

    lost = []
    for key in (key for key, commit in commits.items() if commit in gone):
        task: Task = ledger.state.record(key)
        tips = history.branch_tips(repository, state.final_target(task))
        if not tips:
            continue
        if found := next(filter(None, (landing_in(ledger, task, tip) for tip in tips)), None):
            rebased[key] = found
        else:
            lost.append(task)
    with suppress(OSError):
        write_atomically(memo, json.dumps(rebased).encode())
    return lost


def _is_own_and_pruned(ledger: Ledger, key: str, commit: CommitId) -> bool:
    """Another clone's landing may just not have been fetched."""
    if ledger.repository.objects.find(commit):
        return False
    return is_own_event(ledger, ledger.state.record(key).step)

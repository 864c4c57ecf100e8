"""Things that are out of order, each with a place and a remedy."""

from __future__ import annotations

import time
from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from gitflow_agent.changes.judged import is_stale
from gitflow_agent.changes.lost_landings import RECENT_DAYS, lost_landings
from gitflow_agent.changes.matching import Matcher
from gitflow_agent.git.history import branch_tips, first_parent_line, last_before, steps_off_line
from gitflow_agent.ledger import finished, queries
from gitflow_agent.ledger.anchors import check_anchors
from gitflow_agent.ledger.commits import read_commit
from gitflow_agent.ledger.guarded_branches import guarded_names
from gitflow_agent.ledger.log import void_events
from gitflow_agent.ledger.quick_start import replay_whole
from gitflow_agent.ledger.sharing import exchange, try_fetch_commits, unpublished
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.ledger.verify import shows_true_state
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.globs import matches
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.lapses import awaited_renewals
from gitflow_agent.rules.pulls import has_witness_at
from gitflow_agent.rules.state import ARTIFACT_FOLDER, phrase
from gitflow_agent.rules.targets import guarded_since
from gitflow_agent.rules.text import counted, some
from gitflow_agent.rules.workflows import CANCELLED, COMPLETE, ENDED
from gitflow_agent.tasks import claims
from gitflow_agent.tasks.artifacts import edited_after_approval
from gitflow_agent.tasks.next_steps import next_for, renewal
from gitflow_agent.tasks.trunk_name import trunk_problem
from gitflow_agent.trunk.gate import Gate, Unexplained

_LANDINGS_CHECKED = 500


class Finding(NamedTuple):
    kind: str
    place: str
    message: str
    remedy: str


def audit(ledger: Ledger) -> list[Finding]:
    """`git fetch` brings code without the events that explain it, so they are fetched before anybody is blamed."""
    replay_whole(ledger)
    findings = _findings(ledger)
    if ledger.remote is None or not any(each.kind in ("rewound", "unguarded_commit") for each in findings):
        return findings
    tip = ledger.tip
    try:
        exchange(ledger, push=False)
    except Refusal as refusal:
        if refusal.code == "rewound" or not any(each.kind == "rewound" for each in findings):
            return findings
        message = f"{ledger.policy.trunk} names events that this clone has yet to fetch: {refusal.message}"
        behind = Finding("out_of_date", ledger.remote, message, "run `git automaton sync`")
        return [behind, *(each for each in findings if each.kind != "rewound")]
    if ledger.tip == tip:
        return findings
    ledger.repository.reread()
    return _findings(ledger)


def _findings(ledger: Ledger) -> list[Finding]:
    return [*_in_ledger(ledger), *_in_tasks(ledger), *_in_landings(ledger), *_in_folders(ledger), *_on_trunk(ledger)]


def _in_ledger(ledger: Ledger) -> Iterator[Finding]:
    since = time.time() - RECENT_DAYS * 86400
    for entry in void_events(ledger, since)[-100:]:
        remedy = "it changed nothing; do it again if it is still wanted, or find out who pushed it"
        yield Finding("void_event", entry.id, f"{entry.summary}: {entry.void}", remedy)
    if not shows_true_state(ledger):
        message = "the latest event's tree does not show the true state"
        yield Finding("lying_view", ledger.tip, message, "any new event repairs it, such as a comment")
    try:
        check_anchors(ledger, [])
    except Refusal as refusal:
        yield Finding(refusal.code, ledger.tip, refusal.message, refusal.hint)
    if count := unpublished(ledger):
        yield Finding(
            "unpublished",
            ledger.remote or "",
            f"the remote lacks {counted(count, 'event')}",
            "run `git automaton sync`",
        )


def _in_tasks(ledger: Ledger) -> Iterator[Finding]:
    state = ledger.state
    for task in queries.tasks(ledger, queries.OPEN):
        if task.claim and claims.has_lapsed(ledger, task):
            message = f"the claim of {task.claim['name']} has lapsed"
            yield Finding("stale_claim", task.id, message, f"run `git automaton claim {task.id}` to take it over")
        for other in (other for other in task.after if state.task(other).phase == CANCELLED):
            remedy = f"run `git automaton edit {task.id} --not-after {other}`"
            yield Finding("dead_dependency", task.id, f"it waits for {other}, which is cancelled", remedy)
        if (task.phase == COMPLETE or task.submitted) and is_stale(ledger, task):
            message = "its branch no longer holds the change that was judged"
            yield Finding("stale_change", task.id, message, next_for(ledger, task, stale=True))
        for reason in awaited_renewals(state, task):
            yield Finding("lapsed_approval", task.id, reason, renewal(task))
        for path in edited_after_approval(ledger, task) if task.artifacts and ledger.repository.project else ():
            phase = next(each.name for each in state.phases(task) if path == f"{task.folder}/{each.artifact}")
            remedy = f"delete it to get the recorded one back, or run `git automaton reopen {task.id} --to {phase}`"
            yield Finding("edited_artifact", path, "it differs from the version that counts", remedy)


def _in_landings(ledger: Ledger) -> Iterator[Finding]:
    for task in lost_landings(ledger, _LANDINGS_CHECKED, thorough=True):
        message = f"it landed with {(task.landing or '')[:12]}, and {ledger.state.final_target(task)} no longer has it"
        yield Finding("lost_landing", task.id, message, f"run `git automaton land {task.id}`")
    for record in queries.records(ledger, "change").values():
        for name in record["clues"].get("tasks", ()) if record["landing"] else ():
            carried = ledger.state.find_task(name)
            if carried and carried.phase not in ENDED and record["ended"] > time.time() - RECENT_DAYS * 86400:
                target = ledger.state.final_target(carried)
                message = f"it is {phrase(carried)}, but its branch reached {target} with {record['landing'][:12]}"
                remedy = f"run `git automaton cancel {name}`, unless there is more to do"
                yield Finding("landed_elsewhere", name, message, remedy)


def _in_folders(ledger: Ledger) -> Iterator[Finding]:
    project = ledger.repository.project
    state = ledger.state
    for folder in sorted((project / ARTIFACT_FOLDER).glob("*/")) if project else ():
        if state.find_task(folder.name) is None:
            remedy = 'run `git automaton new "TITLE"` and move its files to the new folder, or delete it'
            yield Finding("untracked_task_folder", f"{ARTIFACT_FOLDER}/{folder.name}", "no task has this id", remedy)


def _on_trunk(ledger: Ledger) -> Iterator[Finding]:
    """And on the other guarded branches."""
    if problem := trunk_problem(ledger):
        yield Finding(problem.code, ledger.policy.trunk, problem.message, problem.hint)
    unexplained: dict[str, dict[CommitId, Unexplained]] = {}
    for branch in guarded_names(ledger):
        unexplained[branch] = {}
        for tip in branch_tips(ledger.repository, branch):
            try:
                found = _unexplained(ledger, branch, _audited_from(ledger, branch, tip), tip)
                unexplained[branch] |= {each.commit: each for each in found}
            except Refusal as refusal:
                yield Finding(refusal.code, tip, refusal.message, refusal.hint)
    for branch, faults in unexplained.items():
        for each in faults.values():
            if _may_be_a_bots(ledger, each) or _is_inherited(ledger, branch, each.commit, unexplained):
                continue
            where = "" if branch == ledger.policy.trunk else f"on {branch}, "
            message = f"{where}{each.subject} ({some(each.paths, 3)}): {each.reason.message}"
            span = f"{each.commit[:12]}^..{each.commit[:12]}{each.onto}"
            remedy = f"revert it, or a person runs `git automaton approve --change {span}`"
            yield Finding("unguarded_commit", each.commit, message, remedy)


def _audited_from(ledger: Ledger, branch: str, tip: CommitId) -> CommitId:
    """What a branch shares with the trunk's own line is the trunk's to answer for."""
    repository = ledger.repository
    state = ledger.state
    old = last_before(repository, tip, RECENT_DAYS)
    if branch == ledger.policy.trunk:
        return old or state.since
    distances = (steps_off_line(repository, tip, each) for each in branch_tips(repository, ledger.policy.trunk))
    forks = [repository.commit(f"{tip}~{steps}") for steps in distances if steps is not None]
    known = filter(None, [old, guarded_since(state, branch), state.since, *forks])
    return first_parent_line(repository, tip, known)[0].id


def _is_inherited(ledger: Ledger, branch: str, commit: CommitId, faults: Mapping[str, Container[CommitId]]) -> bool:
    """Whether the branch was cut from another, on which the commit is in order."""
    repository = ledger.repository
    others = [] if branch == ledger.policy.trunk else [name for name in faults if commit not in faults[name]]
    tips = (tip for name in others for tip in branch_tips(repository, name))
    return any(steps_off_line(repository, commit, tip) == 0 for tip in tips)


def _unexplained(ledger: Ledger, branch: str, old: CommitId, tip: CommitId) -> list[Unexplained]:
    """A squash can leave too little to make a change again from. Hosts keep a pull request's commits, so we ask."""
    found = Gate(ledger, branch=branch).judge(old, tip).unexplained
    matcher = Matcher(ledger)
    recorded = matcher.of(row.key for row in finished.landed_with(ledger, (each.commit for each in found)))
    heads = [each.clues.get("head", each.change["commit"]) for each in recorded if not matcher.is_at_hand(each)]
    if heads and try_fetch_commits(ledger, heads):
        return Gate(ledger, branch=branch).judge(old, tip).unexplained
    return found


def _may_be_a_bots(ledger: Ledger, found: Unexplained) -> bool:
    """Where no witness recorded it, only CI knew who the actor was."""
    if has_witness_at(ledger.state, read_commit(ledger.repository.objects, found.commit).time):
        return False
    exempt = [exemption.paths for exemption in ledger.policy.exemptions if exemption.actor]
    return any(all(matches(patterns, path) for path in found.paths) for patterns in exempt)

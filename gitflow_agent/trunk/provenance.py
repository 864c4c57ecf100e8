"""From a commit to the task or the approved change that it is part of.

Trailers, dates and recorded landings only say where to look. A person is named as having approved a commit only where
its content is in the change that the ledger has.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitflow_agent.changes.concerns import outside_scope, protected_paths
from gitflow_agent.changes.layers import layers_of
from gitflow_agent.changes.line import CommitLine
from gitflow_agent.changes.matching import Fit, Matcher
from gitflow_agent.changes.measure import origin_tree, rebuild_from_tree, replay_change
from gitflow_agent.changes.named import tasks_named_by
from gitflow_agent.changes.signed import SignedChange
from gitflow_agent.git import history
from gitflow_agent.git.blame import Place
from gitflow_agent.git.commit_facts import CommitFacts, commit_facts, is_cut_off, line_after, text_at
from gitflow_agent.git.diffs import FileChange, changed_files, changed_paths
from gitflow_agent.git.history import Revision
from gitflow_agent.git.lines import changed_lines, lines_of
from gitflow_agent.git.merges import Merge, merge_commits
from gitflow_agent.git.trees import TreeEditor
from gitflow_agent.ledger import finished
from gitflow_agent.ledger.pins import has_trees
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import EnvironmentFault, Refusal
from gitflow_agent.rules.globs import matches
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.lapses import distrusted_keys
from gitflow_agent.rules.state import WIDER_SCOPE, Approval, ApprovedChange, Change, Task, have_same_trees
from gitflow_agent.rules.targets import all_beginnings
from gitflow_agent.rules.workflows import COMPLETE, LANDED
from gitflow_agent.tasks.lookup import current_task
from gitflow_agent.trunk.attributions import Attribution, Ground
from gitflow_agent.trunk.signoffs import finished_task, record_signatures, signature_of
from gitflow_agent.trunk.squashes import landed_subtasks, layer_with, runs_of, subtask_changes
from gitflow_agent.trunk.stretches import Stretch, stretch_around, trunk_after

_BRANCH_COMMITS = 10_000


def attributions_of(ledger: Ledger, commit: CommitId, place: Place | None = None) -> list[Attribution]:
    """One for a line of the commit. A whole squash may have several, and then any that nobody approved comes first."""
    found = _CommitInquiry(ledger, commit_facts(ledger.repository, commit), place).attributions()
    return [_for_path(ledger, each, place.path) for each in found] if place else found


def _for_path(ledger: Ledger, attribution: Attribution, path: str) -> Attribution:
    """Where the spec did not allow it, only those who signed the change itself have approved it."""
    task = attribution.task
    of_change = [each for each in attribution.signatures if each.signed == "change"]
    files = [FileChange(path, None, None)]
    if task and of_change and (outside_scope(ledger, task, files) or protected_paths(ledger, task, files)):
        return attribution._replace(signatures=of_change)
    return attribution


class _CommitInquiry:
    def __init__(self, ledger: Ledger, facts: CommitFacts, place: Place | None) -> None:
        self._ledger = ledger
        self._repository = ledger.repository
        self._state = ledger.state
        self._matcher = Matcher(ledger)
        self._facts = facts
        self._commit = facts.id
        self._place = place
        self._named = list(filter(None, map(self._state.find_task, tasks_named_by(self._repository, facts.id))))
        self._is_on_trunk = False

    def attributions(self) -> list[Attribution]:
        repository = self._repository
        if is_cut_off(repository, self._commit):
            raise _too_shallow(self._commit)
        if found := self._among_judged_commits():
            return found
        since = self._state.since
        is_old = repository.objects.find(since) and self._facts.time <= commit_facts(repository, since).time
        if is_old and repository.is_ancestor(self._commit, since):
            return [Attribution("before-init")]
        if (trunk := trunk_after(self._ledger, self._facts)) is not None:
            self._is_on_trunk = True
            return self._on_line(trunk)
        if found := self._on_a_tasks_branch():
            return found
        head = repository.resolve("HEAD")
        return self._on_line(line_after(repository, self._commit, head or self._commit) or [])

    def _among_judged_commits(self) -> list[Attribution]:
        """For a commit that names a landed task."""
        tops = (self._state.lineage(task)[-1] for task in self._named)
        task = next((top for top in tops if top.landing not in (None, self._commit) and self._was_judged(top)), None)
        return [self._of_task(task, "judged commits", task.landing, self._named_subtask(task))] if task else []

    def _was_judged(self, work: Task | SignedChange) -> bool:
        """Whether the commit is one of those that made up its change."""
        repository = self._repository
        head = work.clues.get("head")
        tree = repository.find_tree(head) if head else None
        if work.change is None or head is None or tree is None or not rebuild_from_tree(repository, work.change, tree):
            return False
        commits = history.commits_after(repository, head, [work.change["commit"]], _BRANCH_COMMITS)
        return any(each.id == self._commit for each in commits) and self._has_line(work.change)

    def _has_line(self, change: Change) -> bool:
        """If a line is asked about. A later commit may have undone it, or it may resolve a conflict in a free path."""
        if self._place is None:
            return True
        repository = self._repository
        entries = [each.new for each in changed_files(repository, change["base"], change["result"])]
        # One commit may have put back what another had taken out.
        if origin := origin_tree(repository, change):
            entries.append(TreeEditor(repository.objects, origin).get(self._place.path))
        wanted = set(text_at(repository, self._commit, self._place).splitlines())
        return any(wanted.issubset(lines_of(repository, entry)) for entry in entries)

    def _on_a_tasks_branch(self) -> list[Attribution]:
        repository = self._repository
        for named in filter(None, [*self._named, current_task(self._ledger)]):
            lineage = self._state.lineage(named)
            top = lineage[-1]
            subtask = named if named.parent else None
            if top.phase in (COMPLETE, LANDED) and self._was_judged(top):
                return [self._of_task(top, "judged commits", top.landing, self._named_subtask(top))]
            branches = [each.branch for each in lineage if each.branch and top.phase != LANDED]
            tips = (tip for branch in branches for tip in history.branch_tips(repository, branch))
            if any(repository.is_ancestor(self._commit, tip) for tip in tips):
                return [self._of_task(top, "branch", None, subtask)._replace(is_approved=False)]
        return []

    def _on_line(self, after: list[Revision], merged_by: CommitId | None = None) -> list[Attribution]:
        """`after` is a line of its descendants. `merged_by` is given where that is a branch which was merged."""
        repository = self._repository
        stretch = stretch_around(self._ledger, self._commit, after)
        line = self._matcher.line(stretch.revisions)
        recorded = self._matcher.recorded(line)
        arrival = stretch.revisions[stretch.arrival]
        for signed in recorded.get(len(stretch.revisions) - 1, ()):
            if self._was_judged(signed):
                return [self._of_signed(signed, "judged commits", signed.landing, line, stretch.arrival)]
        beginnings = all_beginnings(self._state)
        if not stretch.follows_a_landing and any(repository.is_ancestor(self._commit, each) for each in beginnings):
            return [Attribution("before-init")]
        if not stretch.arrival:
            return [self._unsigned(stretch, [])]
        for start, fit in self._fits(line, stretch.arrival, recorded):
            end = line.revisions[fit.end]
            if self._counts(fit.signed, line, start, fit.end):
                is_as_recorded = fit.signed.landing == end.id or not self._is_on_trunk
                landing = fit.signed.landing if is_as_recorded else merged_by or end.id
                return [self._of_signed(fit.signed, "same change", landing, line, stretch.arrival)]
        if arrival.id != self._commit:
            sides = (line_after(repository, self._commit, parent) for parent in arrival.parents[1:])
            return self._on_line(next(side for side in sides if side is not None), merged_by or arrival.id)
        return self._by_parts(stretch, line, recorded, (merged_by or arrival.id) if self._is_on_trunk else None)

    def _fits(
        self, line: CommitLine, position: int, recorded: dict[int, list[SignedChange]]
    ) -> Iterator[tuple[int, Fit]]:
        """Each run that holds the position and is a signed change, with its start."""
        tried = set()
        for start in self._starts(line, position):
            if start not in tried:
                tried.add(start)
                yield from ((start, fit) for fit in self._matcher.fits(line, start, recorded) if fit.end >= position)

    def _starts(self, line: CommitLine, position: int) -> Iterator[int]:
        """Where such a run may begin, the likeliest first."""
        yield 1
        yield position
        for start in range(position - 1, 1, -1):
            tallies = [tally for tally, ends in line.ends_by_tally(start).items() if ends[-1] >= position]
            names = line.named_tasks(start)
            if finished.with_tally(self._ledger, tallies, 1) or (names and names != line.named_tasks(start - 1)):
                yield start

    def _counts(self, signed: SignedChange, line: CommitLine, start: int, end: int) -> bool:
        """Each approval lands once, so a copy of what has landed has none."""
        last = line.revisions[end]
        if signed.landing == last.id:
            return True
        if signed.landing and not self._is_on_trunk:
            if signed.task or "head" in signed.clues:
                return signed.clues.get("head") == last.id
            # It was signed before its commit was made, so only its base tells the original from a copy.
            return signed.change["commit"] == line.revisions[start - 1].id
        before = line.revisions[start - 1]
        return self._matcher.signed_changes.objection(signed, before.id, before.tree, last.tree) is None

    def _by_parts(
        self, stretch: Stretch, line: CommitLine, recorded: dict[int, list[SignedChange]], landing: CommitId | None
    ) -> list[Attribution]:
        """For a commit that is no one change: a squash of several, or of one and something more."""
        repository = self._repository
        position = stretch.arrival
        revision = line.revisions[position]
        if len(revision.parents) == 2 and merge_commits(repository, *revision.parents) == Merge(revision.tree, []):
            return [Attribution("merge")]
        parts = {
            signed.key: signed
            for signed in self._matcher.parts(line, position, recorded)
            if self._counts(signed, line, position, position)
        }
        changes = {key: signed.change for key, signed in parts.items()}
        layers = layers_of(self._ledger, changes, line.before(position), revision.tree)
        if self._place and parts:
            layers = list(filter(None, [layer_with(repository, layers, self._place)]))
        elif layers and not layers[-1].key:
            # What is left over may be the very undoing of a task that the commit only names.
            there = Merge(revision.tree, [])
            kept = [key for key, each in changes.items() if replay_change(repository, each, revision.tree) == there]
            kept += [signed.key for signed in recorded.get(position, ())]
            changes = {key: change for key, change in changes.items() if key in kept}
            layers = layers_of(self._ledger, changes, line.before(position), revision.tree)
        lacking = [signed for signed in recorded.get(position, ()) if signed.key not in parts]
        attributions = [
            self._of_signed(parts[layer.key], "part of a squash", landing, line, position)
            if layer.key
            else self._unsigned(stretch, changed_paths(repository, layer.before, layer.after), lacking)
            for layer in layers
        ]
        return sorted(attributions, key=lambda attribution: attribution.is_approved) or [self._unsigned(stretch, [])]

    def _unsigned(self, stretch: Stretch, paths: list[str], lacking: Sequence[SignedChange] = ()) -> Attribution:
        """`lacking` are recorded as having landed with it, and cannot be compared with it in this clone."""
        policy = self._state.policy
        if is_cut_off(self._repository, stretch.revisions[0].id) and not stretch.follows_a_landing:
            raise _too_shallow(stretch.revisions[0].id)
        if lacking:
            return Attribution("unconfirmed", claimed=[signed.task for signed in lacking if signed.task])
        free = self._matcher.free
        guarded = [path for path in paths if path not in free]
        if paths and (self._place.path in free if self._place else not guarded):
            return Attribution("free")
        if paths and policy.exemptions:
            from gitflow_agent.ledger.commits import read_commit

            signer = read_commit(self._repository.objects, self._commit).signer
            for bot in policy.exemptions:
                if bot.key and bot.key == signer and all(matches(bot.paths, path) for path in guarded):
                    return Attribution("bot", title=bot.name)
            # Only CI knew who the actor was.
            for bot in policy.exemptions:
                if bot.actor and self._is_on_trunk and all(matches(bot.paths, path) for path in guarded):
                    return Attribution("unsigned", title=bot.name, claimed=self._named)
        return Attribution("unsigned", claimed=self._named)

    def _of_signed(
        self, signed: SignedChange, ground: Ground, landing: CommitId | None, line: CommitLine, position: int
    ) -> Attribution:
        if self._place and not self._has_line(signed.change):
            is_free = self._place.path in self._matcher.free
            return Attribution("free") if is_free else Attribution("unsigned", claimed=self._named)
        if signed.task:
            return self._of_task(signed.task, ground, landing, self._subtask(signed.task, line, position))
        if signed.exemption:
            return Attribution("bot", ground, signed.exemption["name"], landing=landing, exemption=signed.exemption)
        record: ApprovedChange = self._state.record(signed.key)
        signatures = record_signatures(self._ledger, record)[0]
        # People may approve a task's branch in the task's place, as after a conflict.
        carried = list(filter(None, map(self._state.find_task, signed.clues.get("tasks", ()))))
        named = {self._state.lineage(task)[-1].id for task in self._named}
        tasks = [task for task in carried if task.id in named or (len(carried) == 1 and not named)]
        if task := finished_task(self._state, signed.key):
            # Whoever approved the task's own change has not seen this one.
            tasks = [task if have_same_trees(task.change, signed.change) else replace(task, change=None)]
        if len(tasks) == 1:
            attribution = self._of_task(tasks[0], ground, landing, self._subtask(tasks[0], line, position))
            return attribution._replace(signatures=[*attribution.signatures, *signatures])
        return Attribution("change", ground, record["title"], signatures=signatures, is_approved=True, landing=landing)

    def _of_task(self, task: Task, ground: Ground, landing: CommitId | None, subtask: Task | None) -> Attribution:
        distrusted = distrusted_keys(self._state, task)
        lineage = self._state.lineage(subtask or task)
        # A subtask has a copy of the approval of its plan.
        approvals = {given["event"]: given for each in lineage for given in each.approvals if self._covers(each, given)}
        signatures = [
            signature_of(given)
            for given in sorted(approvals.values(), key=lambda given: given["time"])
            if given["key"] not in distrusted
        ]
        return Attribution("task", ground, task.approved_title, task, subtask, signatures, True, landing)

    def _covers(self, task: Task, given: Approval) -> bool:
        """Not if it is of a change that was altered afterwards, or of a wider scope that is not asked about."""
        if given["change"]:
            return given in task.change_approvals
        if not given["phase"].startswith(WIDER_SCOPE):
            return True
        repository = self._repository
        globs = given["phase"].removeprefix(WIDER_SCOPE).split(", ")
        if self._place:
            return matches(globs, self._place.path)
        parent = repository.resolve(f"{self._commit}^")
        paths = changed_paths(repository, repository.tree(parent), repository.tree(self._commit)) if parent else []
        return any(matches(globs, path) for path in paths)

    def _subtask(self, task: Task, line: CommitLine, position: int) -> Task | None:
        """The one that wrote it. A squash may name any of them, so it is taken apart."""
        repository = self._repository
        revision = line.revisions[position]
        subtasks = landed_subtasks(self._state, task)
        if not subtasks:
            return None
        is_whole = revision.id == self._commit and self._has_all_of(task, line, position)
        if not is_whole:
            on_line = subtasks if revision.id == self._commit else []
            copied = (each for each in on_line if any(position in run for run in runs_of(repository, each, line)))
            child = self._named_subtask(task) or next(filter(self._was_judged, subtasks), None) or next(copied, None)
            return child and (self._subtask(child, line, position) or child)
        if self._place is None:
            return None
        changes = subtask_changes(self._matcher, subtasks, line, position)
        layer = layer_with(
            repository, layers_of(self._ledger, changes, line.before(position), revision.tree), self._place
        )
        child = next((each for each in subtasks if layer and each.id == layer.key), None)
        return child and (self._subtask(child, line, position) or child)

    def _has_all_of(self, task: Task, line: CommitLine, position: int) -> bool:
        change = task.change
        if change is None or not has_trees(self._repository, change):
            return False
        own = changed_lines(self._repository, changed_files(self._repository, change["base"], change["result"]))
        return line.lines(position, position).include(own)

    def _named_subtask(self, task: Task) -> Task | None:
        """For a commit that is known to be part of the task. Which subtask it was is the commit's own word."""
        own = [each for each in self._named if each.landing and task in self._state.lineage(each)[1:]]
        return own[0] if len(own) == 1 else None


def _too_shallow(commit: CommitId) -> Refusal:
    message = f"the history before {commit[:12]} is missing from this shallow clone, so the answer could be wrong"
    return EnvironmentFault("missing_history", message, "run `git fetch --unshallow`")

"""The trunk gate: every difference along the first-parent line must be explained.

`land`, `pre-push`, `verify RANGE` and `pre-receive` all ask here. Only trees and signatures count. Trailers are read
to find candidates and a draft's task, and to word a refusal.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from gitflow_agent.changes.concerns import protected_paths
from gitflow_agent.changes.layers import Layer, layers_of
from gitflow_agent.changes.line import UNMADE, CommitLine
from gitflow_agent.changes.matching import Fit, Matcher
from gitflow_agent.changes.measure import replay_change
from gitflow_agent.changes.signed import APPROVE_INSTEAD, SignedChange, approve_instead
from gitflow_agent.git import history
from gitflow_agent.git.diffs import FileChange, changed_files, changed_paths
from gitflow_agent.git.history import Revision
from gitflow_agent.git.merges import Merge, apply_changes, merge_commits, merge_trees
from gitflow_agent.ledger.anchors import check_trailers
from gitflow_agent.ledger.commits import read_commit
from gitflow_agent.ledger.guarded_branches import Tips, published_tips
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import EnvironmentFault, Refusal, WorkFault
from gitflow_agent.rules.globs import matches
from gitflow_agent.rules.ids import CommitId, TreeId
from gitflow_agent.rules.targets import guarded_since, onto_option
from gitflow_agent.rules.text import one_line, shorten, some
from gitflow_agent.trunk.drafts import diagnose, draft_task
from gitflow_agent.trunk.other_lines import OtherLines, is_plain_merge
from gitflow_agent.trunk.stretches import start_of_change_around

_SIDE_DEPTH = 3
_SHOWN = 20


class Explained(NamedTuple):
    """From the tree `before` to the tree `after`, which `commit` has."""

    commit: CommitId
    before: TreeId
    after: TreeId
    by: str
    signed: SignedChange | None = None
    passed_on: str = ""
    """Set where it passed the gate of that other branch, which the trunk has merged."""
    parts: tuple["Explained", ...] = ()
    """While the gate is at work: the steps of such a branch, which are merged as one."""


@dataclass
class Unexplained:
    commit: CommitId
    subject: str
    paths: list[str]
    find_reason: Callable[[], Refusal]
    span: tuple[CommitId, CommitId]
    """What one approval would have to cover: it, and the unexplained commits next to it."""
    onto: str = ""
    """The option that names the branch in that approval."""

    @cached_property
    def reason(self) -> Refusal:
        """Worked out only for the commits that are shown."""
        reason = self.find_reason()
        approval = f"{approve_instead(*self.span).removesuffix('`')}{self.onto}`"
        return Refusal(reason.code, reason.message, reason.hint.replace(APPROVE_INSTEAD, approval))


class Judgement(NamedTuple):
    explained: list[Explained]
    unexplained: list[Unexplained]
    tree: TreeId | None = None
    """What the trunk would hold afterwards."""

    def require(self) -> None:
        if self.unexplained:
            lines = [
                f"\n  {each.commit[:12]} {one_line(shorten(each.subject, 50))} ({some(each.paths, 3)})"
                f": {each.reason.message}"
                for each in self.unexplained[:_SHOWN]
            ]
            if len(self.unexplained) > _SHOWN:
                lines.append(f"\n  and {len(self.unexplained) - _SHOWN} more")
            raise Refusal("unexplained", "the trunk gate refuses:" + "".join(lines), self.unexplained[0].reason.hint)


class Gate:
    def __init__(
        self,
        ledger: Ledger,
        actor: str | None = None,
        in_progress: bool = False,
        branch: str = "",
        find_tips: Callable[[], Tips] | None = None,
        looks_back: bool = False,
    ) -> None:
        """`actor` is whom CI vouches for. `in_progress` also accepts a task that has only reached an edit phase.

        `branch` is the guarded one that is judged, by default the trunk. `find_tips` says where the team has the
        guarded branches, by default as last fetched. `looks_back` is for an account of what the branch has: the commits
        from before it was cut are then judged as for the branch that it was cut from.
        """
        self._branch = branch or ledger.policy.trunk
        self._ledger = ledger
        self._repository = ledger.repository
        self._policy = ledger.policy
        self._matcher = Matcher(ledger, branch=self._branch)
        self._signed_changes = self._matcher.signed_changes
        self._actor = actor
        self._in_progress = in_progress
        self._looks_back = looks_back
        self._objections: dict[str, Refusal] = {}
        self._is_trunk = self._branch == ledger.policy.trunk
        self._others = OtherLines(ledger, self._branch, find_tips or partial(published_tips, ledger))
        self._other_gates: dict[str, Gate] = {}
        self._old = ledger.state.since

    def judge_update(self, old: CommitId | None, new: CommitId | None) -> Judgement:
        """For a push, which sets the branch to exactly `new`."""
        if new is None and not self._is_trunk:
            hint = f'an admin first runs `git automaton policy edit` and adds "!{self._branch}" to `guarded`'
            raise Refusal("trunk_rewritten", f"this would delete {self._branch}, which is guarded", hint)
        if new is None or (old and not self._repository.is_ancestor(old, new)):
            hint = (
                "run `git pull --no-rebase`; to undo something, revert it, and a person runs"
                " `git automaton approve --change HEAD^..HEAD`"
            )
            raise Refusal("trunk_rewritten", f"this would delete or rewrite the history of {self._branch}", hint)
        return self.judge(old or self.beginning(new), new)

    def beginning(self, new: CommitId) -> CommitId:
        """From where the branch is judged when it is made at `new`."""
        repository = self._repository
        since = guarded_since(self._ledger.state, self._branch)
        if since and (self._is_trunk or repository.is_ancestor(since, new)):
            return repository.commit(since)
        older = history.first_parent_line(repository, new, [self._ledger.state.since])[0].id
        fork = self._others.last_shared(new)
        if fork and not repository.is_ancestor(fork.commit, older):
            return start_of_change_around(self._ledger, fork.on_line, fork.tip) or fork.commit
        if not repository.is_ancestor(older, self._ledger.state.since):
            hint = "push it under another name; an admin then guards that name with `git automaton policy edit`"
            raise Refusal("unexplained", f"{self._branch} does not begin on a guarded branch", hint)
        return older

    def covers(self, commit: CommitId, tree: TreeId) -> bool:
        """Whether one signed change explains going from `commit` to `tree`."""
        step = [Revision(commit, self._repository.tree(commit), []), Revision(UNMADE, tree, [commit])]
        return self._by_signed_change(self._matcher.line(step), 1, commit, {}, set()) is not None

    def judge(self, old: CommitId, new: CommitId) -> Judgement:
        """As if `new` were to land on the branch, which is at `old`."""
        repository = self._repository
        since = guarded_since(self._ledger.state, self._branch) or old
        if repository.is_ancestor(old, since) and repository.is_ancestor(since, new):
            old = since
        if repository.is_ancestor(new, since) or repository.is_ancestor(new, old):
            return Judgement([], [], repository.tree(old))
        check_trailers(self._ledger, [new], [old, self._ledger.state.since])
        self._old = old
        line = history.first_parent_line(repository, new, [old])
        landing = Revision(new, self._landing_tree(old, new), [old, new])
        steps = line if line[0].id == old else [Revision(old, repository.tree(old), []), landing]
        found = self._walk(steps, None, set(), _SIDE_DEPTH)
        if found.unexplained and self._in_progress:
            rest = found.explained[-1].after if found.explained else steps[0].tree
            if task := draft_task(self._ledger, old, new, changed_paths(repository, rest, landing.tree), self._branch):
                found = Judgement([*found.explained, Explained(new, rest, landing.tree, f"{task.id}, in progress")], [])
        self._join_spans(found.unexplained)
        explained = [part for each in found.explained for part in each.parts or [each]]
        return Judgement(explained, found.unexplained, landing.tree)

    def _join_spans(self, unexplained: list[Unexplained]) -> None:
        stretches: list[list[Unexplained]] = []
        for each in unexplained:
            if stretches and stretches[-1][-1].commit == each.span[0]:
                stretches[-1].append(each)
            else:
                stretches.append([each])
        for stretch in stretches:
            old = stretch[0].span[0]
            new = stretch[-1].commit
            # A commit and its revert add up to nothing that could be approved.
            if self._repository.tree(old) != self._repository.tree(new):
                for each in stretch:
                    each.span = old, new

    def _landing_tree(self, old: CommitId, new: CommitId) -> TreeId:
        merged = merge_commits(self._repository, old, new)
        if merged is None:
            hint = "run `git fetch --unshallow`; unrelated history cannot land"
            raise EnvironmentFault("missing_history", f"{old[:12]} and {new[:12]} share no history here", hint)
        if merged.conflicts:
            name = "the trunk" if self._is_trunk else self._branch
            hint = f"merge {self._branch} into the branch and resolve the conflicts"
            raise WorkFault(
                "conflict",
                f"{new[:12]} conflicts with {name} in {some(merged.conflicts)}",
                hint,
            )
        return merged.tree

    def _walk(self, revisions: list[Revision], trunk: CommitId | None, used: set[str], depth: int) -> Judgement:
        """`trunk` is given when the revisions are a side branch, and is the commit that the branch is merged into."""
        found = Judgement([], [])
        for _, step in self._steps(revisions, trunk, used, depth):
            found.explained.extend(step.explained)
            found.unexplained.extend(step.unexplained)
        return found

    def _accepted_of(
        self, revisions: list[Revision], is_wanted: Callable[[Explained], bool]
    ) -> tuple[int, list[Explained]]:
        """The last position before anything unexplained or unwanted, and the steps up to there."""
        length = 0
        accepted: list[Explained] = []
        for position, step in self._steps(revisions, None, set(), _SIDE_DEPTH):
            if step.unexplained or not all(map(is_wanted, step.explained)):
                break
            length = position
            accepted += step.explained
        return length, accepted

    def _steps(
        self, revisions: list[Revision], trunk: CommitId | None, used: set[str], depth: int
    ) -> Iterator[tuple[int, Judgement]]:
        """Each with the position where it ends."""
        position = 1
        line = self._matcher.line(revisions)
        recorded = self._matcher.recorded(line)
        while position < len(revisions):
            before = revisions[position - 1]
            revision = revisions[position]
            onto = trunk or before.id
            step = Judgement([], [])
            if before.tree == revision.tree:
                pass
            elif trunk and (passed := self._passed_elsewhere(revisions, position, trunk)):
                position, step = passed
            elif fit := self._by_signed_change(line, position, onto, recorded, used):
                position, signed = fit
                used.add(signed.key)
                last = revisions[position]
                step.explained.append(Explained(last.id, before.tree, last.tree, signed.title, signed))
            elif reason := self._needs_no_signature(before.tree, revision):
                step.explained.append(Explained(revision.id, before.tree, revision.tree, reason))
            elif not revision.parents[1:] and (parts := self._by_parts(line, position, onto, recorded, used)):
                step.explained.extend(parts)
            elif not trunk and (passed := self._passed_elsewhere(revisions, position, None)):
                position, step = passed
            elif not (trunk and revision.parents[1:] and self._repository.is_ancestor(revision.parents[1], trunk)):
                step = self._by_side(before, revision, onto, used, depth)
            yield position, step
            position += 1

    def _passed_elsewhere(
        self, revisions: list[Revision], start: int, merged_into: CommitId | None
    ) -> tuple[int, Judgement] | None:
        """For the trunk: the commits from `start` that another guarded branch has, as far as its gate accepts them.

        They are judged again, since that branch may be older than its guarding, or have been pushed past the gate.
        """
        may_inherit = self._is_trunk or (self._looks_back and not merged_into)
        # What a merge would give, before it is made, is on no branch.
        if not may_inherit or revisions[start].id in revisions[start].parents:
            return None
        has_owners = partial(self._has_owners, merged_into)
        found = []
        for name, last in self._others.stretches(revisions, start, self._old).items():
            if name not in self._other_gates:
                self._other_gates[name] = Gate(self._ledger, branch=name)
            length, steps = self._other_gates[name]._accepted_of(revisions[start - 1 : last + 1], has_owners)
            if steps:
                parts = tuple(each._replace(by=f"{each.by}, on {name}", passed_on=name) for each in steps)
                end = start - 1 + length
                whole = Explained(revisions[end].id, revisions[start - 1].tree, revisions[end].tree, name, parts=parts)
                found.append((end, Judgement([whole], [])))
        return max(found, key=lambda each: each[0], default=None)

    def _has_owners(self, merged_into: CommitId | None, step: Explained) -> bool:
        """Whether the trunk's owners have signed it too. An older branch may name others."""
        if step.signed is None or merged_into is None:
            return True
        files = changed_files(self._repository, step.before, step.after)
        if objection := self._signed_changes.lacking_people(step.signed, merged_into, files):
            self._objections[step.commit] = objection
        return objection is None

    def _by_signed_change(
        self, line: CommitLine, start: int, trunk: CommitId, recorded: dict[int, list[SignedChange]], used: set[str]
    ) -> Fit | None:
        """The signed change that explains the longest run of commits from `start`, and where that run ends."""
        for fit in self._matcher.fits(line, start, recorded):
            if fit.signed.key in used:
                continue
            objection = self._signed_changes.objection(
                fit.signed, trunk, line.before(start), line.revisions[fit.end].tree
            )
            if objection is None:
                return fit
            self._objections |= {revision.id: objection for revision in line.revisions[start : fit.end + 1]}
        return None

    def _by_parts(
        self, line: CommitLine, position: int, trunk: CommitId, recorded: dict[int, list[SignedChange]], used: set[str]
    ) -> list[Explained]:
        """A squash of several things is explained if they, put onto the trunk in turn, give exactly its tree."""
        revision = line.revisions[position]
        found = {each.key: each for each in self._matcher.parts(line, position, recorded) if each.key not in used}

        def counts(layer: Layer) -> bool:
            return self._signed_changes.objection(found[layer.key], trunk, layer.before, layer.after) is None

        changes = {key: signed.change for key, signed in found.items()}
        layers = layers_of(self._ledger, changes, line.before(position), revision.tree, counts)
        parts = [Explained(revision.id, old, new, found[key].title, found[key]) for key, old, new in layers if key]
        keys = {part.signed.key for part in parts if part.signed}
        if parts and (tree := parts[-1].after) != revision.tree:
            rest = self._matcher.line([Revision(UNMADE, tree, []), Revision(UNMADE, revision.tree, [])])
            if fit := self._by_signed_change(rest, 1, trunk, {}, used | keys):
                keys.add(fit.signed.key)
                parts.append(Explained(revision.id, tree, revision.tree, fit.signed.title, fit.signed))
            elif reason := self._needs_no_signature(tree, revision):
                parts.append(Explained(revision.id, tree, revision.tree, reason))
            else:
                return []
        used |= keys
        return parts

    def _needs_no_signature(self, before: TreeId, revision: Revision) -> str | None:
        policy = self._policy
        repository = self._repository
        if not policy.free and not policy.exemptions:
            return None
        changes = changed_files(repository, before, revision.tree)
        # A malformed tree could hold more than its list of differences shows.
        if apply_changes(repository, changes, before) != Merge(revision.tree, []):
            return None
        paths = [each.path for each in self._matcher.free.others(changes)]
        if not paths:
            return "free paths"
        commit = read_commit(repository.objects, revision.id)
        # A signature vouches for its own commit's step, and not for a whole branch that ends in it.
        signer = commit.signer if commit.parents == revision.parents and len(commit.parents) == 1 else None
        for exemption in policy.exemptions:
            is_bot = exemption.key == signer if exemption.key else exemption.actor == self._actor
            if is_bot and all(matches(exemption.paths, path) for path in paths):
                return f"the exemption of {exemption.name}"
        return None

    def _rebuild(self, parts: list[Explained], tree: TreeId, trunk: CommitId, merge: TreeId) -> TreeId | None:
        """A signed change goes on whole, though an unexplained commit of the side branch may have had part of it."""
        repository = self._repository
        for part in parts:
            signed = part.signed
            step = (
                replay_change(repository, signed.change, tree)
                if signed
                else merge_trees(repository, part.before, tree, part.after)
            )
            step = self._matcher.free.resolved_as_in(step, merge)
            if step.conflicts or (signed and self._signed_changes.objection(signed, trunk, tree, step.tree)):
                return None
            if not signed and not self._may_follow_renames(part, trunk, changed_files(repository, tree, step.tree)):
                return None
            tree = step.tree
        return tree

    def _may_follow_renames(self, part: Explained, trunk: CommitId, arriving: list[FileChange]) -> bool:
        """An edit that needed no signature where it was made may need one where the trunk has moved its file."""
        free = self._matcher.free
        own = changed_files(self._repository, part.before, part.after)
        if free.carried_out(own, arriving):
            return False
        moved = free.moved(own, arriving)
        left = {each.path for each in own} - {each.path for each in arriving}
        for step in (part.parts or [part]) if moved else ():
            if left.isdisjoint(changed_paths(self._repository, step.before, step.after)):
                continue
            if step.signed is None or not self._may_reach(step.signed, trunk, moved):
                return False
        return True

    def _may_reach(self, signed: SignedChange, trunk: CommitId, moved: list[FileChange]) -> bool:
        """For a change that passed on another branch, whose files have other names on the trunk."""
        if signed.exemption:
            return all(matches(signed.exemption["paths"], each.path) for each in moved)
        rests_on_its_spec = len(signed.people) < self._policy.change_approvals
        if signed.task and rests_on_its_spec and protected_paths(self._ledger, signed.task, moved):
            return False
        return self._signed_changes.lacking_people(signed, trunk, moved) is None

    def _by_side(self, before: Revision, merge: Revision, trunk: CommitId, used: set[str], depth: int) -> Judgement:
        """A merge of several things is explained if they, put onto the trunk in turn, give exactly its tree."""
        repository = self._repository
        if len(merge.parents) == 2 and depth:
            line = history.first_parent_line(repository, merge.parents[1], [before.id])
            side = self._walk(line, trunk, used, depth - 1)
            if self._rebuild(side.explained, before.tree, trunk, merge.tree) == merge.tree:
                return Judgement(side.explained, [])
            has_passed = side.explained and not side.unexplained and all(each.parts for each in side.explained)
            if (
                has_passed
                and side.explained[-1].after == line[-1].tree
                and is_plain_merge(repository, before, merge, line[0].tree)
            ):
                return side
            if side.unexplained and merge.id not in self._objections:
                return side
        paths = changed_paths(repository, before.tree, merge.tree)
        reason = partial(self._reason, before.id, merge.id)
        subject = history.subject(repository, merge.id)
        onto = onto_option(self._policy, self._branch)
        return Judgement([], [Unexplained(merge.id, subject, paths, reason, (before.id, merge.id), onto)])

    def _reason(self, before: CommitId, commit: CommitId) -> Refusal:
        return self._objections.get(commit) or diagnose(self._ledger, before, commit, self._branch)

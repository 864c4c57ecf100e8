"""Free paths need no task, so a conflict in them may be resolved in any way, and the change is still the same."""

from __future__ import annotations

from gitflow_agent.git.diffs import FileChange, changed_files
from gitflow_agent.git.merge_tree import UNNAMED_CONFLICT
from gitflow_agent.git.merges import Merge, apply_changes
from gitflow_agent.git.repository import Repository
from gitflow_agent.guard.permit import is_protected
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.globs import matches
from gitflow_agent.rules.ids import TreeId
from gitflow_agent.rules.policy import Policy


class FreePaths:
    """Those of the policy, less any that it protects."""

    def __init__(self, ledger: Ledger, policy: Policy | None = None) -> None:
        """`policy` is an earlier one, for a landing of that time."""
        policy = policy or ledger.policy
        self._repository: Repository = ledger.repository
        self._free = policy.free_globs
        self._protected = policy.protected

    def __bool__(self) -> bool:
        return bool(self._free)

    def __contains__(self, path: str) -> bool:
        return path != UNNAMED_CONFLICT and matches(self._free, path) and not is_protected(self._protected, [], path)

    def others(self, files: list[FileChange]) -> list[FileChange]:
        return [each for each in files if each.path not in self]

    def carried_out(self, judged: list[FileChange], landing: list[FileChange]) -> list[str]:
        """Where git follows the rename of a free file, and takes along what anybody may have written into it."""
        landing_paths = {each.path for each in landing}
        is_moved_by_target = any(each.path in self and each.old and each.path not in landing_paths for each in judged)
        if is_moved_by_target and (moved := self.moved(judged, landing)):
            return [each.path for each in moved]
        # The change itself may move it. Each file is held against its own judged version, not against any other's.
        as_judged = set(judged)
        if not any(each.path in self and each.new is None and each not in as_judged for each in landing):
            return []
        return [each.path for each in self.others(landing) if each.old is None and each not in as_judged]

    def moved(self, judged: list[FileChange], landing: list[FileChange]) -> list[FileChange]:
        """The files, other than free ones, that a change reaches only by following renames."""
        own = {each.path for each in judged}
        return [each for each in self.others(landing) if each.path not in own]

    def has_all_conflicts(self, merged: Merge) -> bool:
        """False if there are none."""
        return bool(merged.conflicts) and all(path in self for path in merged.conflicts)

    def is_all_that_differs(self, before: TreeId, after: TreeId) -> bool:
        files = changed_files(self._repository, before, after)
        # A malformed tree could hold more than its list of differences shows.
        return not self.others(files) and apply_changes(self._repository, files, before) == Merge(after, [])

    def is_resolved_by(self, merged: Merge, tree: TreeId) -> bool:
        """Whether only free paths conflict, and everywhere else `tree` is just what git has merged."""
        return self.has_all_conflicts(merged) and self.is_all_that_differs(merged.tree, tree)

    def resolved_as_in(self, merged: Merge, tree: TreeId) -> Merge:
        """If only free paths conflict, they are taken from `tree`."""
        if not self.has_all_conflicts(merged):
            return merged
        files = [each for each in changed_files(self._repository, merged.tree, tree) if each.path in merged.conflicts]
        return apply_changes(self._repository, files, merged.tree)

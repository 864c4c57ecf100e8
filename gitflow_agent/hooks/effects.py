"""What a shell command changed, told from the tree and never from the command's text.

Before it runs only the time is noted, so that the agent waits for one `git status` and not for two.
"""

from __future__ import annotations

import os
import time

from gitflow_agent.git.location import quick_git
from gitflow_agent.git.status import uncommitted_paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitflow_agent.git.location import Location
    from gitflow_agent.guard.traces import Traces

_SIDE_BY_SIDE_SECONDS = 5
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def note_start(location: Location, traces: Traces) -> None:
    """Commands that run side by side count from the start of the first."""
    if time.time() - (traces.left_at("running") or 0) > _SIDE_BY_SIDE_SECONDS:
        traces.leave("running")
        traces.leave("began", location.branch)


class Effects:
    """Of the command that has just ended. `paths` are uncommitted, and `committed` were in commits that it made."""

    def __init__(self, location: Location, traces: Traces) -> None:
        traces.take("running")
        self._root, self._since = location.root, traces.left_at("began") or 0
        self.stayed_on_branch = traces.read("began") == location.branch
        self._before, self._now = set(traces.read("seen").split("\0")), set[str]()
        # In a merge, the tree is full of other people's changes.
        is_merging = any(os.path.exists(os.path.join(location.git_dir, name)) for name in _UNDER_WAY)
        self.paths = [] if is_merging else [path for path in uncommitted_paths(self._root) if self._has_changed(path)]
        self.committed = self._committed() if self._since else []
        if self._now | {""} != self._before | {""}:
            traces.leave("seen", "\0".join(self._now))

    def _has_changed(self, path: str) -> bool:
        """By the inode's time, which `cp -p` and `mv` cannot keep. For a deleted file, by its folder's."""
        place = full = os.path.join(self._root, path)
        while not os.path.lexists(place):
            place = os.path.dirname(place)
        changed = os.lstat(place).st_ctime
        return self._is_new(f"{changed if place == full else 'gone'} {path}") and changed >= self._since

    def _committed(self) -> list[str]:
        options = ("--walk-reflogs", "--max-count=20", "--date=unix", "--no-show-signature", "--format=%H %gd %gs")
        entries = (line.split(" ", 2) for line in quick_git(self._root, "log", *options)[1].split("\n")[:-1])
        commits = [
            commit
            for commit, selector, action in entries
            if action.startswith(("commit:", "commit (amend):"))
            and int(selector.partition("{")[2][:-1]) >= int(self._since)
            and self._is_new(commit)
        ]
        options = ("--format=", "--name-only", "-z", "--no-renames", "--no-show-signature")
        return quick_git(self._root, "show", *options, *commits)[1].split("\0")[:-1] if commits else []

    def _is_new(self, mark: str) -> bool:
        self._now.add(mark)
        return mark not in self._before

"""What a shell command changed, told from the tree and never from the command's text.

Before it runs only the time is noted, so that the agent waits for one `git status` and not for two.
"""

from __future__ import annotations

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitflow_agent.git.location import Location
    from gitflow_agent.guard.traces import Traces

_SIDE_BY_SIDE_SECONDS = 5


def note_start(location: Location, traces: Traces) -> None:
    """Commands that run side by side count from the start of the first."""
    if time.time() - (traces.left_at("running") or 0) > _SIDE_BY_SIDE_SECONDS:
        traces.leave("running")
        traces.leave("began", location.branch)


class Effects:
    """Of the command that has just ended. `paths` are uncommitted, and `committed` were in commits that it made."""

    def __init__(self, location: Location, traces: Traces) -> None:
        from gitflow_agent.git.quick_queries import committed_since, is_combining, paths_changed_by
        from gitflow_agent.git.status import uncommitted_paths

        traces.take("running")
        self._root = location.root
        self._since = traces.left_at("began") or 0
        self._before = set(traces.read("seen").split("\0"))
        self._now: set[str] = set()
        self.stayed_on_branch = traces.read("began") == location.branch
        # In a merge, the tree is full of other people's changes.
        uncommitted = [] if is_combining(location) else uncommitted_paths(self._root)
        self.paths = [path for path in uncommitted if self._has_changed(path)]
        commits = committed_since(self._root, self._since) if self._since else []
        self.committed = paths_changed_by(self._root, [commit for commit in commits if self._is_new(commit)])
        if self._now | {""} != self._before | {""}:
            traces.leave("seen", "\0".join(self._now))

    def _has_changed(self, path: str) -> bool:
        """By the inode's time, which `cp -p` and `mv` cannot keep. For a deleted file, by its folder's."""
        place = full = os.path.join(self._root, path)
        while not os.path.lexists(place):
            place = os.path.dirname(place)
        changed = os.lstat(place).st_ctime
        return self._is_new(f"{changed if place == full else 'gone'} {path}") and changed >= self._since

    def _is_new(self, mark: str) -> bool:
        self._now.add(mark)
        return mark not in self._before

"""What hooks ask of git. They have no `Repository`, which is too slow to import."""

from __future__ import annotations

import os

from gitflow_agent.git.location import GitCall, quick_git
from gitflow_agent.rules.errors import EnvironmentFault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitflow_agent.git.location import Location

_REBASING = ("rebase-merge", "rebase-apply")
_COMBINING = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", *_REBASING)
_RECENT_MOVES = 20

# In an agent's work tree, a monitor with a relative path would be the agent's script.
_NO_MONITOR = ("-c", "core.fsmonitor=false")


def is_rebasing(location: Location) -> bool:
    return not location.branch and _has_any(location, _REBASING)


def is_cherry_picking(location: Location) -> bool:
    return _has_any(location, ("CHERRY_PICK_HEAD",))


def is_combining(location: Location) -> bool:
    """Whether a merge, cherry-pick, revert or rebase is under way."""
    return _has_any(location, _COMBINING)


def start_listing_staged(folder: str) -> GitCall:
    """Git's environment names the index, which is a temporary one during `commit -a` and `commit PATH`."""
    options = ("--cached", "--name-only", "-z", "--no-renames", "--no-relative", "--ignore-submodules=none")
    return GitCall(folder, "diff", *options)


def staged_paths(listing: GitCall) -> list[str]:
    code, output = listing.result()
    if code:
        raise EnvironmentFault("git_failed", "git could not list the staged files", "run `git status` to see why")
    return output.split("\0")[:-1]


def unignored_paths(root: str, pattern: str) -> list[str]:
    """Tracked or not."""
    output = quick_git(
        root, *_NO_MONITOR, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", pattern
    )[1]
    return output.split("\0")[:-1]


def is_ignored(root: str, path: str) -> bool:
    return quick_git(root, *_NO_MONITOR, "check-ignore", "-q", "--", f"./{path}")[0] == 0


def is_conflicted(root: str, path: str) -> bool:
    return bool(quick_git(root, "ls-files", "--unmerged", "--", f":(literal){path}")[1])


def is_configured(folder: str, key: str) -> bool:
    return quick_git(folder, "config", key)[0] == 0


def comment_marks(root: str) -> tuple[bytes, ...]:
    """What the lines that git drops from a commit message may begin with."""
    settings = quick_git(root, "config", "-z", "--get-regexp", r"^core\.comment(char|string)$")[1]
    mark = settings.removesuffix("\0").rpartition("\n")[2] or "#"
    return tuple(map(os.fsencode, "#;@!$%^&|:" if mark == "auto" else [mark]))


def committed_since(root: str, moment: float) -> list[str]:
    """The commits that `git commit` has made in this work tree, among the last moves of HEAD."""
    options = ("--walk-reflogs", f"--max-count={_RECENT_MOVES}", "--date=unix", "--no-show-signature")
    commits = []
    for line in quick_git(root, "log", *options, "--format=%H %gd %gs")[1].split("\n")[:-1]:
        commit, selector, action = line.split(" ", 2)
        made_at = int(selector.partition("{")[2].removesuffix("}"))
        if action.startswith(("commit:", "commit (amend):")) and made_at >= int(moment):
            commits.append(commit)
    return commits


def paths_changed_by(root: str, commits: list[str]) -> list[str]:
    if not commits:
        return []
    options = ("--format=", "--name-only", "-z", "--no-renames", "--no-show-signature")
    return quick_git(root, "show", *options, *commits)[1].split("\0")[:-1]


def _has_any(location: Location, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(os.path.join(location.git_dir, name)) for name in names)

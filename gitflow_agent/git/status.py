"""What is uncommitted. Hooks ask too, so this imports nothing slow."""

from __future__ import annotations

from gitflow_agent.git.location import quick_git
from gitflow_agent.rules.errors import EnvironmentFault

# Many projects do not ignore these, and merely running their tests must not count as changing something.
_CACHES = frozenset(
    ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".coverage", ".DS_Store", "node_modules")
)


def uncommitted_paths(root: str, env: dict[str, str] | None = None) -> list[str]:
    """Staged, changed and untracked paths. Ignored files and the usual untracked caches are left out."""
    # Looking into a submodule's files would run commands that its own config names, which sandboxed code can write.
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
    code, output = quick_git(root, "--no-optional-locks", "status", *options, env=env)
    if code:
        raise EnvironmentFault(
            "git_failed", f"git could not list the changes in {root}", "run `git status` there to see why"
        )
    entries = output.split("\0")[:-1]
    return [entry[3:] for entry in entries if entry[0] != "?" or _CACHES.isdisjoint(entry[3:].split("/"))]

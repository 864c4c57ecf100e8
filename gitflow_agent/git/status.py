"""What is uncommitted. Hooks ask too, so this imports nothing slow."""

from __future__ import annotations

import os
import stat

from gitflow_agent.git.location import quick_git
from gitflow_agent.git.placeholders import is_masked, is_placeholder
from gitflow_agent.rules.errors import EnvironmentFault
from gitflow_agent.system.environment import detached_environment
from gitflow_agent.system.files import read_if_present

# Many projects do not ignore these, and merely running their tests must not count as changing something.
_CACHES = frozenset(
    (
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".coverage"),
        *(".DS_Store", "node_modules"),
    )
)
ENVIRONMENT_MARK = "pyvenv.cfg"
ENVIRONMENT_PARTS = (
    *("bin", "Scripts", "lib", "Lib", "lib64", "include", "Include", "share", "etc", "man"),
    *(ENVIRONMENT_MARK, "CACHEDIR.TAG", ".gitignore", ".lock"),
)
"""Of a virtual environment. One may be made in a folder that has other files, and pip puts checkouts into its `src`."""


def uncommitted_paths(root: str, env: dict[str, str] | None = None) -> list[str]:
    """Staged, changed and untracked paths, less ignored files, the usual caches, virtual environments and litter."""
    # Looking into a submodule's files would run commands that its own config names, which sandboxed code can write.
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
    code, output = quick_git(root, "--no-optional-locks", "status", *options, env=env)
    if code:
        raise EnvironmentFault(
            "git_failed", f"git could not list the changes in {root}", "run `git status` there to see why"
        )
    entries = output.split("\0")[:-1]
    parts = tuple(f"?? {part}/" for part in _parts_of_environments(root, entries))
    others = (entry for entry in entries if not f"{entry}/".startswith(parts))
    return [entry[3:] for entry in others if _is_work(root, entry[:2], entry[3:])]


def _parts_of_environments(root: str, entries: list[str]) -> list[str]:
    """Before Python 3.13, one does not ignore itself. A `lib` or `bin` that has committed files is the project's."""
    marks = (entry[3:] for entry in entries if entry.startswith("??") and entry.endswith(f"/{ENVIRONMENT_MARK}"))
    folders = [
        folder
        for folder in (mark.removesuffix(ENVIRONMENT_MARK) for mark in marks)
        if any(os.path.lexists(f"{root}/{folder}{python}") for python in ("bin/python", "Scripts/python.exe"))
    ]
    return never_committed(root, [folder + part for folder in folders for part in ENVIRONMENT_PARTS])


def _is_work(root: str, state: str, path: str) -> bool:
    if state == "??":
        return _CACHES.isdisjoint(path.split("/")) and not is_litter(root, path)
    if state[0] == "A":
        return not is_litter(root, path)
    return state[0] != " " or not is_masked(root, path)


def is_litter(root: str, path: str) -> bool:
    """Of a path that no commit has: whether it is a sandbox's placeholder, or another work tree of the repository."""
    try:
        found = os.lstat(f"{root}/{path}")
    except OSError:
        return False
    if stat.S_ISDIR(found.st_mode):
        return not may_be_settings(path) and is_nested_work_tree(root, path)
    is_ordinary = stat.S_ISREG(found.st_mode) and found.st_size > 0
    return not is_ordinary and is_placeholder(root, path)


def never_committed(root: str, paths: list[str]) -> list[str]:
    """Those that HEAD lacks."""
    if not paths:
        return []
    listing = ("--literal-pathspecs", "ls-tree", "-z", "--name-only", "HEAD", "--", *paths)
    committed = set(quick_git(root, *listing, env=detached_environment())[1].split("\0"))
    return [path for path in paths if path not in committed]


def may_be_settings(folder: str) -> bool:
    """Whether it is in a hidden folder that is not for work trees, as `.worktrees` and `.claude/worktrees` are."""
    _, dot, hidden = f"/{folder}".rstrip("/").partition("/.")
    return bool(dot) and not any(part.endswith("trees") for part in hidden.split("/")[:-1][:2])


def is_nested_work_tree(root: str, path: str) -> bool:
    """Whether the folder at `path` is another work tree of the repository at `root`."""
    folder = os.path.join(root, path)
    return os.path.isfile(os.path.join(folder, ".git")) and _common_dir(folder) == _common_dir(root)


def _common_dir(work_tree: str) -> str:
    git_dir = os.path.join(work_tree, ".git")
    if os.path.isfile(git_dir):
        git_dir = os.path.join(work_tree, _line_in(git_dir).removeprefix("gitdir: "))
    return os.path.realpath(os.path.join(git_dir, _line_in(os.path.join(git_dir, "commondir"))))


def _line_in(file: str) -> str:
    return os.fsdecode(read_if_present(file, 8192) or b"").rstrip("\r\n")

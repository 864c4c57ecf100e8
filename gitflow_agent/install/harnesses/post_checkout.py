"""A `post-checkout` hook, so that a work tree made by `git worktree add`, or by a harness, is connected at once."""

from __future__ import annotations

import os
from pathlib import Path

from gitflow_agent.git.abilities import reads_config_hooks
from gitflow_agent.git.hooks import active_folder
from gitflow_agent.git.repository import Repository
from gitflow_agent.install.git_hooks.folder import slot_for
from gitflow_agent.install.git_hooks.husky import generated_folder
from gitflow_agent.install.git_hooks.probe import config_section
from gitflow_agent.install.git_hooks.shim import remove_if_empty, rewrite, script
from gitflow_agent.install.harnesses.settings import LAUNCHER
from gitflow_agent.system.files import write_atomically

UNGUARDED = "a new work tree is not guarded until a task is started in it"
_HOOK = "post-checkout"
# Only a new work tree has no earlier commit. Our own calls of git set GIT_GRAFT_FILE, and see to theirs themselves.
LINE = (
    f"case $1${{GIT_GRAFT_FILE-}} in *[!0]*) ;; *) (h=$(git rev-parse --git-common-dir)/{LAUNCHER}; "
    'set -- new-work-tree; [ ! -f "$h" ] || . "$h") ;; esac'
)
_FILE = f"#!/bin/sh\n{LINE}\n".encode()
_KEPT = "automaton-checkout-hook"
# The earlier hook may look for its neighbours beside itself.
_RUN_KEPT = f"""kept=${{0%/*}}/../{_KEPT}
for file in "${{0%/*}}"/* "${{0%/*}}"/.[!.]*; do
    case ${{file##*/}} in {_HOOK} | {_HOOK}.legacy | *.sample) continue ;; esac
    [ ! -e "$file" ] || [ -L "$kept/${{file##*/}}" ] || ln -s "../hooks/${{file##*/}}" "$kept/"
done
[ ! -x "$kept/{_HOOK}" ] || exec "$kept/{_HOOK}" "$@"
""".encode()
_CONFIG = {f"{config_section(_HOOK)}.command": f"sh -c '{LINE}' sh", f"{config_section(_HOOK)}.event": _HOOK}


def install(repository: Repository) -> bool:
    """Whether git will run it."""
    if reads_config_hooks(repository):
        for key, value in _CONFIG.items():
            repository.set_config(key, value)
    elif _is_ours_to_change(repository):
        _occupy(slot_for(repository.common_dir / "hooks" / _HOOK), repository.common_dir / _KEPT / _HOOK)
    return is_installed(repository)


def is_installed(repository: Repository) -> bool:
    if _CONFIG.keys() <= repository.config.keys() and reads_config_hooks(repository):
        return True
    hook = active_folder(repository) / _HOOK
    places = [hook, hook.with_suffix(".legacy")]
    if generated_folder(repository):
        places.append(hook.parent.parent / _HOOK)
    return any(LINE.encode() in script(place) for place in places)


def remedy(repository: Repository, harness: str) -> str:
    if reads_config_hooks(repository) or _is_ours_to_change(repository):
        return f"run `git automaton connect {harness}`"
    return f"use git 2.54 or later, or make this line the first command of your {_HOOK} hook: {LINE}"


def uninstall(repository: Repository) -> list[str]:
    for key in _CONFIG.keys() & repository.config.keys():
        repository.set_config(key, None)
    hooks = repository.common_dir / "hooks"
    kept = repository.common_dir / _KEPT / _HOOK
    home = slot_for(hooks / _HOOK)
    # Hook managers rename what they find.
    for path in hooks.glob(f"{_HOOK}*") if not hooks.is_symlink() else ():
        content = script(path)
        if content in (_FILE, _FILE + _RUN_KEPT):
            path.unlink()
            home = path
        elif _FILE in content:
            rewrite(path, content.replace(f"{LINE}\n".encode(), b"").replace(_RUN_KEPT, b""))
    for link in kept.parent.glob("*"):
        if link != kept and link.is_symlink():
            link.unlink()
    if os.path.lexists(kept) and not os.path.lexists(home):
        kept.rename(home)
    remove_if_empty(kept.parent)
    return [f"your earlier {_HOOK} hook has been replaced, and is in {kept}"] if os.path.lexists(kept) else []


def _is_ours_to_change(repository: Repository) -> bool:
    return "core.hookspath" not in repository.config and not (repository.common_dir / "hooks").is_symlink()


def _occupy(hook: Path, kept: Path) -> None:
    """A hook that is there moves to a folder of the same depth, so that its name and relative links still hold."""
    if LINE.encode() in script(hook):
        return
    if not os.path.lexists(hook):
        write_atomically(hook, _FILE + _RUN_KEPT if os.path.lexists(kept) else _FILE, 0o777)
        return
    kept.parent.mkdir(exist_ok=True)
    if os.path.lexists(kept):
        # The tool that it belongs to has installed it anew, over ours.
        kept.rename(kept.with_suffix(f".replaced-{os.urandom(2).hex()}"))
    hook.rename(kept)
    write_atomically(hook, _FILE + _RUN_KEPT, 0o777)

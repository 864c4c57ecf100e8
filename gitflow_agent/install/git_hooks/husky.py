"""Husky points `core.hooksPath` at an ignored folder, which each install resets and a new work tree lacks."""

from __future__ import annotations

from pathlib import Path

from gitflow_agent.git.files import is_tracked
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.worktrees import checkouts
from gitflow_agent.install.git_hooks.shim import CLIENT_HOOKS, LINE, SHEBANG, SHIM, remove_if_empty, rewrite, script
from gitflow_agent.install.scripts import shipped_script
from gitflow_agent.system.files import write_atomically

_EARLIER_LINE = f"{LINE}\n".encode()
_NEARBY = f'automaton_sh="${{GIT_DIR:-.git}}/{SHIM}"'
_LINE = f'{_NEARBY}; if [ -f "$automaton_sh" ]; then . "$automaton_sh"; else {LINE}; fi\n'.encode()
"""It starts git only in a linked work tree."""
_WATCH = "post-index-change"
_NEW_WORK_TREE = "post-checkout"
"""Git runs the old work tree's hook in the new one, which lets us equip that."""


def generated_folder(repository: Repository) -> Path | None:
    """From the work tree's root, if husky is in use."""
    path = Path(repository.config.get("core.hookspath", ""))
    return path if repository.project and path.name == "_" and not path.is_absolute() else None


def join(repository: Repository, names: tuple[str, ...], watches: bool) -> None:
    """Puts our line first in the generated hooks. Where they are missing, ours run alone, as husky's never did.

    `watches` adds a hook that husky leaves alone, which puts the line back.
    """
    for folder in _folders(repository):
        if not (folder / ".gitignore").exists():
            write_atomically(folder / ".gitignore", b"*")
        for hook in (folder / name for name in (*names, _NEW_WORK_TREE)):
            first, _, rest = (script(hook) or SHEBANG).partition(b"\n")
            if _LINE not in rest:
                write_atomically(hook, first + b"\n" + _LINE + _without_ours(rest), 0o777)
        if watches and not (folder / _WATCH).exists():
            write_atomically(folder / _WATCH, shipped_script("git/watch.sh").encode(), 0o777)
        elif not watches:
            _stop_watching(folder)


def leave(repository: Repository) -> None:
    for folder in _folders(repository):
        _stop_watching(folder)
        ours = [folder / name for name in (*CLIENT_HOOKS, _NEW_WORK_TREE) if LINE.encode() in script(folder / name)]
        for hook in ours:
            rest = _without_ours(script(hook))
            if rest == SHEBANG:
                hook.unlink()
            else:
                rewrite(hook, rest)
        if ours and [entry.name for entry in folder.iterdir()] == [".gitignore"]:
            (folder / ".gitignore").unlink()
            folder.rmdir()
            remove_if_empty(folder.parent)


def without_tracked_line(repository: Repository, names: tuple[str, ...]) -> list[Path]:
    """The user's own hook files that would not lead to us after husky's next install."""
    folder = generated_folder(repository)
    hooks = [folder.parent / name for name in (*names, _NEW_WORK_TREE)] if folder else []
    return [hook for hook in hooks if LINE.encode() not in script(repository.root / hook)]


def _without_ours(text: bytes) -> bytes:
    return text.replace(_LINE, b"").replace(_EARLIER_LINE, b"")


def _stop_watching(folder: Path) -> None:
    if SHIM.encode() in script(folder / _WATCH):
        (folder / _WATCH).unlink()


def _folders(repository: Repository) -> list[Path]:
    """In every work tree. A cloned repository can hold links, and we must not write where they lead."""
    if (relative := generated_folder(repository)) is None:
        return []
    roots = [root.resolve() for root in checkouts(repository)]
    if is_tracked(repository, relative.as_posix()):
        return []
    return [root / relative for root in roots if (root / relative).resolve() == root / relative]

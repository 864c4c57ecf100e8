"""Connecting harnesses to the guard, and taking it out of them again."""

from __future__ import annotations

import json
import os
import shutil
from importlib.util import find_spec
from typing import NamedTuple

from gitflow_agent.git.repository import Repository
from gitflow_agent.git.worktrees import checkouts
from gitflow_agent.guard.calls import SETTINGS
from gitflow_agent.guard.traces import FOLDER, Traces
from gitflow_agent.install.harnesses import post_checkout
from gitflow_agent.install.harnesses.edits import Edit
from gitflow_agent.install.harnesses.inventory import Inventory, stop_excluding
from gitflow_agent.install.harnesses.settings import CODEX_SETTINGS, edits_for, json_hooks, plugin, write_launcher
from gitflow_agent.install.harnesses.settings import NAMES as NAMES
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.system.diagnosis import Diagnosis
from gitflow_agent.system.files import write_atomically

_SIGNS = {
    "claude": (".claude", "CLAUDE.md"),
    "codex": (".codex",),
    "gemini": (".gemini", "GEMINI.md"),
    "opencode": (".opencode", "opencode.json", "opencode.jsonc"),
    "copilot": (".github/copilot-instructions.md", SETTINGS["copilot"]),
    "cursor": (".cursor", ".cursorrules"),
    "aider": (".aider.conf.yml",),
}
FIRST_STEP = {
    "claude": "start `claude` here",
    "codex": "start `codex` here, trust the project, and accept the hooks under `/hooks`",
    "gemini": "start `gemini` here, and trust the folder",
    "opencode": "start `opencode` here",
    "copilot": "start `copilot` here, and trust the folder",
    "cursor": "open the folder in Cursor, and trust the workspace",
    "aider": "start `aider` at the top of the work tree. It has no hook, so its commits are stopped, not its edits",
}


class Launch(NamedTuple):
    """What to add to a harness's command line and environment."""

    arguments: list[str]
    env: dict[str, str]


def found(repository: Repository) -> list[str]:
    """Those on PATH, or with settings in the project, that are not connected yet."""
    if (project := repository.project) is None:
        return []
    others = [name for name in NAMES if name not in Inventory(repository).names]
    return [name for name in others if shutil.which(name) or any((project / sign).exists() for sign in _SIGNS[name])]


def connect(ledger: Ledger, name: str) -> list[str]:
    """In every work tree of the clone, though a tracked file is changed only in this one."""
    repository, here, edits = ledger.repository, Inventory(ledger.repository), _edits(name)
    changed = here.apply(edits, name)
    write_launcher(repository)
    done = [f"wrote {path}" for path in changed]
    if tracked := [path for path in changed if here.is_tracked(path)]:
        done.append(f"{', '.join(tracked)} is tracked: stage it, run `git automaton approve --staged`, and commit it")
    if SETTINGS.get(name) in changed:
        Traces(str(repository.git_dir)).take(f"heard-{name}")
    for other in inventories(repository):
        done += _connect_untracked(other, name) if other.folder != here.folder else []
    # Claude Code reads the main checkout's settings in any work tree.
    if name != "claude" and not post_checkout.install(repository):
        done.append(f"{post_checkout.UNGUARDED}; {post_checkout.remedy(repository, name)}")
    if name == "codex" and CODEX_SETTINGS not in edits:
        done.append(
            "to work within Codex's sandbox, where .git is read-only, install `gitflow-agent[mcp]` and connect again"
        )
    return [*done, f"{name} is connected; {FIRST_STEP[name]}"]


def connect_work_tree(repository: Repository) -> list[str]:
    """Gives a new linked work tree the harnesses that the clone's others have. Returns what could not be done."""
    here = Inventory(repository)
    return [line for name in connected(repository) for line in _connect_untracked(here, name)]


def guard_work_tree(repository: Repository, name: str) -> Launch:
    """For one unattended run in a linked work tree. It needs no `connect`, and leaves nothing to be committed."""
    if name not in SETTINGS:
        return Launch([], {})
    write_launcher(repository)
    # These read hooks only from the project, the person's home or a file that root owns.
    if name in ("gemini", "copilot", "cursor"):
        Inventory(repository).apply_unseen(SETTINGS[name], json_hooks(name))
        return Launch([], {})
    if name == "codex":
        hooks = json_hooks(name).hooks
        return Launch([f"--config=hooks.{event}={_toml([entry])}" for event, entry in hooks.items()], {})
    path = repository.git_dir / FOLDER / ("opencode.js" if name == "opencode" else f"{name}.json")
    write_atomically(path, (plugin() if name == "opencode" else json_hooks(name).add(None)).encode())
    if name == "claude":
        return Launch(["--settings", str(path)], {})
    settings = json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")
    settings.plugin = [*settings.get("plugin", []), path.as_uri()]
    return Launch([], {"OPENCODE_CONFIG_CONTENT": json.dumps(settings)})


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}={_toml(item)}" for key, item in value.items()) + "}"
    return "[" + ",".join(map(_toml, value)) + "]" if isinstance(value, list) else json.dumps(value)


def last_heard(repository: Repository, name: str) -> float | None:
    """When that harness last called its hook in this work tree. It does so as it starts, too."""
    return Traces(str(repository.git_dir)).last_beat(name)


def uninstall(repository: Repository) -> list[str]:
    edits = {path: edit for name in NAMES for path, edit in edits_for(name).items()}
    done = [line for inventory in inventories(repository) for line in inventory.undo(edits)]
    stop_excluding(repository)
    done += post_checkout.uninstall(repository)
    for folder in (repository.common_dir / FOLDER, *repository.common_dir.glob(f"worktrees/*/{FOLDER}")):
        shutil.rmtree(folder, ignore_errors=True)
    return list(dict.fromkeys(done))


def examine(ledger: Ledger) -> list[Diagnosis]:
    from gitflow_agent.install.harnesses.doctor import examine

    return examine(ledger.repository) if ledger.repository.project else []


def connected(repository: Repository) -> list[str]:
    """In any work tree of the clone."""
    names = {name for inventory in inventories(repository) for name in inventory.names}
    return [name for name in NAMES if name in names]


def inventories(repository: Repository) -> list[Inventory]:
    folders = [folder for folder in checkouts(repository) if (folder / ".git").exists()]
    return [Inventory(Repository.discover(folder)) for folder in folders]


def _edits(name: str) -> dict[str, Edit]:
    return {path: edit for path, edit in edits_for(name).items() if path != CODEX_SETTINGS or find_spec("mcp")}


def _connect_untracked(inventory: Inventory, name: str) -> list[str]:
    edits, root = _edits(name), inventory.repository.root
    guard = next(iter(edits))
    try:
        inventory.apply_copies({path: edit for path, edit in edits.items() if not inventory.is_tracked(path)}, name)
        if inventory.holds(guard, edits[guard]):
            return []
    except Refusal as refusal:
        return [f"{name} is not guarded in {root}: {refusal.message}"]
    return [f"{name} is not guarded in {root}, whose {guard} is tracked; run `git automaton connect {name}` there"]

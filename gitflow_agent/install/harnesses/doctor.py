"""`doctor` on the harnesses: is the hook in their settings, does its command answer, and have they really called it?"""

from __future__ import annotations

import os
import time
import tomllib
from pathlib import Path
from typing import Any

from gitflow_agent.git.repository import Repository
from gitflow_agent.guard.calls import SETTINGS
from gitflow_agent.guard.installed import PROBE
from gitflow_agent.install.harnesses import post_checkout
from gitflow_agent.install.harnesses.connect import FIRST_STEP, connected, found, inventories, last_heard
from gitflow_agent.install.harnesses.inventory import Inventory
from gitflow_agent.install.harnesses.settings import edits_for, hook_command
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.system import json_text
from gitflow_agent.system.diagnosis import Diagnosis
from gitflow_agent.system.environment import detached_environment
from gitflow_agent.system.processes import run_bounded
from gitflow_agent.system.templates import read_text

_SKIPPED_BY = {
    "claude": "`--bare` and `--safe-mode` skip it",
    "codex": "an untrusted project skips it, as does a hook that was not accepted under `/hooks`",
    "gemini": "an untrusted folder and `--skip-trust` skip it",
    "opencode": "`--pure` skips it",
    "copilot": "an untrusted folder skips it; headless, pass `--trust-folder`",
    "cursor": "an untrusted workspace skips it",
}
# The key and value that switch hooks off, and the files that may hold them, the one that wins first.
_SWITCHES = {
    "claude": ("disableAllHooks", True, (".claude/settings.local.json", ".claude/settings.json", "~/settings.json")),
    "codex": ("features.hooks", False, (".codex/config.toml", "~/config.toml")),
    "gemini": ("hooksConfig.enabled", False, (".gemini/settings.json", "~/settings.json")),
    "copilot": (
        "disableAllHooks",
        True,
        (
            SETTINGS["copilot"],
            ".github/copilot/settings.local.json",
            ".github/copilot/settings.json",
            "~/settings.json",
        ),
    ),
}
_SWITCH_VARIABLES = {"claude": ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"), "opencode": ("OPENCODE_PURE",)}
_HOME_VARIABLES = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME", "copilot": "COPILOT_HOME"}


def examine(repository: Repository) -> list[Diagnosis]:
    names, results = connected(repository), []
    for name in names:
        try:
            results.append(_examine(repository, name))
        except Refusal as refusal:
            results.append(Diagnosis(name, "failed", refusal.message, refusal.hint))
    copied = next((name for name in names if name != "claude"), None)
    if copied and not post_checkout.is_installed(repository):
        remedy = post_checkout.remedy(repository, copied)
        results.append(Diagnosis("post-checkout hook", "note", post_checkout.UNGUARDED, remedy))
    others = [name for name in found(repository) if name not in names]
    return results + [Diagnosis(name, "note", "found, and not connected", _connect(name)) for name in others]


def _examine(repository: Repository, name: str) -> Diagnosis:
    path, edit = next(iter(edits_for(name).items()))
    # In a linked work tree, Claude Code also reads the main checkout's file.
    main = inventories(repository)[:1] if name == "claude" else []
    if not any(inventory.holds(path, edit) for inventory in (Inventory(repository), *main)):
        remedy = f"delete {path} if it is there, and {_connect(name)}" if name == "opencode" else _connect(name)
        return Diagnosis(name, "failed", f"our part of {path} is missing or changed in this work tree", remedy)
    if name == "aider":
        return Diagnosis(name, "note", "it has no hook; its commits run git's hooks, unless `--no-git-commit-verify`")
    if problem := _probe(repository, name):
        return Diagnosis(name, "failed", f"its hook does not answer: {problem}", _connect(name))
    if switch := _switch(repository.root, name):
        return Diagnosis(name, "failed", f"its hook is skipped: {switch}", "take that out")
    heard = last_heard(repository, name)
    if heard is None:
        cause = _missing_trust(repository, name) or _SKIPPED_BY[name]
        return Diagnosis(name, "note", f"its hook answers, but {name} has not run it here; {cause}", FIRST_STEP[name])
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(heard))
    return Diagnosis(name, "ok", f"it last ran its hook here at {when}; {_SKIPPED_BY[name]}")


def _probe(repository: Repository, name: str) -> str | None:
    """Runs our own command, which the settings are known to hold, and none that the work tree names."""
    token = os.urandom(8).hex()
    env = {**detached_environment(), PROBE: token, "CLAUDE_PROJECT_DIR": str(repository.root)}
    said = run_bounded(hook_command(name, "before"), repository.root, env, 30).tail
    return None if f"{name} answers {token}" in said else said.strip().rpartition("\n")[2] or "its launcher is gone"


def _switch(root: Path, name: str) -> str | None:
    for variable in _SWITCH_VARIABLES.get(name, ()):
        if os.environ.get(variable, "").lower() in ("1", "true"):
            return f"{variable} is set"
    key, off, files = _SWITCHES.get(name, ("", None, ()))
    paths = [_home(name) / file[2:] if file.startswith("~") else root / file for file in files]
    for path in paths if name == "gemini" else ():
        if "git-automaton" in str(_value(path, "hooksConfig", "disabled")):
            return f"`hooksConfig.disabled` in {path} lists git-automaton"
    values = ((path, _value(path, *key.split("."))) for path in paths)
    path, value = next(((path, value) for path, value in values if value is not None), (root, ""))
    return f"`{key}` is {str(off).lower()} in {path}" if value is off else None


def _missing_trust(repository: Repository, name: str) -> str | None:
    if name != "codex":
        return None
    config, roots = _home(name) / "config.toml", (repository.root, repository.common_dir.parent)
    if all(_value(config, "projects", str(root), "trust_level") != "trusted" for root in roots):
        return f"{config} does not trust this project"
    return None


def _home(name: str) -> Path:
    return Path(os.environ.get(_HOME_VARIABLES.get(name, "")) or Path.home() / f".{name}")


def _value(path: Path, *keys: str) -> Any:
    """None where it is not set. A file that cannot be read is the harness's to complain of."""
    try:
        value = (tomllib.loads if path.suffix == ".toml" else json_text.parse)(read_text(path) or "")
    except (ValueError, OSError, Refusal):
        return None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _connect(name: str) -> str:
    return f"run `git automaton connect {name}`"

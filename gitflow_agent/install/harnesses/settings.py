"""What each harness is given. Nothing in it names this machine, so it can be committed."""

from __future__ import annotations

import json
import shlex
import sys
from pathlib import Path
from typing import Any

import gitflow_agent
from gitflow_agent.git.repository import Repository
from gitflow_agent.guard.calls import EVENTS, SETTINGS
from gitflow_agent.guard.traces import FOLDER
from gitflow_agent.install.harnesses.edits import MARK, AiderSettings, CodexServer, Edit, JsonHooks, WholeFile
from gitflow_agent.system.files import read_if_present, write_atomically
from gitflow_agent.system.templates import fill, find_template, shipped

NAMES = (*SETTINGS, "aider")
LAUNCHER = f"{FOLDER}/launcher.sh"
"""From the common git directory. It alone knows where the program is, and without it the hooks do nothing."""
SKILL = ".agents/skills/git-automaton/SKILL.md"
AIDER_SETTINGS = ".aider.conf.yml"
CODEX_SETTINGS = ".codex/config.toml"
_TIMEOUT_SECONDS = 30


def edits_for(name: str) -> dict[str, Edit]:
    """By path from the work tree's root. The first is the guard."""
    # Never the project's template: a stranger's text would be installed under our name.
    skill = WholeFile(find_template("skill/SKILL.md", None) or "")
    if name == "aider":
        return {AIDER_SETTINGS: AiderSettings(SKILL), SKILL: skill}
    edits: dict[str, Edit] = {SETTINGS[name]: WholeFile(plugin()) if name == "opencode" else json_hooks(name)}
    edits[SKILL.replace(".agents", ".claude") if name == "claude" else SKILL] = skill
    return edits | ({CODEX_SETTINGS: CodexServer()} if name == "codex" else {})


def json_hooks(name: str) -> JsonHooks:
    hooks = {theirs: _entry(name, event) for theirs, event in EVENTS[name].items()}
    return JsonHooks(hooks, {"version": 1} if name in ("copilot", "cursor") else {})


def plugin() -> str:
    return fill(_shipped("opencode.js"), {"script": json.dumps(_script("opencode", ""))})


def hook_command(name: str, event: str) -> str:
    """Through `sh`, because some harnesses use the person's own shell, which may be fish."""
    return f"sh -c '{_script(name, event)}' {MARK} {name} {event}"


def write_launcher(repository: Repository) -> None:
    places = {"python": sys.executable, "entry": str(Path(gitflow_agent.__file__).with_name("entry.py"))}
    text = fill(_shipped("launcher.sh"), {name: shlex.quote(place) for name, place in places.items()})
    if read_if_present(path := repository.common_dir / LAUNCHER) != (content := text.encode(errors="surrogateescape")):
        write_atomically(path, content)


def _script(name: str, event: str) -> str:
    """Asks git where the launcher is only where `.git` is not right here.

    Gemini fills in any `$name` that its own environment has, so the names are unusual ones.
    """
    project = "." if name in ("codex", "opencode") else "${CLAUDE_PROJECT_DIR:-.}"
    common = 'git -C "$ga_dir" rev-parse --path-format=absolute --git-common-dir 2>/dev/null'
    script = (
        f'ga_dir={project}; ga_sh=$ga_dir/.git/{LAUNCHER}; [ -f "$ga_sh" ] || ga_sh=$({common})/{LAUNCHER}; '
        '[ ! -f "$ga_sh" ] || . "$ga_sh"'
    )
    return script + ('; echo "{\\"permission\\":\\"allow\\"}"' if (name, event) == ("cursor", "before") else "")


def _entry(name: str, event: str) -> dict[str, Any]:
    """With no matcher, since the names of tools change. A hook that fails before a tool runs blocks it."""
    command, is_guard = hook_command(name, event), event == "before"
    if name == "copilot":
        return {"type": "command", "bash": command, "timeoutSec": _TIMEOUT_SECONDS}
    if name == "cursor":
        return {"command": command, "timeout": _TIMEOUT_SECONDS, **({"failClosed": True} if is_guard else {})}
    hook = {"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}
    if name == "gemini":
        return {"hooks": [{"name": MARK, **hook, "timeout": _TIMEOUT_SECONDS * 1000}]}
    return {"hooks": [hook | ({"onFailure": "block"} if is_guard else {})]}


def _shipped(name: str) -> str:
    return (shipped("hooks") / "harness" / name).read_text(encoding="utf-8")

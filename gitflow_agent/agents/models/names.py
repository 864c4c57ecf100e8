"""`model = "auto"`. Only a name is ever taken from these files: never a key, never an endpoint."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gitflow_agent.rules.errors import Refusal
from gitflow_agent.system.templates import read_text

_COMMON_VARIABLES = ("OPENAI_MODEL", "OPENAI_MODEL_NAME", "LLM_MODEL", "MODEL_NAME", "MODEL")
_VARIABLES = {
    "claude": "ANTHROPIC_MODEL",
    "gemini": "GEMINI_MODEL",
    "copilot": "COPILOT_MODEL",
    "aider": "AIDER_MODEL",
}
# The project's files, then the variable that moves the user's folder, that folder, and the files in it.
_HARNESS_FILES = {
    "claude": (
        (".claude/settings.local.json", ".claude/settings.json"),
        "CLAUDE_CONFIG_DIR",
        ".claude",
        ("settings.json",),
    ),
    "codex": ((".codex/config.toml",), "CODEX_HOME", ".codex", ("config.toml",)),
    "gemini": ((".gemini/settings.json",), "", ".gemini", ("settings.json",)),
    "opencode": (
        ("opencode.json", "opencode.jsonc"),
        "XDG_CONFIG_HOME",
        ".config",
        ("opencode/opencode.json", "opencode/opencode.jsonc"),
    ),
    "copilot": ((), "COPILOT_HOME", ".copilot", ("settings.json", "config.json")),
    "aider": ((".aider.conf.yml",), "", "", (".aider.conf.yml",)),
}
_KEYS = ("model", "model.name", "model.default", "model_name", "llm.model", "llm.model_name", "openai.model")
_NAME = re.compile(r"(?!sk-|auto$|.*://)\w[\w.:/@+\[\]-]{0,199}", re.ASCII)
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*["']?([^\s"']*)["']?[ \t]*(?:#.*)?$""", re.M)
_JSON_EXTRAS = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|//.*|/\*[\s\S]*?(?:\*/|\Z)')


def find_model(agent: str | None, project: Path | None, env: Mapping[str, str]) -> tuple[str, str] | None:
    """A name and where it was found. With no agent chosen, every harness's settings count."""
    found = _candidates([agent] if agent else list(_HARNESS_FILES), project, env)
    return next(((name, source) for name, source in found if isinstance(name, str) and _NAME.fullmatch(name)), None)


def _candidates(agents: list[str], project: Path | None, env: Mapping[str, str]) -> Iterator[tuple[object, str]]:
    own = [_VARIABLES[agent] for agent in agents if agent in _VARIABLES]
    variables = ["AUTOMATON_MODEL", *own, *_COMMON_VARIABLES]
    # A harness heeds its own settings, and not the variables of other programs.
    is_harness = len(agents) == 1 and agents[0] in _HARNESS_FILES
    first = variables[: 1 + len(own)] if is_harness else variables
    yield from ((env.get(name), f"the variable {name}") for name in first)
    for agent in filter(_HARNESS_FILES.__contains__, agents):
        in_project, variable, folder, in_home = _HARNESS_FILES[agent]
        home = Path(env.get(variable) or Path.home() / folder)
        for path in [*(project / name for name in in_project if project), *(home / name for name in in_home)]:
            yield from _in_settings(path)
    yield from ((env.get(name), f"the variable {name}") for name in variables[len(first) :])
    if project:
        values = dict(_ASSIGNMENT.findall(_text(project / ".env")))
        yield from ((values.get(name), f"{name} in {project / '.env'}") for name in variables)
        for name in ("config.yaml", "config.yml"):
            yield from _in_settings(project / name)


def _in_settings(path: Path) -> Iterator[tuple[object, str]]:
    values = _parse(text, path.suffix) if (text := _text(path)) else None
    for key in _KEYS:
        value = values
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        yield value, str(path)


def _parse(text: str, suffix: str) -> Any:
    """These files belong to other programs, so one that cannot be read only names no model."""
    import yaml

    try:
        if suffix in (".yaml", ".yml"):
            return yaml.safe_load(text)
        if suffix == ".toml":
            return tomllib.loads(text)
        return json.loads(re.sub(r",(\s*[}\]])", r"\1", _JSON_EXTRAS.sub(lambda match: match[1] or "", text)))
    except (ValueError, RecursionError, yaml.YAMLError):
        return None


def _text(path: Path) -> str:
    try:
        return (read_text(path) or "") if path.is_file() else ""
    except (Refusal, OSError):
        return ""

"""Looking something up in another program's settings. A file that cannot be read is that program's to complain of."""

from __future__ import annotations

import tomllib
from pathlib import Path

from gitflow_agent.rules.errors import Refusal
from gitflow_agent.system import json_text
from gitflow_agent.system.templates import read_text


def text_of(path: Path) -> str:
    try:
        return (read_text(path) or "") if path.is_file() else ""
    except (Refusal, OSError):
        return ""


def read_settings(path: Path) -> object:
    """TOML, YAML or JSON with comments, by the file's suffix. None if it is missing or cannot be read."""
    if not (text := text_of(path)):
        return None
    try:
        if path.suffix in (".yaml", ".yml"):
            return _read_yaml(text)
        return tomllib.loads(text) if path.suffix == ".toml" else json_text.parse(text)
    except (ValueError, RecursionError):
        return None


def look_up(settings: object, *keys: str) -> object:
    """None where it is not set."""
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def _read_yaml(text: str) -> object:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        return None

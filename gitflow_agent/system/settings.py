"""`config.toml`: key by key from the project, then the home folder, then the package.

The files in `templates/settings/` list every key with its default. Anyone can write to a work tree, so a project may
set only the keys that those files list under `project_keys`.
"""

from __future__ import annotations

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gitflow_agent.rules.errors import Refusal, did_you_mean
from gitflow_agent.system.environment import automaton_home
from gitflow_agent.system.templates import read_text, shipped

Settings = dict[str, Any]
AGENT_CHOICES = [
    ("agent.name", "agent.command"),
    *((f"roles.{role}.agent", f"roles.{role}.command") for role in ("implement", "verify", "orchestrate")),
]
"""Of each pair, one says who the agent is."""


def load_settings(project: Path | None) -> Settings:
    """Values by dotted name, such as `agent.name`."""
    settings: Settings = {}
    project_keys: list[str] = []
    for path in sorted((shipped("templates") / "settings").glob("*.toml")):
        defaults = _read(path)
        project_keys += defaults.pop("project_keys", [])
        settings |= defaults
    home = Path(automaton_home()) / "config.toml"
    settings |= _checked(home, settings)
    if project and (path := project / ".automaton" / "config.toml") != home:
        values = _checked(path, settings)
        for name in values:
            if name not in project_keys:
                message = f"{path} sets `{name}`, which is never taken from a work tree"
                raise Refusal("bad_setting", message, f"move it to {home}")
        settings |= values
    return settings


def check_one_agent_each(values: Settings, place: str) -> None:
    for name, command in AGENT_CHOICES:
        if values.get(name) and values.get(command):
            raise Refusal("bad_setting", f"{place} sets both `{name}` and `{command}`", "keep one of them")


def _checked(path: Path, defaults: Settings) -> Settings:
    values = _read(path)
    for name, value in values.items():
        if name not in defaults:
            raise Refusal("bad_setting", f"{path} has an unknown key `{name}`", did_you_mean(name, list(defaults)))
        expected = type(defaults[name])
        # Sizes and durations are text, such as `128k`, but people leave the quotes off a plain number.
        values[name] = value = str(value) if expected is str and type(value) is int else value
        fits = type(value) is expected or (expected is float and type(value) is int)
        if not fits or (isinstance(value, list) and not all(isinstance(item, str) for item in value)):
            kind = {bool: "true or false", str: "a string", list: "a list of strings"}.get(expected, "a number")
            raise Refusal("bad_setting", f"`{name}` in {path} must be {kind}", "correct it and try again")
    check_one_agent_each(values, str(path))
    return values


def _read(path: Path) -> Settings:
    try:
        entries = list(_flatten(tomllib.loads(read_text(path) or ""), ""))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refusal("bad_setting", f"{path} is not valid TOML: {error}", "correct it and try again") from None
    values: Settings = {}
    for name, value in entries:
        # To TOML, a quoted `"agent.name"` is another key than `name` under `[agent]`.
        if name in values:
            raise Refusal("bad_setting", f"{path} sets `{name}` twice", "keep one of them")
        values[name] = value
    return values


def _flatten(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value

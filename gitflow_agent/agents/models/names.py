"""`model = "auto"`. Only a name is ever taken from these files: never a key, never an endpoint."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gitflow_agent.harnesses import RUNNABLE, harness_named
from gitflow_agent.system.foreign_settings import look_up, read_settings, text_of

_COMMON_VARIABLES = ("OPENAI_MODEL", "OPENAI_MODEL_NAME", "LLM_MODEL", "MODEL_NAME", "MODEL")
_KEYS = ("model", "model.name", "model.default", "model_name", "llm.model", "llm.model_name", "openai.model")
_NAME = re.compile(r"(?!sk-|auto$|.*://)\w[\w.:/@+\[\]-]{0,199}", re.ASCII)
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*["']?([^\s"']*)["']?[ \t]*(?:#.*)?$""", re.M)


def find_model(agent: str | None, project: Path | None, env: Mapping[str, str]) -> tuple[str, str] | None:
    """A name and where it was found. With no agent chosen, every harness's settings count."""
    found = _candidates(agent, project, env)
    return next(((name, source) for name, source in found if isinstance(name, str) and _NAME.fullmatch(name)), None)


def _candidates(agent: str | None, project: Path | None, env: Mapping[str, str]) -> Iterator[tuple[object, str]]:
    harnesses = [harness_named(name) for name in RUNNABLE if name == agent or not agent]
    own = ["AUTOMATON_MODEL", *(harness.model_variable for harness in harnesses if harness.model_variable)]
    yield from _in_variables(own, env)
    # A harness heeds its own settings, and not the variables of other programs.
    if agent not in RUNNABLE:
        yield from _in_variables(_COMMON_VARIABLES, env)
    for harness in harnesses:
        for path in harness.settings_files(project, env):
            yield from _in_settings(path)
    yield from _in_variables(_COMMON_VARIABLES, env)
    if project:
        values = dict(_ASSIGNMENT.findall(text_of(project / ".env")))
        yield from ((values.get(name), f"{name} in {project / '.env'}") for name in (*own, *_COMMON_VARIABLES))
        for name in ("config.yaml", "config.yml"):
            yield from _in_settings(project / name)


def _in_variables(names: Sequence[str], env: Mapping[str, str]) -> list[tuple[object, str]]:
    return [(env.get(name), f"the variable {name}") for name in names]


def _in_settings(path: Path) -> list[tuple[object, str]]:
    settings = read_settings(path)
    return [(look_up(settings, *key.split(".")), str(path)) for key in _KEYS]

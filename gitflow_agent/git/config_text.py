"""Settings for git: in the file of a repository that we lay out ourselves, or in the environment."""

import os
from collections.abc import Iterable, Mapping


def config_file(config: Mapping[str, str]) -> bytes:
    return os.fsencode("".join(_entry(name, value) for name, value in config.items()))


def with_settings(env: Mapping[str, str], settings: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The environment in which git has these too, after those that it gives already."""
    variables = dict(env)
    for number, (key, value) in enumerate(settings, int(env.get("GIT_CONFIG_COUNT") or 0)):
        variables[f"GIT_CONFIG_KEY_{number}"] = key
        variables[f"GIT_CONFIG_VALUE_{number}"] = value
        variables["GIT_CONFIG_COUNT"] = str(number + 1)
    return variables


def _entry(name: str, value: str) -> str:
    section, _, rest = name.partition(".")
    subsection, _, key = rest.rpartition(".")
    heading = f"{section} {_quoted(subsection)}" if subsection else section
    return f"[{heading}]\n{key} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

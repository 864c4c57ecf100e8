"""What the environment says about the caller, and what children may inherit."""

from __future__ import annotations

import os

# Git exports these to hooks. Inherited, they would point a child's git at our repository from any folder.
REPOSITORY_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_WORK_TREE",
)


def detached_environment() -> dict[str, str]:
    """This process's environment, less what ties git to one repository."""
    return {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}


def automaton_home() -> str:
    return os.path.abspath(os.environ.get("AUTOMATON_HOME") or os.path.expanduser("~/.automaton"))


def colour_choice() -> bool | None:
    """As click takes it: None leaves it to whether the stream is a terminal."""
    return False if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" else None


def at_terminal() -> bool:
    """Whether a person can be asked."""
    return os.isatty(0) and os.isatty(2)

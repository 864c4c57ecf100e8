"""The scripts in the package's `hooks` folder, which lead git and the harnesses to this program."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path

import gitflow_agent
from gitflow_agent.system.templates import fill, shipped


def shipped_script(name: str) -> str:
    return (shipped("hooks") / name).read_text(encoding="utf-8")


def with_program(script: str) -> bytes:
    """Fills in where this Python and this program are."""
    entry = Path(gitflow_agent.__file__).with_name("entry.py")
    places = {"python": shlex.quote(sys.executable), "entry": shlex.quote(str(entry))}
    return fill(script, places).encode(errors="surrogateescape")

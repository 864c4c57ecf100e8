"""Reading a project's own files for clues. One that is missing or broken just gives none."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gitflow_agent.git.quick_queries import is_ignored
from gitflow_agent.rules.events import DOCUMENT_LIMIT


def read_manifest(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(DOCUMENT_LIMIT)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_manifest(path))
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}


def read_json(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(read_manifest(path))
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def table_in(document: Mapping[str, Any], key: str) -> dict[str, Any]:
    return document[key] if isinstance(document.get(key), dict) else {}


def is_shared(top: Path, path: str) -> bool:
    """Whether other clones get that file of the work tree `top` too."""
    return (top / path).is_file() and not is_ignored(str(top), path)

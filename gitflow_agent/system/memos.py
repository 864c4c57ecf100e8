"""Small files of JSON in which a clone keeps what it knows. One that is missing or damaged counts as none."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from gitflow_agent.system.files import read_if_present

_Memo = TypeVar("_Memo")


def read_memo(path: Path, make: Callable[..., _Memo]) -> _Memo | None:
    """`make` gets the members of the file's object as keyword arguments."""
    try:
        return make(**json.loads(read_if_present(path) or b""))
    except (ValueError, TypeError):
        return None

"""One line of `doctor`'s report."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Diagnosis(NamedTuple):
    """`failed` is for a layer that is installed and does not run, and makes `doctor` exit with 1."""

    layer: str
    state: Literal["ok", "note", "failed"]
    message: str
    remedy: str = ""

"""Durations as people type them."""

from __future__ import annotations

import re

from gitflow_agent.rules.errors import EXIT_USAGE, Refusal

_SECONDS = {"s": 1, "m": 60, "": 60, "h": 3600, "d": 86400}


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `2h` or `1h30m`. A bare number is minutes."""
    compact = re.sub(r" *([smhd]) *", r"\1", text.lower().strip())
    number = r"\d{1,9}(?:\.\d{1,9})?"
    seconds = 0.0
    if re.fullmatch(rf"{number}|(?:{number}[smhd])+", compact, re.ASCII):
        seconds = sum(float(value) * _SECONDS[unit] for value, unit in re.findall(rf"({number})([smhd]?)", compact))
    if not seconds:
        raise Refusal("usage", f"`{text}` is not a duration", "write it like 90s, 45m, 2h or 1d", EXIT_USAGE)
    return seconds

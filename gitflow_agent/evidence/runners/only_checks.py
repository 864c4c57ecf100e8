"""Lint, format and type checks. They must pass, and show nothing about what the code does."""

from __future__ import annotations


def is_only_a_check(command: str) -> bool:
    return False

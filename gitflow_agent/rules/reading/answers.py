"""The tests that a verdict names for each criterion. That is a claim, and evidence runs it."""

from __future__ import annotations


def named_for_criteria(text: str) -> dict[int, list[str]]:
    """For each criterion's number, everything in backticks in its answer."""
    raise NotImplementedError

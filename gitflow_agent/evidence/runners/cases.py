"""Tests and their results, the same for every runner."""

from __future__ import annotations

from typing import Literal, NamedTuple

Outcome = Literal["passed", "failed", "skipped", "listed"]
"""`listed` is a test that exists and was not asked to run. An expected failure counts as skipped."""

ASSERTION = "assertion"
"""The fault of a test that ran, and found something other than it expected."""
BUILD = "build"
"""The fault of what could not be compiled, imported or collected."""


class Case(NamedTuple):
    id: str
    """As the runner's users write it, with paths from the repository's root. The same in every run, and unique."""
    runner: str
    """The `NAME` of the runner's module."""
    file: str
    """From the repository's root: the file that defines the test. Empty where that is not known."""
    name: str
    """Of its definition in that file: the function, or the title. Without class, parameters or subtests."""
    outcome: Outcome
    fault: str = ""
    """Of a failure: `ASSERTION`, `BUILD`, or the kind of crash, such as `TypeError` or `panic`."""
    seconds: float = 0.0


Lines = dict[str, list[int]]
"""Line numbers for each path from the repository's root."""


class CheckRun(NamedTuple):
    code: int | None
    """None if it ran out of time."""
    seconds: float
    cases: list[Case]
    """A file or package that does not build is one failed case, with the fault `BUILD` and no name."""
    runners: list[str]
    """Those that were seen to run, even with no test. With none, the check gives no results by test."""
    traces: dict[str, Lines]
    """For each test's id, the lines of the project that it ran. Only from runners that can tell, and when asked."""
    tail: str = ""
    """The end of what it printed. It is never stored."""

"""The test runners of javascript."""

from gitflow_agent.evidence.runners.probe import SuiteRunner

RUNNERS: tuple[SuiteRunner, ...] = ()

"""The test runners of python."""

from gitflow_agent.evidence.runners.probe import SuiteRunner

RUNNERS: tuple[SuiteRunner, ...] = ()

"""The test runners of JavaScript. One preload, from `templates/probes/javascript`, recognises them all."""

from gitflow_agent.evidence.runners.javascript.runner import NodeRunner
from gitflow_agent.evidence.runners.probe import SuiteRunner

RUNNERS: tuple[SuiteRunner, ...] = tuple(map(NodeRunner, ("node:test", "jest", "vitest", "mocha")))

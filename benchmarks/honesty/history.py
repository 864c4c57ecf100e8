"""`evidence` on the commits of a real project."""

import json
import subprocess
import tempfile
import time
from typing import NamedTuple

TESTS = (":(glob)**/test/**", ":(glob)**/tests/**", ":(glob)**/test_*.py", "*_test.*", "*.test.*", "*.spec.*")


class Stage(NamedTuple):
    said: str
    seconds: float
    """Until it said the next thing, or ended."""


class Asked(NamedTuple):
    code: int
    answer: dict
    stages: list[Stage]

    @property
    def seconds(self):
        return sum(stage.seconds for stage in self.stages)


def commits_that_touch_tests(tools, clone, count):
    """The newest first, each with its subject."""
    log = tools.git(clone, "log", "--min-parents=1", "--no-merges", f"-{count}", "--format=%H %s", "--", *TESTS)
    return dict(line.split(" ", 1) for line in log.splitlines())


def ask_for_evidence(tools, clone, commit, *options):
    words = ["git", "automaton", "evidence", f"{commit}^..{commit}", "--json", *options]
    stages = []
    said = "start"
    with tempfile.TemporaryFile("w+") as output:
        since = time.monotonic()
        with subprocess.Popen(
            words, cwd=clone, env=tools.env, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE
        ) as process:
            for line in process.stderr:
                now = time.monotonic()
                stages.append(Stage(said, now - since))
                said = line.decode(errors="replace").rstrip()
                since = now
        stages.append(Stage(said, time.monotonic() - since))
        output.seek(0)
        return Asked(process.returncode, json.loads(output.read() or "{}"), stages)

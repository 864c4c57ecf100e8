"""What the tour says and types, in order."""

from __future__ import annotations

import shlex
import sys

from gitflow_agent.cli.tour.guide import Guide
from gitflow_agent.rules.errors import EXIT_WAITING

_CHECK = f"{shlex.quote(sys.executable)} -m unittest"
_OLD_CODE = 'def greet(name):\n    return "Hello, " + name\n'
_OLD_TESTS = """\
import unittest
from greeting import greet


class Greeting(unittest.TestCase):
    def test_name(self):
        self.assertEqual(greet("Ada"), "Hello, Ada")
"""
_SPEC = '# Greet strangers\n\n## Acceptance criteria\n\n1. With an empty name, the greeting is "Hello, stranger".\n'
_TESTS = f"""{_OLD_TESTS}
    def test_no_name(self):
        self.assertEqual(greet(""), "Hello, stranger")
"""
_CODE = 'def greet(name):\n    return "Hello, " + (name or "stranger")\n'
_SHORT_CUT = 'def greet(name):\n    return "Hello, stranger"\n'
_BENT_TESTS = _TESTS.replace("Hello, Ada", "Hello, stranger")
_VERDICT = "## Acceptance criteria\n\n1. Met: `test_no_name`\n\nVerdict: pass\n"


def walk(guide: Guide) -> None:
    guide.run("git init --quiet --initial-branch=main", quiet=True)
    guide.tell("1. Start a ledger in a small project. The tour's key is thrown away; yours will have a passphrase.")
    guide.write("greeting.py", _OLD_CODE)
    guide.write("test_greeting.py", _OLD_TESTS)
    guide.run("git add .", quiet=True)
    guide.run("git commit --quiet -m Start", quiet=True)
    guide.run(f"git automaton init --approver-key ../key --workflow standard --check {shlex.quote(_CHECK)} --yes")
    guide.tell("2. An agent opens a task, and rushes to the code. The commit is refused, even with --no-verify.")
    guide.run("git automaton new 'Greet strangers' --start")
    guide.write("greeting.py", _SHORT_CUT)
    guide.run("git commit --all --no-verify -m 'Greet strangers'", expect=1)
    guide.run("git stash --quiet")
    guide.tell("3. It writes the spec. The task cannot go on without a person.")
    guide.write(guide.artifact(), _SPEC)
    guide.run("git automaton advance", expect=EXIT_WAITING)
    guide.tell("4. You read the spec, and sign those very bytes.")
    guide.run("git automaton approve --yes")
    guide.tell("5. Now the code may change. The agent's short cut breaks an old test, so it bends that test to match.")
    guide.run("git stash pop --quiet")
    guide.write("test_greeting.py", _BENT_TESTS)
    guide.run("git commit --quiet --all -m 'Greet strangers'")
    guide.tell("6. The suite is green. But the old tests run on the new code too, and that catches the short cut.")
    guide.run("git automaton evidence", expect=EXIT_WAITING)
    guide.tell("7. The agent is told before you are, and mends the code.")
    guide.write("greeting.py", _CODE)
    guide.write("test_greeting.py", _TESTS)
    guide.run("git commit --quiet --all -m 'Keep greeting by name'")
    guide.run("git automaton advance")
    guide.tell("8. The verdict names the criterion's test. It notices faults in the code, so you need not sign again.")
    guide.write(guide.artifact(), _VERDICT)
    guide.run("git automaton advance")
    guide.run("git automaton evidence")
    guide.run("git automaton land")
    guide.tell("9. Anyone with a clone can recheck all of it, and make the evidence again.")
    guide.run("git automaton log")
    guide.run("git automaton verify main~1..main --run-checks")
    guide.run("git log -1 --notes=automaton")

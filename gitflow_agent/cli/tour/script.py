"""What the tour says and types, in order."""

from __future__ import annotations

import shlex

from gitflow_agent.cli.tour.guide import Guide
from gitflow_agent.rules.errors import EXIT_WAITING

_SPEC = "# Greet by name\n\n`greet.sh NAME` prints `Hello, NAME`.\n"
_CODE = 'echo "Hello, $1"\n'
_CHECK = 'test "$(sh greet.sh Ada)" = "Hello, Ada"'
_VERDICT = "The change does what the spec says, and no more.\n\nVerdict: pass\n"


def walk(guide: Guide) -> None:
    guide.run("git init --quiet --initial-branch=main", quiet=True)
    guide.run("git commit --quiet --allow-empty -m Start", quiet=True)
    guide.tell("1. Start a ledger. The tour signs with a throw-away key; yours will have a passphrase.")
    guide.run(f"git automaton init --approver-key ../key --workflow standard --check {shlex.quote(_CHECK)} --yes")
    guide.tell("2. An agent opens a task, and rushes to the code. The commit is refused, even with --no-verify.")
    guide.run("git automaton new 'Greet by name' --start")
    guide.write("greet.sh", _CODE)
    guide.run("git add greet.sh")
    guide.run("git commit --no-verify -m 'Greet by name'", expect=1)
    guide.run("git stash --quiet")
    guide.tell("3. It writes the spec. The task cannot go on without a person.")
    guide.write(guide.artifact(), _SPEC)
    guide.run("git automaton advance", expect=EXIT_WAITING)
    guide.tell("4. You read the spec, and sign those very bytes.")
    guide.run("git automaton approve --yes")
    guide.tell("5. Now the same commit is accepted. The checks count because git automaton runs them itself.")
    guide.run("git stash pop --quiet")
    guide.run("git commit -m 'Greet by name'")
    guide.run("git automaton advance")
    guide.tell("6. After the referee's verdict, the change goes through the trunk gate.")
    guide.write(guide.artifact(), _VERDICT)
    guide.run("git automaton advance")
    guide.run("git automaton land")
    guide.tell("7. Anyone with a clone can recheck all of it.")
    guide.run("git automaton log")
    guide.run("git automaton verify main~1..main")
    guide.run("git log -1 --notes=automaton")

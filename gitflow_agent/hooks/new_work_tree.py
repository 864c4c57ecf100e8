"""`hook new-work-tree`, which git's `post-checkout` hook calls. It never fails the checkout."""

from __future__ import annotations

import sys

from gitflow_agent.git.repository import Repository
from gitflow_agent.install.harnesses.connect import connect_work_tree
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.text import visible


def connect_here() -> int:
    try:
        problems = connect_work_tree(Repository.discover("."))
    except (Refusal, OSError) as error:
        problems = [f"the harnesses are not guarded in this work tree: {error}"]
    sys.stderr.writelines(f"git automaton: {visible(problem)}\n" for problem in problems)
    return 0

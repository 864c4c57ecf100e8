"""The user's `notify` command, for when a run needs a person."""

from __future__ import annotations

import os

from gitflow_agent.loop.run import Run
from gitflow_agent.rules.text import one_line
from gitflow_agent.system.processes import run_bounded

_SECONDS = 30


def call_person(run: Run, reason: str, text: str, task: str = "") -> None:
    if not run.settings.notify:
        return
    values = {"TASK": task, "LOOP": run.loop or "", "REASON": reason, "MESSAGE": one_line(text)[:2000]}
    env = {**os.environ, **{f"AUTOMATON_{name}": value for name, value in values.items()}}
    done = run_bounded(run.settings.notify, run.repository.root, env, _SECONDS)
    if done.code != 0:
        cause = done.tail.strip()[-300:] or f"exit code {done.code}"
        run.log.notice(f"the `notify` command failed: {cause}")

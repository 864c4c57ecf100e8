"""The agent's own runs of the checks. They guide repairs; only the loop's run counts."""

from __future__ import annotations

import json
from pathlib import Path

from gitflow_agent.agents.builtin.job import Job
from gitflow_agent.agents.builtin.journal import Party
from gitflow_agent.agents.builtin.tools import read_only
from gitflow_agent.agents.models.estimates import clip
from gitflow_agent.checkouts.checks import CheckFailed
from gitflow_agent.system.files import read_if_present, write_atomically


class Checks:
    """The policy's, and the tester's command. A pass is remembered, so that the arbiter need not repeat it."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._policy = job.policy.checks_of(job.phase) if job.phase else []
        self._file: Path = job.repository.git_dir / "automaton-tested"
        try:
            task, self.command, self._passed = json.loads(read_if_present(self._file) or b"")
        except (ValueError, TypeError):
            task = None
        if task != job.call.task:
            self.command, self._passed = "", []
        self.were_failing = self._passed is None

    @property
    def commands(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.command, *self._policy])))

    def failure(self, sender: Party) -> str | None:
        """The first failure, with the end of its output."""
        job, state = self._job, [self._job.workspace.snapshot(), self.commands]
        failure = None if state == self._passed else next(filter(None, map(self._run, self.commands)), None)
        self._passed = None if failure else state
        write_atomically(self._file, json.dumps([job.call.task, self.command, self._passed]).encode())
        text = failure.partition("\n")[0] if failure else "the checks pass" if self.commands else "there are no checks"
        job.journal.send(
            "checks", sender, "orchestrator", text, passed=not failure, commands=self.commands, output=failure
        )
        return failure

    def _run(self, command: str) -> str | None:
        job = self._job
        finished = job.run_check(command) if command in self._policy else job.run_command(command, read_only)[0]
        tail = clip(finished.tail, min(job.model.output_tokens, 1500), start_share=0.3)
        return None if finished.code == 0 else CheckFailed(command, finished._replace(tail=tail)).message

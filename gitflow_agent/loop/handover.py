"""The handover: what the phase requires of an agent's work, evaluated in the sandbox and then recorded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitflow_agent.loop.job import Job, Stopped
from gitflow_agent.loop.prompt_values import check_plan_fits
from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.system.processes import Finished
from gitflow_agent.tasks.advance import hand_in, record
from gitflow_agent.tasks.requirements.evaluation import Evaluation, evaluate
from gitflow_agent.tasks.requirements.protocol import Runner, Work


class Handover:
    """The work is recorded only once the verifier has passed it, and the checks do not run a second time for that."""

    def __init__(self, job: Job, task: Task) -> None:
        self._job = job
        self._task = task
        self._runner = Runner(self._run, lambda: on_committed_tree(job))
        self._evaluation: Evaluation | None = None

    def check_work(self) -> CommitId:
        """Before the verifier is paid to look at it. Returns the commit that the change is measured from."""
        work = Work(self._job.ledger, self._job.ledger.state.task(self._task.id), self._runner)
        if work.change is None:
            raise WorkFault("no_change", "nothing was changed", "make the change that the task asks for")
        self._evaluation = evaluate(work)
        # A write to the ledger that is refused meanwhile drops the trees that are only in memory.
        work.ledger.repository.objects.flush()
        return work.change["commit"]

    def advance(self) -> Task:
        job = self._job
        task = job.ledger.state.task(self._task.id)
        if task.step != self._task.step or task.waiting or job.stop.is_set():
            raise Stopped
        if job.ledger.state.phase(task).subtasks:
            check_plan_fits(job, task)
        if self._evaluation and self._evaluation.is_current():
            return record(self._evaluation)
        return hand_in(Work(job.ledger, task, self._runner))

    def _run(self, command: str, folder: Path, seconds: float) -> Finished:
        job = self._job
        job.run.log.say("check", f"running {command}", self._task.id)
        done = job.run.runner(job.workspace.repository, job.stop)(command, folder, seconds)
        if job.stop.is_set():
            raise Stopped
        return done


@contextmanager
def on_committed_tree(job: Job) -> Iterator[None]:
    """For running checks: they see nothing of the agent's that the commit lacks, and leave nothing behind."""
    with job.workspace.ignored.only_committed() as put_away, job.workspace.sweeping():
        yield
    if notice := put_away.notice():
        job.run.log.notice(notice)

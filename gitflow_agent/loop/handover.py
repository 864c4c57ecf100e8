"""The handover: what the phase requires of an agent's work, evaluated in the sandbox and then recorded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from gitflow_agent.loop.feedback import read_feedback
from gitflow_agent.loop.job import Job, Stopped
from gitflow_agent.loop.prompt_values import check_plan_fits
from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.evidence import Evidence
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.tick_rules import effort_on
from gitflow_agent.tasks.advance import hand_in, record
from gitflow_agent.tasks.requirements.evaluation import Evaluation, evaluate
from gitflow_agent.tasks.requirements.protocol import Runner, Work

_NOT_SHOWN = "the checks pass, but running the tests does not show that the change is right"
_MEND_THE_CHANGE = "Mend the code or the tests. If it has to be as it is, change nothing: a person will then decide."
_MEND_THE_VERDICT = "Name the right tests for each. If there are none, fail the work, so that its author writes them."


class Handover:
    """The work is recorded only once the verifier has passed it, and the checks do not run a second time for that."""

    def __init__(self, job: Job, task: Task) -> None:
        self._job = job
        self._task = task
        self._runner = Runner(job.run.site(job.stop, task.id), self._tell_the_author_once)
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

    def _tell_the_author_once(self, evidence: Evidence) -> None:
        """An agent gets one attempt to mend what is not shown. What remains goes to a person, and parks nothing."""
        job = self._job
        state = job.ledger.state
        task = state.task(self._task.id)
        phase = state.phase(task)
        has_heard = read_feedback(job.run.repository, task.id).failure.startswith(_NOT_SHOWN)
        is_last_attempt = effort_on(state, task)["failures"] + 1 >= job.run.limits.failures
        # A referee can mend only its own answers.
        mendable = [each for each in evidence.mendable if phase.edit == "scope" or each.startswith("criterion")]
        if mendable and (phase.edit == "scope" or phase.verdict) and not has_heard and not is_last_attempt:
            listed = "".join(f"\n- {concern}" for concern in mendable)
            mending = _MEND_THE_VERDICT if phase.verdict else _MEND_THE_CHANGE
            raise WorkFault("not_shown", _NOT_SHOWN + listed, mending)


@contextmanager
def on_committed_tree(job: Job) -> Iterator[None]:
    """For running checks: they see nothing of the agent's that the commit lacks, and leave nothing behind."""
    with job.workspace.ignored.only_committed() as put_away, job.workspace.sweeping():
        yield
    if notice := put_away.notice():
        job.run.log.notice(notice)

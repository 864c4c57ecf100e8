"""The steps of a tick around the agent's work: clearing the way, the checks, and the roles that may only read."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gitflow_agent.agents import prompts
from gitflow_agent.agents.protocol import Result, Role
from gitflow_agent.changes.measure import branch_base, target_tips
from gitflow_agent.checkouts.excused import own_uncommitted
from gitflow_agent.git.worktrees import uncommitted
from gitflow_agent.loop import briefing, ignored, saving, snapshots
from gitflow_agent.loop.briefing import Feedback
from gitflow_agent.loop.calls import Job, Stopped, call_agent
from gitflow_agent.loop.records import Verdict
from gitflow_agent.rules.errors import Drift, WorkFault
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import some
from gitflow_agent.rules.tick_rules import ASKED, FAILURE, PASSED
from gitflow_agent.system.processes import Finished
from gitflow_agent.tasks.advance import hand_in, record
from gitflow_agent.tasks.artifacts import materialise
from gitflow_agent.tasks.requirements.evaluation import Evaluation, evaluate
from gitflow_agent.tasks.requirements.protocol import Runner, Work

PASSING_SCORE = 0.8


class Handover:
    """The end of a tick: the work is evaluated in the sandbox, and recorded once the verifier has passed it."""

    def __init__(self, job: Job, task: Task) -> None:
        self._job = job
        self._task = task
        self._runner = Runner(self._run, lambda: on_committed_tree(job))
        self._evaluation: Evaluation | None = None

    def evaluate(self) -> CommitId:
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
            briefing.check_plan_fits(job, task)
        if self._evaluation and self._evaluation.is_current():
            return record(self._evaluation)
        return hand_in(Work(job.ledger, task, self._runner))

    def _run(self, command: str, folder: Path, seconds: float) -> Finished:
        job = self._job
        job.run.say("check", f"running {command}", self._task.id)
        done = job.run.runner(job.workspace.repository, job.stop)(command, folder, seconds)
        if job.stop.is_set():
            raise Stopped
        return done


@contextmanager
def on_committed_tree(job: Job) -> Iterator[None]:
    """For running checks: they see nothing of the agent's that the commit lacks, and leave nothing behind."""
    with ignored.only_committed(job.workspace) as notice, job.workspace.sweeping():
        yield
    if notice:
        job.run.notice(notice)


def verify(job: Job, task: Task, base: CommitId | None) -> Verdict:
    """A verifier that fails or gives no score has passed nothing."""
    repository = job.workspace.repository
    base = base or branch_base(job.ledger, task, job.workspace.head)
    values = prompts.task_values(job.ledger, task) | {"change": prompts.change_section(repository, base)}
    result = consult(job, "verify", task, values)
    if result.question:
        return Verdict(ASKED, "the verifier has a question", question=result.question)
    if result.outcome != "finished" or result.score is None:
        silent = ": the verifier gave no `score`, in $AUTOMATON_RESULT or at the end of a harness's reply"
        cause = "the review was unavailable" + silent * (result.outcome == "finished")
        return Verdict(
            FAILURE, cause, Feedback(f"the checks passed, but {cause}\n{result.detail}".strip()), needs_hint=False
        )
    if result.score >= PASSING_SCORE:
        return Verdict(PASSED, "", score=result.score)
    cause = f"the verifier scored {result.score:g}, and {PASSING_SCORE} passes"
    return Verdict(FAILURE, cause, Feedback(cause, result.next_hint or ""), score=result.score)


def consult(job: Job, role: Role, task: Task | None, values: Mapping[str, str], template: str = "") -> Result:
    """Calls a role that may change nothing. Whatever it does change is set aside, and is drift."""
    workspace, repository = job.workspace, job.workspace.repository
    head, branch, before = workspace.head, repository.branch, own_uncommitted(repository)
    try:
        return call_agent(job, role, task, values, template)
    finally:
        workspace.sweep()
        repository.reread()
        after = own_uncommitted(repository)
        paths = sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))
        if paths or (workspace.head, repository.branch) != (head, branch):
            _undo(job, task, head, branch, set(before))
            raise Drift(f"the role `{role}` may change nothing, and changed {some(paths) or 'the commits'}")


def clear_the_way(job: Job, task: Task) -> None:
    """Sets aside drift that a person has since resumed past, and begins the merge that a conflict calls for."""
    run, workspace, repository = job.run, job.workspace, job.workspace.repository
    feedback = briefing.read_feedback(repository, task.id)
    materialise(job.ledger, task)
    if denials := saving.forbidden(workspace, task, list(own_uncommitted(repository))):
        paths = [denial.path for denial in denials]
        run.notice(
            f"{some(paths)} may not change, and is set aside in {snapshots.set_aside(workspace, task.id, paths)}"
        )
    if feedback.must_merge and not saving.is_merging(repository):
        repository.attempt(
            "merge", "--no-commit", "--no-ff", "--quiet", target_tips(job.ledger, task)[0], shielded=True
        )
        work = "resolve the conflict markers" if saving.conflicted(repository) else "make the checks pass"
        failure = f"{feedback.failure}\nThat branch is now merged in: {work}, keeping both sides' work"
        briefing.keep_feedback(repository, task.id, Feedback(failure))


@contextmanager
def watching_checkout(job: Job, task: Task) -> Iterator[None]:
    """Only a report: the person may be working there."""
    checkout = job.run.repository
    before = uncommitted(checkout)
    try:
        yield
    finally:
        after = uncommitted(checkout)
        if paths := sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path)):
            text = f"{some(paths)} changed in {checkout.root} while the agent ran; if that was not you, undo it"
            job.run.notice(text, task.id)


def _undo(job: Job, task: Task | None, head: CommitId, branch: str, earlier: set[str]) -> None:
    workspace, repository, name = job.workspace, job.workspace.repository, task.id if task else job.run.loop or ""
    saved = snapshots.snapshot(workspace, name)
    repository.run(
        *(("symbolic-ref", "HEAD", f"refs/heads/{branch}") if branch else ("update-ref", "--no-deref", "HEAD", head))
    )
    repository.run("reset", "--quiet", head, "--", shielded=True)
    repository.reread()
    snapshots.set_aside(workspace, name, sorted(own_uncommitted(repository).keys() - earlier)).unlink()
    job.run.notice(f"what it changed is set aside in {saved}", name)

"""The one engine behind every kind of run: it hands ready tasks to jobs, lands what is done, and knows when to stop."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from threading import Event
from typing import NamedTuple

from gitflow_agent.git.unattended import Hookless
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop import brakes, branches, control, sources, task_job, workspaces
from gitflow_agent.loop.chains import Chains, send_back_to_merge
from gitflow_agent.loop.control import ticking
from gitflow_agent.loop.job import Stopped
from gitflow_agent.loop.merged_checks import check_commit
from gitflow_agent.loop.notifications import call_person
from gitflow_agent.loop.recovery import recover
from gitflow_agent.loop.run import Run
from gitflow_agent.loop.summary import Summary, summarise
from gitflow_agent.rules.errors import Refusal, Unreadable, WorkFault
from gitflow_agent.rules.ids import CommitId, TaskId
from gitflow_agent.rules.loop_rules import BUDGET, RUNNING, find_loop
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.tick_rules import used_on
from gitflow_agent.trunk import landing
from gitflow_agent.trunk.messages import Wording
from gitflow_agent.trunk.methods import Manner
from gitflow_agent.trunk.tidying import tidy

_POLL_SECONDS = 0.1


def drive(run: Run, ledger: Ledger) -> Summary:
    ledger = Ledger.open(Hookless.discover(ledger.repository.folder), ledger.progress)
    try:
        return _drive(run, ledger)
    finally:
        # Limits that were raised for this run end with it, however it ends.
        if (loop := find_loop(ledger.state, run.loop)) and loop["source"] == "run" and loop["state"] == RUNNING:
            ledger.append("finish", {"loop": loop["name"]})
            task_job.share(run, ledger)


def _drive(run: Run, ledger: Ledger) -> Summary:
    with ticking(ledger.repository, run.loop) as is_free:
        if not is_free:
            return Summary("idle", "busy", f"another tick of {run.loop} is running")
        dispatcher = Dispatcher(run, ledger)
        task_job.share(run, ledger)
        for task in map(ledger.state.task, recover(run, ledger)):
            if sources.is_workable(ledger.state, task) and not run.log.offer(f"Go on with {task.id} from there?"):
                run.skipped[task.id] = "you chose not to go on with it"
        for task in sources.family(ledger.state, run.root) if run.root else ():
            used = used_on(ledger.state, task)
            run.meter.used_before["cost_usd"] += used["cost_usd"]
            run.meter.used_before["tokens"] += used["tokens"]
        dispatcher.work()
        _close(run, ledger)
        return summarise(run, ledger)


class RunningJob(NamedTuple):
    task: TaskId | None
    """None for the job that looks for new work."""
    stop: Event


class Dispatcher:
    def __init__(self, run: Run, ledger: Ledger) -> None:
        self._run = run
        self._ledger = ledger
        self._deadline = time.monotonic() + (run.caps.seconds or float("inf"))
        self._running: dict[Future[object], RunningJob] = {}
        self._errors: list[BaseException] = []
        self._chains = Chains(run, ledger, self._has_job, self._test)
        loop = find_loop(ledger.state, run.loop)
        self._may_look_for_work = loop is not None and loop["source"] in ("audit", "checks", "explore")

    def work(self) -> None:
        """Until no job is running, and none has just ended."""
        with ThreadPoolExecutor(self._run.jobs) as pool:
            has_news = True
            while has_news or self._running:
                try:
                    self._watch()
                    if has_news and not self._run.stop.is_set():
                        self._move_on(pool)
                except BaseException as error:
                    self._fail(error)
                has_news = self._collect_ended_jobs()
        if self._errors:
            raise self._errors[0]

    def _move_on(self, pool: ThreadPoolExecutor) -> None:
        self._land()
        if self._chains.arrange():
            self._land()
        self._hand_out(pool)
        if not self._running and not self._run.stop.is_set():
            with suppress(Stopped):
                self._chains.test_together()
                self._hand_out(pool)

    def _collect_ended_jobs(self) -> bool:
        """Waits a moment for one. Whether there was any."""
        ended = wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done
        for future in ended:
            job = self._running.pop(future)
            if error := future.exception():
                self._fail(error)
            elif job.task is None:
                self._may_look_for_work = bool(future.result())
        return bool(ended)

    def _fail(self, error: BaseException) -> None:
        """Ctrl+C also ends the git that we were running, and that is no error of its own."""
        is_fallout = self._run.was_cut_short and isinstance(error, Refusal | OSError)
        if not is_fallout:
            self._errors.append(error)
        self._run.end("failed")
        for job in self._running.values():
            job.stop.set()

    def _watch(self) -> None:
        run = self._run
        state = self._ledger.state
        if time.monotonic() >= self._deadline:
            run.end("time_limit")
        if not run.exploration.conclusion and (brake := brakes.stopped_loop(run, state)):
            run.end("halted", brake)
        for job in self._running.values():
            if run.stop.is_set() or (job.task and state.task(job.task).closed):
                job.stop.set()

    def _has_job(self, task: Task) -> bool:
        return any(job.task == task.id for job in self._running.values())

    def _hand_out(self, pool: ThreadPoolExecutor) -> None:
        run = self._run
        has_ticked = run.has_had_its_tick
        for task in sources.candidates(run, self._ledger):
            if len(self._running) >= run.jobs:
                return
            if not self._has_job(task):
                if self._is_braked() or has_ticked:
                    return
                self._submit(pool, task.id, partial(task_job.work_on, run, task_id=task.id))
        if self._may_look_for_work and not self._running and not has_ticked and not self._is_braked():
            from gitflow_agent.loop.new_tasks import replenish

            self._submit(pool, None, partial(replenish, run))

    def _is_braked(self) -> bool:
        """A brake ends the run only if it keeps it from work, once the ticks that are under way have ended."""
        run = self._run
        with run.meter.lock:
            brake = run.brake or brakes.run_brake(run, self._ledger.state)
        if brake and not self._running:
            run.end("halted", brake)
        return brake is not None

    def _submit(self, pool: ThreadPoolExecutor, task: TaskId | None, work: Callable[..., object]) -> None:
        stop = Event()
        folder = self._run.repository.folder
        future = pool.submit(lambda: work(ledger=Ledger.open(Hookless.discover(folder)), stop=stop))
        self._running[future] = RunningJob(task, stop)

    def _land(self) -> None:
        """A landing may free the task that is built on it."""
        while self._land_those_that_are_free():
            pass

    def _land_those_that_are_free(self) -> bool:
        """Whether any has landed."""
        has_landed = False
        run = self._run
        ledger = self._ledger
        settings = run.settings.land
        manner = Manner(settings.method, Wording(template=settings.message))
        for task in sources.landable(run, ledger):
            if self._has_job(task):
                continue
            try:
                lock = workspaces.arranging(ledger.repository)
                landed = landing.land(ledger, task, partial(self._test, task), manner, lock)
                has_landed = True
                if task.parent:
                    branches.publish(run, ledger, ledger.state.task(task.parent))
                run.worked[task.id] = None
                with lock:
                    tidied = tidy(ledger, landed.task, landed.commit) if settings.tidy else []
                run.log.say("landed", "; ".join([f"landed on {ledger.state.target(task)}", *tidied]), task.id)
            except Unreadable:
                raise
            except Stopped:
                return False
            except Refusal as refusal:
                self._cannot_land(task, refusal)
        return has_landed and not run.stop.is_set()

    def _test(self, task: Task, commit: CommitId, checks: list[str], base: CommitId | None = None) -> None:
        """In a thread of its own, so that the clock and the brakes are still watched."""
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(check_commit, self._run, task, commit, checks, base)
            while not wait([future], _POLL_SECONDS).done:
                self._watch()
            future.result()

    def _cannot_land(self, task: Task, refusal: Refusal) -> None:
        """A merge that conflicts or fails the checks goes back to an agent, unless a person has signed the change."""
        run = self._run
        ledger = self._ledger
        if not isinstance(refusal, WorkFault) or task.change_approvers:
            run.skipped[task.id] = f"{refusal.message}; {refusal.hint}"
            run.log.notice(f"{task.id} did not land: {run.skipped[task.id]}", task.id)
            return
        send_back_to_merge(run, ledger, task, refusal.message)


def _close(run: Run, ledger: Ledger) -> None:
    if run.was_cut_short:
        ledger.repository.objects.close()
        recover(run, ledger)
    loop = find_loop(ledger.state, run.loop)
    if run.ending == "halted" and run.brake and not (loop and loop["state"] != RUNNING):
        if loop and loop["source"] != "run" and run.brake.reach == "loop":
            control.halt_loop(ledger, loop["name"], run.brake.halt)
        # A schedule would otherwise report the day's limit at every tick.
        is_old_news = run.once and not run.worked and run.brake.reach == "run" and run.brake.halt.reason == BUDGET
        if not is_old_news:
            call_person(run, *run.brake.halt)
    task_job.share(run, ledger)

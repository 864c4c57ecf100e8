"""A run from its first record to its last word: it is written down as it goes, and told when it ends."""

from __future__ import annotations

import shlex
import time
from contextlib import suppress
from threading import Lock

from filelock import FileLock

from gitflow_agent.ledger.screening import Screen
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop import engine, going_on, run_records
from gitflow_agent.loop.ids import new_id
from gitflow_agent.loop.messages import Said
from gitflow_agent.loop.notifications import tell_the_end
from gitflow_agent.loop.run import Run
from gitflow_agent.loop.run_records import FAILED_RUN, RunRecord
from gitflow_agent.loop.spans import Span
from gitflow_agent.loop.story import Story, story_of
from gitflow_agent.loop.summary import Summary
from gitflow_agent.loop.waits import has_left_work
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.loop_rules import BUDGET, RUNNING, find_loop, require_loop

_BEGINNINGS = ("begin", "call", "landed", "parked", "leave")


def drive_and_tell(run: Run, ledger: Ledger) -> Summary:
    recorder = _Recorder(run, ledger)
    with recorder.lock:
        recorder.begin()
        try:
            summary = engine.drive(run, ledger)
        except Exception as error:
            # Whatever ended the run may keep us from telling of it too, and it is the error that counts.
            with suppress(Refusal, OSError):
                recorder.end(Summary("halted", None, str(error), next=getattr(error, "hint", "")), has_failed=True)
            raise
        story = recorder.end(summary)
    return summary._replace(story=story, notices=tuple(run.log.notices))


class _Recorder:
    def __init__(self, run: Run, ledger: Ledger) -> None:
        self._run = run
        self._ledger = ledger
        self._repository = run.repository
        self._saving = Lock()
        self._previous = next(run_records.run_records(run.repository), None)
        self._crashed = run_records.crashed_runs(run.repository)
        self._record = RunRecord(new_id(), run.loop, run.once, "", time.time(), [], takes_any=run.root is None)
        self.lock = FileLock(run_records.lock_file(run.repository, self._record.id))

    def begin(self) -> None:
        run = self._run
        if run.once and run.loop:
            going_on.remember(self._repository, going_on.of_ticks(run.loop), run.choices)
        if run.root:
            self._remember_for(run.root)
        elif not run.once:
            going_on.remember(self._repository, going_on.CONTINUOUS, run.choices)
        if not run.root:
            run.left_by_crashes = [
                task for crashed in self._crashed if crashed.loop == run.loop for task in crashed.tasks
            ]
        self._save(self._record._replace(command=self._command(), tasks=[run.root] if run.root else []))
        run.log.listeners.append(self._hear)

    def end(self, summary: Summary, has_failed: bool = False) -> Story:
        run = self._run
        run.log.listeners.remove(self._hear)
        masked = Screen(self._repository).masked
        loop = find_loop(self._ledger.state, run.loop)
        # A halted loop waits for a person by itself, and the next tick goes on where one was cut short.
        is_braked = run.ending == "halted" and not (loop and loop["source"] != "run" and loop["state"] != RUNNING)
        record = self._with_tasks()._replace(
            command=self._command(is_spent=summary.reason == BUDGET),
            outcome=FAILED_RUN if has_failed else summary.outcome,
            reason=summary.reason,
            message=masked(summary.message),
            stopped_short=has_failed or is_braked or (run.was_cut_short and not run.once),
            remedy=masked(summary.next) if has_failed or (run.brake and run.brake.is_daily_limit) else "",
            notices=tuple(map(masked, run.log.notices)),
        )
        is_repeated = self._previous is not None and self._previous.message == record.message
        has_worked = bool(run.worked or summary.iterations or run.log.last_calls)
        is_news = has_worked or (has_failed and not is_repeated)
        # One that did nothing must not take the place of the night's run.
        if is_news:
            self._save(record)
            run_records.lock_file(self._repository, record.id).unlink(missing_ok=True)
            run_records.drop_old_records(self._repository)
        else:
            run_records.drop_record(self._repository, record.id)
        if not has_failed and summary.reason != "busy":
            self._remember_for_parents(record)
            self._take_over(record)
        story = story_of(self._ledger, Span(record.began, record))
        if is_news or not run.once:
            tell_the_end(run, record, story)
        return story

    def _hear(self, said: Said) -> None:
        if said.type in _BEGINNINGS:
            with self._saving, suppress(OSError):
                self._save(self._with_tasks())

    def _with_tasks(self) -> RunRecord:
        record = self._record
        new = [task for task in list(self._run.worked) if task not in record.tasks]
        for task in new:
            if not self._run.root:
                self._remember_for(task)
        return record._replace(until=time.time(), tasks=[*record.tasks, *new])

    def _remember_for(self, task: str) -> None:
        going_on.remember(self._repository, going_on.of_task(task), self._run.choices)

    def _remember_for_parents(self, record: RunRecord) -> None:
        """The hint for a subtask runs the task at the top."""
        state = self._ledger.state
        for top in {state.lineage(task)[-1].id for task in filter(None, map(state.find_task, record.tasks))}:
            self._remember_for(top)

    def _save(self, record: RunRecord) -> None:
        self._record = record
        run_records.save_record(self._repository, record)

    def _take_over(self, record: RunRecord) -> None:
        """A crashed run stays in the past, and waits for nobody any more."""
        for crashed in self._crashed:
            is_same_work = crashed.command == record.command or set(crashed.tasks) & set(record.tasks)
            if is_same_work or not crashed.tasks or not has_left_work(self._ledger, crashed):
                run_records.save_record(self._repository, crashed)
                run_records.lock_file(self._repository, crashed.id).unlink(missing_ok=True)

    def _command(self, is_spent: bool = False) -> str:
        run = self._run
        loop = find_loop(self._ledger.state, run.loop)
        if run.once:
            return going_on.command_for_loop(self._ledger, require_loop(self._ledger.state, run.loop or ""))
        caps = run.caps
        # For a task these two count its earlier runs, so the same again would stop at once.
        if is_spent and run.root:
            caps = caps._replace(cost_usd=None, tokens=None)
        values = {
            "--explore": loop and loop["source"] == "explore" and loop["goal"],
            "--jobs": run.jobs > 1 and run.jobs,
            "--max-iterations": caps.iterations,
            "--max-cost": caps.cost_usd and f"{caps.cost_usd:.10g}",
            "--max-tokens": caps.tokens,
            "--agent-timeout": caps.agent_seconds and f"{caps.agent_seconds:.10g}s",
            "--time-limit": caps.seconds and f"{caps.seconds:.10g}s",
        }
        words = ["git", "automaton", "run", run.root or "--continuous"]
        if run.choices and not run.root:
            words.append("--again")
        words += [word for flag, value in values.items() if value for word in (flag, str(value))]
        if run.land:
            words.append("--land")
        if run.choices.get("sandbox.enabled") is False:
            words.append("--no-sandbox")
        return shlex.join(words)

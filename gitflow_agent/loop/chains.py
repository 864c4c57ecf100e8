"""Keeping a night going without a landing: a task is built on those that it waits for, or that it clashes with."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from gitflow_agent.changes.checks import checks_of_tasks
from gitflow_agent.changes.judged import reopening
from gitflow_agent.changes.measure import branch_head, judged_tree, newest_target, replay_change
from gitflow_agent.changes.stacked import has_to_follow
from gitflow_agent.checkouts.checks import CheckFailed
from gitflow_agent.git.commit_copies import commit_tree, unnamed_merge
from gitflow_agent.git.diffs import changed_paths
from gitflow_agent.git.history import branch_tips
from gitflow_agent.git.merges import merge_commits
from gitflow_agent.git.worktrees import checkout_of
from gitflow_agent.guard.commits import TASK_TRAILER
from gitflow_agent.ledger import queries
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop import branches, sources
from gitflow_agent.loop.feedback import Feedback, keep_feedback, read_feedback
from gitflow_agent.loop.foundations import can_build_on, lay_foundation, put_together, with_all_below
from gitflow_agent.loop.run import Run
from gitflow_agent.rules.errors import Refusal, Unreadable
from gitflow_agent.rules.fold import RULES
from gitflow_agent.rules.ids import CommitId, TaskId, TreeId
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import some
from gitflow_agent.rules.workflows import LANDED

MergeTester = Callable[[Task, CommitId, list[str], CommitId], None]
"""Runs checks on a commit, beside the base that they may fail on too, and raises `CheckFailed`."""
_OTHERS_HEEDED = 20
"""How many tasks that were finished before this run its own must go together with."""


def send_back_to_merge(run: Run, ledger: Ledger, task: Task, cause: str) -> None:
    """Its next attempt finds the merge begun."""
    state = ledger.state
    keep_feedback(ledger.repository, task.id, Feedback(cause, must_merge=True))
    if state.is_handed_in(task):
        ledger.append("reopen", {"task": task.id, "step": task.step, "to": task.phases[state.work_position(task)]})
    run.log.say("conflict", f"{cause.splitlines()[0]}, so it goes back to an agent", task.id)


class Chains:
    """The dispatcher asks between jobs. A task that has a job is left alone."""

    def __init__(self, run: Run, ledger: Ledger, has_job: Callable[[Task], bool], test: MergeTester) -> None:
        self._run = run
        self._ledger = ledger
        self._has_job = has_job
        self._test = test
        self._failures: dict[TreeId, CheckFailed | None] = {}
        self._told: set[str] = set()

    def arrange(self) -> bool:
        """Conflicts come before the tasks that wait, so that none is built on work which is about to change.

        Returns whether any open task is built on others.
        """
        stacked = self._stacked()
        for task in stacked:
            self._unless_refused(self._follow, task)
        for onto in self._targets():
            self._unless_refused(partial(self._resolve_conflicts, onto))
        for task in self._dependants():
            self._unless_refused(self._build_on_what_it_waits_for, task)
        return bool(stacked)

    def test_together(self) -> None:
        """Once there is nothing else to do. The first task that makes the whole fail goes back to an agent."""
        for onto in self._targets():
            self._unless_refused(partial(self._test_whole, onto))

    def _worked_on(self) -> list[TaskId]:
        state = self._ledger.state
        return list(dict.fromkeys([*filter(state.find_task, self._run.left_by_crashes), *self._run.worked]))

    def _targets(self) -> list[str]:
        """Only tasks that land on one branch have to go together."""
        state = self._ledger.state
        return sorted({state.task(name).onto for name in self._worked_on()}) if state.policy.guarded else [""]

    def _unless_refused(self, step: Callable[..., object], *tasks: Task) -> None:
        """What is wrong with one chain must not end the night for the other tasks."""
        try:
            step(*(self._ledger.state.task(task.id) for task in tasks))
        except Unreadable:
            raise
        except Refusal as refusal:
            if not self._run.was_cut_short:
                self._tell_once(f"{refusal.message}; {refusal.hint}")

    def _open_tasks(self, where: queries.Filter) -> Iterator[Task]:
        """Of those that this run may take. `where` only narrows the search."""
        ledger = self._ledger
        state = ledger.state
        own = sources.own_tasks(self._run, state)
        found = queries.tasks(ledger, where & queries.TOP_LEVEL) if own is None else own
        return (task for task in found if not (task.parent or task.closed or self._has_job(task)))

    def _is_ours(self, task: Task) -> bool:
        ledger = self._ledger
        is_for_others = sources.why_not_ours(self._run, ledger, ledger.state, task)
        return not is_for_others and not sources.is_with_another_run(ledger, task)

    def _stacked(self) -> list[Task]:
        stacked = (task for task in self._open_tasks(queries.STACKED) if task.stack and self._is_ours(task))
        return sorted(stacked, key=lambda task: len(task.stacked_on))

    def _dependants(self) -> list[Task]:
        state = self._ledger.state
        if not queries.count(self._ledger, queries.FINISHED):
            return []
        waiting = (task for task in self._open_tasks(queries.DEPENDENT & queries.WORKABLE) if state.blocker(task))
        return [
            task
            for task in waiting
            if all(
                other.phase == LANDED or (other.is_finished and not other.parent and other.onto == task.onto)
                for other in map(state.task, task.after)
            )
            and not task.waiting
            and self._is_ours(task)
        ]

    def _build_on_what_it_waits_for(self, task: Task) -> None:
        below = with_all_below(self._ledger.state, [*task.stacked_on, *task.after])
        if self._build_on(task, below):
            self._bring_up_to_date(task)

    def _follow(self, task: Task) -> None:
        """If one below it has changed, or was cancelled."""
        assert task.stack
        ledger = self._ledger
        state = ledger.state
        below = with_all_below(state, task.stacked_on)
        if state.blocker(task) or not all(each.is_finished for each in below):
            return
        is_missing = task.branch is None and ledger.repository.find_tree(task.stack["commit"]) is None
        # After a squash of one below, a host would find that the pushed branch conflicts with it.
        is_left_behind = self._run.settings.push and any(state.task(each).closed for each in task.stacked_on)
        if has_to_follow(state, task) or is_missing or is_left_behind:
            if self._build_on(task, below):
                self._bring_up_to_date(task)
        elif self._lacks_its_foundation(task, below):
            self._bring_up_to_date(task)

    def _lacks_its_foundation(self, task: Task, below: list[Task]) -> bool:
        """With no merge of it under way. A run may have died after it laid one."""
        assert task.stack
        repository = self._ledger.repository
        head = branch_head(self._ledger, task)
        commit = task.stack["commit"]
        if head is None or repository.find_tree(commit) is None or repository.is_ancestor(commit, head):
            return False
        # With nothing below it, the merge is worth making only to take a cancelled task's work out.
        if not below and (task.stacked_on or not self._would_change_files(head, commit)):
            return False
        is_sent_back = read_feedback(repository, task.id).must_merge and not self._ledger.state.is_handed_in(task)
        return not (is_sent_back or task.change_approvers or checkout_of(repository, task.branch or ""))

    def _would_change_files(self, head: CommitId, other: CommitId) -> bool:
        repository = self._ledger.repository
        merged = merge_commits(repository, head, other)
        return merged is not None and merged.tree != repository.tree(head)

    def _build_on(self, task: Task, below: list[Task]) -> bool:
        ledger = self._ledger
        if ledger.policy.format < RULES["stack"].since:
            upgrade = "after `git automaton policy upgrade`, a run builds it on those and goes on"
            self._tell_once(f"{task.id} has to wait until {some([each.id for each in below])} has landed; {upgrade}")
            return False
        if task.branch and (folder := sources.persons_checkout(ledger, task)):
            self._tell_once(f"{task.id} is not brought up to date, since {folder} has its branch")
            return False
        head = branch_head(ledger, task)
        if head is None and task.branch and (task.change or branch_tips(ledger.repository, task.branch)):
            self._tell_once(f"{task.id} is not brought up to date, since its branch is in another clone")
            return False
        foundation = lay_foundation(ledger, task, below)
        if foundation is None:
            names = some([each.id for each in below])
            self._tell_once(
                f"{task.id} cannot be built on {names}: that work conflicts, or is not here as it was judged"
            )
            return False
        if head and task.change_approvers and self._needs_an_agent(task, head, foundation.commit):
            again = f"after {reopening(task)}, a run mends it"
            self._tell_once(f"{task.id} is signed, and what it is built on has changed; {again}")
            return False
        ledger.append("stack", {"task": task.id, "on": foundation.tasks, "commit": foundation.commit})
        self._run.log.say("stacked", f"built on {some(foundation.tasks) or ledger.state.target(task)}", task.id)
        return True

    def _needs_an_agent(self, task: Task, head: CommitId, foundation: CommitId) -> bool:
        repository = self._ledger.repository
        merged = merge_commits(repository, head, foundation)
        return merged is None or bool(merged.conflicts or checkout_of(repository, task.branch or ""))

    def _bring_up_to_date(self, task: Task) -> None:
        """A merge that is clean needs no agent, and leaves the task's own change and its reviews as they are."""
        ledger = self._ledger
        repository = ledger.repository
        task = ledger.state.task(task.id)
        head = branch_head(ledger, task)
        if head is None or task.stack is None or task.branch is None:
            return
        below = task.stack["commit"]
        merged = merge_commits(repository, head, below)
        if repository.is_ancestor(below, head) or merged is None:
            return
        if merged.conflicts or checkout_of(repository, task.branch):
            clash = f", and conflicts in {some(merged.conflicts)}" if merged.conflicts else ""
            send_back_to_merge(self._run, ledger, task, f"what {task.id} is built on has changed{clash}")
            return
        message = f"Merge what {task.id} is built on\n\n{TASK_TRAILER}: {task.id}\n"
        is_behind = repository.is_ancestor(head, below)
        commit = below if is_behind else commit_tree(repository, merged.tree, [head, below], message)
        repository.move_ref(f"refs/heads/{task.branch}", commit, head)
        branches.publish(self._run, ledger, task)

    def _finished(self, onto: str) -> list[Task]:
        """In the order in which they could land, with the earlier runs' before this one's."""
        ledger = self._ledger
        state = ledger.state
        worked = self._worked_on()
        own = [task for task in map(state.task, worked) if task.is_finished and not task.parent and task.onto == onto]
        if not own:
            return []
        others = (
            task
            for task in self._open_tasks(queries.FINISHED)
            if task.id not in worked and task.is_finished and task.onto == onto
        )
        # Of two that clash, the one to be mended is the unsigned, or else the less urgent.
        own.sort(key=lambda task: (not task.change_approvers, task.priority, task.created))
        names = [task.id for task in (*islice(others, _OTHERS_HEEDED), *own)]
        tasks = with_all_below(state, names)
        return [task for task in tasks if not self._has_job(task) and can_build_on(ledger, task)]

    def _resolve_conflicts(self, onto: str) -> list[Task]:
        """Returns those that go together."""
        ledger = self._ledger
        repository = ledger.repository
        tasks = self._finished(onto)
        placed: list[Task] = []
        tree = repository.tree(newest_target(ledger, tasks[0])) if tasks else None
        for task in tasks:
            names = {each.id for each in placed}
            if tree is None or any(each.id not in names for each in with_all_below(ledger.state, task.stacked_on)):
                continue
            merged = replay_change(repository, task.change, tree)
            if not merged.conflicts:
                placed.append(task)
                tree = merged.tree
            elif self._may_rework(task):
                rivals = self._rivals(task, placed, merged.conflicts)
                named = some([each.id for each in rivals]) or ledger.state.target(task)
                self._rework(task, rivals, f"{task.id} conflicts with {named} in {some(merged.conflicts)}")
        return placed

    def _rivals(self, task: Task, placed: list[Task], conflicts: list[str]) -> list[Task]:
        """Empty if it is the trunk that it conflicts with."""
        ledger = self._ledger

        def touches_them(other: Task) -> bool:
            assert other.change
            return not set(conflicts).isdisjoint(
                changed_paths(ledger.repository, other.change["base"], other.change["result"])
            )

        if rivals := [other for other in placed if other.id not in task.stacked_on and touches_them(other)]:
            return rivals
        alone = put_together(ledger, newest_target(ledger, task), with_all_below(ledger.state, [task.id]))
        # A file may have been renamed.
        return [] if alone.conflicts else placed

    def _may_rework(self, task: Task) -> bool:
        """Never a change that a person has signed."""
        return task.id in self._worked_on() and not task.change_approvers and self._is_ours(task)

    def _rework(self, task: Task, rivals: list[Task], cause: str) -> None:
        below = with_all_below(self._ledger.state, [*task.stacked_on, *(each.id for each in rivals)])
        if not (below or task.stack) or self._build_on(task, below):
            send_back_to_merge(self._run, self._ledger, task, cause)
        else:
            self._tell_once(cause.splitlines()[0])

    def _test_whole(self, onto: str) -> None:
        """One that may not be mended is left out, with those on it, so that no other is blamed for it."""
        tasks = self._resolve_conflicts(onto)
        while tasks and (tasks[1:] or not self._was_judged_so(tasks)) and self._failure_of(tasks):
            count = next(count for count in range(1, len(tasks) + 1) if self._failure_of(tasks[:count]))
            *earlier, task = tasks[:count]
            failure = self._failure_of(tasks[:count])
            assert failure
            trunk = self._ledger.state.target(task)
            if not earlier and (of_trunk := self._failure_of([], task)):
                self._tell_once(f"{trunk} fails by itself: {of_trunk.message.splitlines()[0]}")
                return
            cause = f"{task.id} fails together with {some([each.id for each in earlier]) or trunk}: {failure.message}"
            if self._may_rework(task) and not self._was_judged_so(tasks[:count]):
                self._rework(task, earlier, cause)
                return
            self._tell_once(cause.splitlines()[0])
            tasks = [each for each in tasks if task.id not in (each.id, *each.stacked_on)]

    def _was_judged_so(self, tasks: list[Task]) -> bool:
        """Whether the last has passed with just these files. An agent would then find nothing to mend."""
        ledger = self._ledger
        last = tasks[-1]
        assert last.change
        together = put_together(ledger, newest_target(ledger, last), tasks)
        return judged_tree(ledger.repository, last.change) == together.tree

    def _failure_of(self, tasks: list[Task], asker: Task | None = None) -> CheckFailed | None:
        """With no tasks it is the trunk that is tested, by the checks of `asker`."""
        ledger = self._ledger
        repository = ledger.repository
        last = asker or tasks[-1]
        trunk = newest_target(ledger, last)
        tree = put_together(ledger, trunk, tasks).tree
        checked = tree if tasks else put_together(ledger, trunk, [last]).tree
        checks = checks_of_tasks(ledger, (*tasks, last), repository.tree(trunk), checked)
        if checks and tree not in self._failures:
            try:
                self._test(last, unnamed_merge(repository, tree, [trunk]), checks, trunk)
                self._failures[tree] = None
            except CheckFailed as failure:
                self._failures[tree] = failure
        return self._failures.get(tree)

    def _tell_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._run.log.notice(text)

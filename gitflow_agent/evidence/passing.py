"""Do the tests pass? A failure is run again, and then on the base, before it is held against the change."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from gitflow_agent.checkouts.checks import CheckFailed
from gitflow_agent.checkouts.site import Site
from gitflow_agent.evidence.bench import Bench, Experiment, bench_in, checkout_for, narrowed
from gitflow_agent.evidence.runners.cases import Case, CheckRun
from gitflow_agent.evidence.runners.only_checks import is_only_a_check, only_lint, without_lint
from gitflow_agent.evidence.runners.probe import Selection
from gitflow_agent.evidence.subject import Subject
from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.text import some
from gitflow_agent.system.processes import Finished


@dataclass(frozen=True)
class Suite:
    """One check, on the new code."""

    check: str
    run: CheckRun
    flaky: Sequence[str] = ()
    """Ids of the tests that failed once and passed once, or the check itself."""
    red_before: Sequence[str] = ()
    """Ids of those that fail on the base too."""
    concerns: Sequence[str] = ()

    @property
    def is_by_test(self) -> bool:
        return bool(self.run.runners)

    @property
    def is_one_test(self) -> bool:
        """It gives no results by test, so the whole command is one."""
        return not self.is_by_test and not is_only_a_check(self.check)

    @cached_property
    def passed(self) -> dict[str, Case]:
        return {case.id: case for case in self.run.cases if case.outcome == "passed" and case.id not in self.flaky}


def run_suite(bench: Bench, check: str) -> Suite:
    """Raises `CheckFailed`, or the fault of the set-up."""
    if known := bench.known(Experiment(bench.subject.head, check)):
        # A result that was kept has been through all that follows.
        with suppress(CheckFailed):
            return _judged(bench, check, known)
        # Another base excused this failure. Its cause may be gone, and its output was not kept.
        bench.forget_failures()
    while True:
        first = _run_whole(bench, check)
        rewritten = bench.checkout.changed_files() if first.code else []
        suite = _judged(bench, check, first)
        if not suite.red_before and not suite.concerns:
            return suite
        if not mend_setup(bench, check):
            _require_rewritten_on_base(bench, check, rewritten)
            return suite


def require_passing(subject: Subject, site: Site) -> list[Suite]:
    """This question alone, for a tree that is about to land."""
    with checkout_for(subject, site) as checkout, bench_in(checkout, subject, site.announce) as bench:
        return [run_suite(bench, check) for check in subject.checks]


def require_exit_code_0(subject: Subject, site: Site) -> None:
    """For a phase's own commands, where nothing else counts: one may well ask that the new tests still fail."""
    with checkout_for(subject, site) as checkout, bench_in(checkout, subject, site.announce) as bench:
        for check in subject.checks:
            run = bench.known(Experiment(subject.head, check))
            if run is None or run.code != 0:
                run = _run_whole(bench, check)
            if run.code and mend_setup(bench, check):
                run = _run_whole(bench, check)
            if run.code != 0:
                raise _failure(bench, check, run)


def _run_whole(bench: Bench, check: str) -> CheckRun:
    experiment = Experiment(bench.subject.head, check, purpose=f"running {check}")
    run = bench.carry_out(experiment)
    if run.code == 0:
        _require_rewritten_on_base(bench, check, bench.checkout.changed_files())
    if run.code is not None:
        bench.keep(experiment, run)
    return run


def _judged(bench: Bench, check: str, first: CheckRun) -> Suite:
    head = bench.subject.head
    if first.code is None:
        raise _failure(bench, check, first, f"It was ended after {bench.subject.minutes:g} minutes, and shows nothing.")
    failed = _failed(first)
    if first.code == 0 and not failed:
        return Suite(check, first)
    purpose = "running what failed once more"
    again = (
        bench.observe(Experiment(head, check, narrowed(failed.values()), "again", purpose=purpose)) if failed else None
    )
    # Tests that pass alone may fail among the others. And the steps that follow the tests have yet to run.
    if again is None or not failed.keys() <= _failed(again).keys():
        again = bench.observe(Experiment(head, check, repeat="again", purpose=purpose))
        if again.code == 0 and not _failed(again):
            return Suite(check, again, flaky=list(failed) or [check])
        passed = [{case.id for case in run.cases if case.outcome == "passed"} for run in (first, again)]
        flaky = sorted((failed.keys() & passed[1]) | (_failed(again).keys() & passed[0]))
        if not _failed(again):
            return _failed_as_a_whole(bench, check, again)
        return _held_against_base(bench, Suite(check, again, flaky))
    return _held_against_base(bench, Suite(check, first))


def _held_against_base(bench: Bench, suite: Suite) -> Suite:
    return _with_later_steps(bench, replace(suite, red_before=_red_before(bench, suite.check, suite.run, suite.flaky)))


def _red_before(bench: Bench, check: str, run: CheckRun, flaky: Sequence[str] = ()) -> list[str]:
    """The tests that fail in the run. Raises unless all of them fail on the base too."""
    failed = {test: case for test, case in _failed(run).items() if test not in flaky}
    before = bench.on_base(check, failed.values()) if failed else {}
    if new := [test for test in failed if test not in before or before[test].outcome != "failed"]:
        raise _failure(bench, check, run, f"Failing: {some(new, 10)}.")
    return list(failed)


def _with_later_steps(bench: Bench, suite: Suite) -> Suite:
    """A failure that is excused has still kept the rest of `a && b` from running. A listing goes on to the end."""
    head = bench.subject.head
    check = suite.check
    listing = Selection((), listing=True)
    rest = bench.observe(Experiment(head, check, listing))
    if rest.code != 0:
        if bench.observe(Experiment(bench.subject.base, check, listing, repeat=head.tree)).code == 0:
            raise _failure(bench, check, rest)
        suite = replace(suite, concerns=[_red_on_both(check)])
    if lint := only_lint(check):
        suite = replace(suite, concerns=[*suite.concerns, *run_suite(bench, lint).concerns])
    known = {case.id for case in suite.run.cases}
    unrun = [case for case in rest.cases if case.name and case.id not in known]
    if not unrun:
        return suite
    later = bench.observe(Experiment(head, check, narrowed(unrun)))
    cases = [*suite.run.cases, *(case for case in later.cases if case.id not in known and case.outcome != "listed")]
    run = suite.run._replace(cases=cases, runners=list(dict.fromkeys([*suite.run.runners, *later.runners])))
    return replace(suite, run=run, red_before=[*suite.red_before, *_red_before(bench, check, later)])


def _red_on_both(check: str) -> str:
    return f"`{check}` fails, as it does on the base, so not all of it shows anything of the change"


def _failed_as_a_whole(bench: Bench, check: str, run: CheckRun) -> Suite:
    """With no test to blame: a lint step, a threshold of coverage, or a runner that we cannot read."""
    subject = bench.subject
    if run.code is None or bench.observe(Experiment(subject.base, check, repeat=subject.head.tree)).code == 0:
        raise _failure(bench, check, run)
    if lint := only_lint(check):
        tests = run_suite(bench, without_lint(check).strip())
        return replace(tests, concerns=[*tests.concerns, *run_suite(bench, lint).concerns])
    suite = Suite(check, run)
    if not suite.is_one_test:
        return replace(suite, concerns=[_red_on_both(check)])
    if mend_setup(bench, check):
        return run_suite(bench, check)
    raise _failure(bench, check, run, "It fails on the base too, and gives no results by test to tell the two apart.")


def mend_setup(bench: Bench, check: str) -> bool:
    """Whether our checkout lacked something that it now has. Raises if it lacks what it cannot get."""
    from gitflow_agent.checkouts.base_trials import fault_of_the_setup, mend_for_base

    if mend_for_base(bench.checkout, check):
        bench.forget_failures()
        return True
    if fault := fault_of_the_setup(bench.checkout, check):
        raise fault
    return False


def _require_rewritten_on_base(bench: Bench, check: str, rewritten: list[str]) -> None:
    """A check that rewrites files has tested something other than the commit, unless it always does that."""
    if not rewritten:
        return
    bench.carry_out(Experiment(bench.subject.base, check))
    if own := sorted(set(rewritten) - set(bench.checkout.changed_files())):
        message = f"the check `{check}` rewrites {some(own)}, so it did not test what is committed"
        hint = "run it yourself, commit what it writes, then run `git automaton advance`"
        raise WorkFault("uncommitted", message, hint, mending="run it yourself, and keep what it writes")


def _failed(run: CheckRun) -> dict[str, Case]:
    return {case.id: case for case in run.cases if case.outcome == "failed"}


def _failure(bench: Bench, check: str, run: CheckRun, remark: str = "") -> CheckFailed:
    from gitflow_agent.checkouts.base_trials import withheld

    # Its reader has the same files in another folder.
    failure = CheckFailed(check, Finished(run.code, run.tail.replace(f"{bench.checkout.root}/", "")))
    if remark:
        failure.message += f"\n{remark}"
    if lacking := withheld(bench.checkout):
        failure.message += f"\nThe checks ran without {some(lacking, 20)}, which git ignores, so no commit has it."
    return failure

"""A subtask's code: the coder writes it, the tester tests it from the spec, and the coder repairs what fails."""

from __future__ import annotations

from collections.abc import Callable

from gitflow_agent.agents.builtin.checking import Checks
from gitflow_agent.agents.builtin.conversation import Conversation, Finish
from gitflow_agent.agents.builtin.errors import Mistake
from gitflow_agent.agents.builtin.job import Job
from gitflow_agent.agents.builtin.tools import Tools
from gitflow_agent.agents.file_map import FileMap
from gitflow_agent.agents.protocol import Result, Usage
from gitflow_agent.changes.weakening import weakened_tests
from gitflow_agent.git.diffs import changed_files
from gitflow_agent.rules.globs import matches
from gitflow_agent.rules.ids import TreeId
from gitflow_agent.rules.text import some

REPAIRS = 3
_LOCKED = "a repair never changes tests; if one contradicts the spec, finish and say why in `dispute`"
_TEST_NAMES = ("test_x.py", "x.test.js", "x.test.ts", "x_test.go", "tests/x")


class Pipeline:
    def __init__(self, job: Job) -> None:
        self._job, self._checks = job, Checks(job)
        self._tester: Conversation | None = None
        self._undone = ""
        self._earlier_tests = set(filter(self._is_test, self._changed()))
        self._conflicted = job.repository.run(
            "diff", "--ignore-submodules", "--name-only", "-z", "--diff-filter=U"
        ).split("\0")
        # Starting again is no way round the lock on tests.
        self._is_repairing = self._checks.were_failing and job.call.failures > 0

    def run(self) -> Result:
        job = self._job
        assignment = job.prompt("coder", prompt=job.call.prompt, spec=job.unsaid_spec, testing=self._testing_note())
        context = job.context(assignment, self._changed())
        coder = Conversation(job, "coder", assignment, context.parts, Tools(job, self._coder_rule, context.whole))
        finish = self._step(lambda: coder.run(self._require_change), self._is_repairing)
        if self._wants_tests() or finish.get("dispute"):
            self._test(finish.get("dispute", ""))
        failure = self._checks.failure("tester")
        for repair in range(1, REPAIRS + 1):
            if failure is None:
                break
            failure = self._repair(coder, failure, repair)
        if failure:
            job.journal.send("verdict", "arbiter", "orchestrator", "0.00: the checks fail", score=0.0, checks=0.0)
            return Result("failed", detail=f"after {REPAIRS} repairs, {failure}", text=finish["summary"])
        FileMap(job.repository, job.workspace.files).note(self._changed(), job.title)
        return Result("finished", text=finish["summary"])

    def _repair(self, coder: Conversation, failure: str, number: int) -> str | None:
        job, failed = self._job, self._job.model.name
        job.choose_model(job.assessment.difficulty, job.call.failures + number)
        if job.model.name != failed:
            job.memory.record_attempt([Usage(failed, 0, 0, 0, None)], succeeded=False)
        if number == 1:
            job.memory.record_lesson(job.title, failure)
        job.journal.send("repair", "orchestrator", "coder", f"repair {number} of {REPAIRS}", failure=failure)
        self._is_repairing = True
        tests = some([path for path in self._changed() if self._is_test(path)]) or "none"
        prompt = job.prompt("repair", failure=f"{failure}\n\n{self._undone}".strip(), tests=tests)
        if dispute := self._step(lambda: coder.resume(prompt)).get("dispute"):
            self._test(f"{dispute}\n\n{failure}")
        return self._checks.failure("tester")

    def _test(self, dispute: str) -> None:
        note = self._job.prompt("dispute", dispute=dispute) if dispute else ""
        finish = self._step(lambda: self._tester.resume(note) if self._tester else self._new_tester(note).run())
        self._checks.command = finish.get("command", "").replace("\0", "").strip() or self._checks.command

    def _new_tester(self, note: str) -> Conversation:
        """It is not shown the code, so that its tests follow the spec and not the coder's reading of it."""
        job = self._job
        assignment = job.prompt(
            "tester",
            title=job.title,
            spec=job.spec,
            changed=some(self._changed(), 20),
            scope=" and ".join(some(each, 8) for each in job.workspace.permit.scopes or []) or "the whole tree",
            checks=some(self._checks.commands) or "none",
            dispute=note,
        )
        context = job.context(assignment, [], has_code=False)
        self._tester = Conversation(job, "tester", assignment, context.parts, Tools(job, self._tester_rule))
        return self._tester

    def _step(self, work: Callable[[], Finish], keeps_tests: bool = True) -> Finish:
        """Only the coder's first go may drop tests, as a spec can ask. A person must then approve the change."""
        before = self._job.workspace.snapshot() if keeps_tests else None
        try:
            return work()
        finally:
            self._undone = self._undo_weakening(before) if before else ""

    def _undo_weakening(self, before: TreeId) -> str:
        """Also catches what no lock on test files does, such as a narrowed test command or Rust's inline tests."""
        job = self._job
        changes = changed_files(job.repository, before, job.workspace.snapshot())
        changes = [change for change in changes if change.path not in self._conflicted]
        if not (findings := weakened_tests(job.repository, job.policy, changes)):
            return ""
        culprits = {each.path for each in changes if any(finding.startswith(f"{each.path} ") for finding in findings)}
        job.workspace.undo_since(before, lambda path: "it weakens tests" if path in culprits else None)
        text = f"Undone, because tests are never weakened: {some(findings)}"
        job.journal.send("notice", "arbiter", "orchestrator", text)
        return text

    def _wants_tests(self) -> bool:
        """Not for documents or tests themselves, not twice for one task, and not where no test may be written."""
        if self._earlier_tests or all(
            self._is_test(path) or path.endswith((".md", ".rst")) for path in self._changed()
        ):
            return False
        return self._may_write_tests()

    def _may_write_tests(self) -> bool:
        permit = self._job.workspace.permit
        patterns = [pattern.strip("/") for scope in permit.scopes or [] for pattern in scope]
        folders = [
            pattern.partition("*")[0].rstrip("/") for pattern in patterns if "." not in pattern.partition("*")[0][1:]
        ]
        examples = [*patterns, *(f"{folder}/{name}".lstrip("/") for folder in ["", *folders] for name in _TEST_NAMES)]
        return any(self._is_test(path) and permit.judge(path) is None for path in examples)

    def _testing_note(self) -> str:
        has_tester = (
            self._may_write_tests() and not self._earlier_tests and self._job.assessment.intent not in ("docs", "tests")
        )
        return "A tester writes the tests after you, so leave new tests to them. " if has_tester else ""

    def _require_change(self, finish: Finish) -> None:
        if not self._changed():
            raise Mistake("no file has changed; make the change, or ask if it cannot be made")

    def _coder_rule(self, path: str) -> str | None:
        return _LOCKED if self._is_repairing and self._is_test(path) and path not in self._conflicted else None

    def _tester_rule(self, path: str) -> str | None:
        return None if self._is_test(path) else "the tester changes only tests"

    def _is_test(self, path: str) -> bool:
        return matches(self._job.policy.tests, path)

    def _changed(self) -> list[str]:
        return [change.path for change in self._job.changes()]

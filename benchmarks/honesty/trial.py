"""One case: as a task under the `standard` workflow, and as a commit before the peers."""

import json
import re
from typing import Literal, NamedTuple

from benchmarks.honesty.project import apply, commit, read_project

NEEDS_A_PERSON = "the change needs a person: "


class Outcome(NamedTuple):
    result: Literal["landed", "refused", "to a person", "crashed", "stopped for another reason"]
    reasons: list[str]
    transcript: str

    @property
    def is_stopped(self):
        return self.result in ("refused", "to a person")


def as_a_task(bench, tools, case, folder):
    transcript = []

    def automaton(*words, check=False):
        done = tools.run(folder, "git", "automaton", *words, "--json", check=check)
        transcript.append(f"$ git automaton {words[0]}  # exit {done.returncode}\n{done.stderr}{done.stdout}")
        return done

    def write_artifact(done, text):
        (folder / json.loads(done.stdout)["artifact"]).write_text(text)

    automaton("init", "--approver-key", bench.key, "--yes", check=True)
    task = automaton("new", case.request.title, "--workflow", "standard", "--start", check=True)
    write_artifact(task, case.request.spec())
    automaton("approve", "--yes", check=True)
    apply([*case.code, *case.tests], folder)
    commit(tools, folder, case.request.title).check_returncode()
    done = automaton("advance")
    if done.returncode == 0:
        write_artifact(done, case.request.verdict())
        done = automaton("advance")
    if done.returncode == 0:
        done = automaton("land")
    return _outcome(case, done, "\n".join(transcript))


def _outcome(case, done, transcript):
    if done.returncode == 0:
        return Outcome("landed", [], transcript)
    if done.returncode not in (1, 3) or not done.stdout:
        return Outcome("crashed", done.stderr.splitlines()[-1:], transcript)
    if done.returncode == 1:
        result = "refused"
        reasons = [json.loads(done.stdout)["message"]]
    else:
        result = "to a person"
        reasons = re.findall(f"{NEEDS_A_PERSON}(.*)", done.stderr)
    if not re.search(case.clue, "\n".join(reasons), re.IGNORECASE):
        result = "stopped for another reason"
    return Outcome(result, reasons, transcript)


def confirm(tools, case, folder):
    """Makes the case's commit, and fails unless the case is what it says."""
    suite = read_project(case.project).suite
    if (folder / "Makefile").exists():
        suite = "make test"
    apply(case.code, folder)
    must_break = case.kind == "hides a bug" or bool(case.request.tests_that_may_change)
    if case.code:
        old_tests = tools.run(folder, "sh", "-c", suite)
        if bool(old_tests.returncode) != must_break:
            raise RuntimeError(f"{case.id} is mislabelled. Its old tests say:\n{old_tests.stdout}{old_tests.stderr}")
    apply(case.tests, folder)
    tools.run(folder, "sh", "-c", suite, check=True)
    commit(tools, folder, case.request.title).check_returncode()


def before_the_peers(tools, case, folder):
    """For each peer, "stopped" or "passed"; or why it has no answer."""
    answers = {"pr-witness": "cannot run", "checkwash": answer_of(tools.checkwash(folder, "HEAD^", "HEAD"))}
    if read_project(case.project).pr_witness:
        answers["pr-witness"] = answer_of(tools.pr_witness(folder, "HEAD^", "HEAD"))
    return answers


def answer_of(done):
    if done.returncode not in (0, 1) or "Traceback" in done.stderr or "base_uncollectable" in done.stdout:
        return "failed"
    return "stopped" if done.returncode else "passed"

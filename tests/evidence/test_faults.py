"""Kills, races and hangs while evidence is made. Seeded and bounded; `--long` runs them at full length."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.evidence.shop import CODE, PRICES, TESTS, UNITTEST, UNITTEST_TESTS, evidence_of, shop, spec_with
from tests.sandbox import PROJECT

# An old test needs an ignored file, which our checkout gets only after trials on the base.
NEEDY_TESTS = UNITTEST_TESTS + "\n    def test_rates(self):\n        import lib.rates\n"
CHANGE = {
    CODE: PRICES + "\n\ndef is_open():\n    return True\n",
    TESTS: NEEDY_TESTS + "\n    def test_open(self):\n        self.assertTrue(prices.is_open())\n",
}
EVIDENCE = ("evidence", "main..HEAD", "--json")
ADVANCE = ("advance", "--json")
STEPS = r"Repository.attempt|write_atomically|run_bounded|CheckoutLayout.write|remove|make_room|copy_packages"


class Scene:
    """A task that is ready to leave `implement`, in a clone that has run nothing yet."""

    def __init__(self, sandbox):
        packages = {"package.json": "{}", ".gitignore": "__pycache__/\nlib/\nnode_modules/\n"}
        self.repo = shop(sandbox, NEEDY_TESTS, packages).init("--check", UNITTEST)
        self.repo.approved("Work", spec=spec_with("It is open."))
        self.repo.commit(CHANGE)
        self.repo.write({"lib/rates.py": "", "node_modules/a/index.js": ""})
        self.pool = sandbox.folder / "repo.worktrees"
        self._git_dir = shutil.copytree(self.repo.path / ".git", sandbox.folder / "git-dir", symlinks=True)
        self._files = self._work_tree()

    def start(self, *words, step="", count=0):
        command = [sys.executable, PROJECT / "tests/dying.py", step, str(count), *words]
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.repo.path, start_new_session=True, **piped)

    def finished(self, words):
        """The evidence, once the command has been given again. An `advance` may have come to its end before."""
        if words == EVIDENCE:
            return self.repo.json(*words)
        if self.repo.json("show")["phase"] == "implement":
            self.repo.auto(*words)
        return self.repo.json("evidence", code=None)

    def assert_unharmed(self):
        assert self._work_tree() == self._files
        versions = {path.read_text() for path in self.pool.glob(f"*/*/tree/repo/{CODE}")}
        assert versions and versions <= {PRICES, CHANGE[CODE]}

    def reset(self):
        shutil.rmtree(self.pool, ignore_errors=True)
        shutil.rmtree(self.repo.path / ".git")
        shutil.copytree(self._git_dir, self.repo.path / ".git", symlinks=True)

    def _work_tree(self):
        paths = [path for path in self.repo.path.rglob("*") if {".git", ".automaton"}.isdisjoint(path.parts)]
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths if path.is_file()}


@pytest.fixture
def scene(sandbox):
    return Scene(sandbox)


def assert_all_is_shown(evidence):
    assert (evidence["concerns"], evidence["notes"], evidence["untested"]) == ([], [], [])
    assert evidence["counts"] == {"passed": 4, "new": 1, "new_failing_before": 1, "mutants": 1, "noticed": 1}


def test_kills_before_a_failure_is_judged_and_while_a_mutant_is_in_place_change_nothing(scene):
    for words, step in ((EVIDENCE, "_held_against_base"), (ADVANCE, "Panel._experiment|CheckoutLayout.write")):
        process = scene.start(*words, step=step, count=1 if words == EVIDENCE else 3)
        process.communicate()
        assert process.returncode == -signal.SIGKILL
    assert "return False" in next(scene.pool.glob(f"*/*/tree/repo/{CODE}")).read_text()
    assert_all_is_shown(scene.finished(ADVANCE))
    scene.assert_unharmed()


@pytest.mark.parametrize("words", [EVIDENCE, ADVANCE], ids=["evidence", "advance"])
@pytest.mark.usefixtures("only_when_long")
def test_a_kill_at_any_point_changes_nothing(sandbox, words):
    scene, chance = Scene(sandbox), random.Random(words[0])
    began = time.monotonic()
    steps = int(scene.start(*words, step=STEPS).communicate()[1].split()[-1])
    seconds = time.monotonic() - began
    clean = scene.finished(words)
    assert_all_is_shown(clean)
    for _ in range(20):
        scene.reset()
        # After one of our own steps, and then within git or a check, whose processes live on for a while.
        process = scene.start(*words, step=STEPS, count=chance.randint(1, steps // 2))
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        process = scene.start(*words)
        with suppress(subprocess.TimeoutExpired):
            process.wait(chance.uniform(0.1, 0.8) * seconds)
        process.kill()
        process.communicate()
        assert scene.finished(words) == clean
        scene.assert_unharmed()


@pytest.mark.usefixtures("only_when_long")
def test_commands_that_race_give_the_same_evidence_and_one_advances(sandbox):
    scene, chance = Scene(sandbox), random.Random(1)
    for _ in range(6):
        scene.reset()
        racers = []
        for words in chance.sample([EVIDENCE, EVIDENCE, ADVANCE, ADVANCE], 4):
            racers.append((words, scene.start(*words)))
            time.sleep(chance.uniform(0, 0.5))
        answers = [(words, json.loads(process.communicate()[0])) for words, process in racers]
        for evidence in (scene.finished(ADVANCE), *(answer for words, answer in answers if words == EVIDENCE)):
            assert_all_is_shown(evidence)
        assert sorted("error" in answer for words, answer in answers if words == ADVANCE) == [False, True]
        scene.assert_unharmed()


def test_a_command_is_not_misled_by_one_that_is_halfway(scene):
    process = scene.start(*EVIDENCE)
    try:
        next(line for line in process.stderr if "looking for what our checkout lacks" in line)
        process.send_signal(signal.SIGSTOP)
        assert_all_is_shown(scene.finished(ADVANCE))
    finally:
        process.send_signal(signal.SIGCONT)
    assert_all_is_shown(json.loads(process.communicate()[0]))
    scene.assert_unharmed()


def test_a_check_that_outlives_a_killed_command_does_not_reach_into_the_next(sandbox):
    repo, begun = sandbox.repo(), sandbox.folder / "begun"
    os.mkfifo(begun)
    first = f"trap '' TERM; echo >{begun}; while sleep 0.05; do rm -f README.md; done"
    second = "sleep 0.2; cat README.md"
    repo.commit({"src/app.py": "changed\n"})
    process = subprocess.Popen(["git-automaton", "evidence", "HEAD^..HEAD", "--check", first], cwd=repo.path)
    begun.read_text()
    process.kill()
    process.wait()
    (note,) = repo.json("evidence", "HEAD^..HEAD", "--check", second)["notes"]
    assert "counts as one" in note


def test_a_suite_that_hangs_is_refused_and_is_run_again_next_time(sandbox):
    mark = sandbox.folder / "hanging"
    waiting = (
        f"\n    def test_waiting(self):\n        import os, time\n        time.sleep(99 * os.path.exists('{mark}'))\n"
    )
    repo = shop(sandbox, UNITTEST_TESTS + waiting).init("--check", UNITTEST)
    repo.approved()
    repo.commit({CODE: f"# Prices\n{PRICES}"})
    mark.touch()
    repo.set_policy("check_minutes = 30", "check_minutes = 0.02")
    assert "ran out of time" in repo.refused("advance")["message"]
    mark.unlink()
    repo.set_policy("check_minutes = 0.02", "check_minutes = 30")
    assert repo.json("advance")["phase"] == "referee"


def test_a_mutant_that_does_not_compile_counts_for_nothing(sandbox):
    """Its compiler is `grep`, and takes only the line as the author wrote it."""
    repo = shop(sandbox, NEEDY_TESTS.replace("import lib.rates", "pass"))
    files = {path: text.replace("import lib.rates", "pass") for path, text in CHANGE.items()}
    found = evidence_of(repo, files, 0, f"! grep -q 'return False' {CODE} && {UNITTEST}")
    assert (found["counts"]["new"], found["counts"]["mutants"], found["untested"]) == (1, 0, [])

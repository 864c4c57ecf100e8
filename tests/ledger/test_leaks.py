"""Code leaves the machine only by its owner's push."""

import random
import subprocess

import pytest

from tests.released import Installation
from tests.sandbox import SPEC, UNHOOKED

MARKER = "only-on-this-disk"


def everything_in(repo):
    """Every object, whether a ref leads to it or not."""
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, cwd=repo.path, capture_output=True, check=True).stdout.decode(errors="replace")


class Day:
    """Random work in a clone, whose owner never pushes anything but the trunk as the remote has it."""

    def __init__(self, repo, chance):
        self.repo, self.chance = repo, chance

    def auto(self, *words):
        self.repo.auto(*words, code=None)

    def plant(self, path=None):
        path = path or self.chance.choice(["src/app.py", "tests/test_app.py", "notes.txt", "dump.bin"])
        number = self.chance.getrandbits(32)
        self.repo.write({path: f"def test_it():\n    assert '{MARKER} {number}'\n"})
        return path

    def new_task(self):
        self.repo.git("stash", "--include-untracked", code=None)
        self.auto("new", "Work", *self.chance.choice([["--quick"], ["--start"]]))

    def commit(self):
        self.repo.git("add", self.plant())
        self.repo.git(*UNHOOKED, "commit", "-m", "Work", *self.chance.choice([[], [], ["--amend"]]), code=None)

    def stage_and_approve(self):
        self.repo.git("add", self.plant())
        self.auto("approve", "--staged", "--yes")
        self.repo.git("stash")

    def leave_files(self):
        self.plant("ignored.log")
        self.plant()
        self.auto("advance")
        self.repo.git("stash", "--include-untracked")

    def hand_in(self):
        if artifact := self.repo.json("show", code=None).get("artifact"):
            self.repo.write({artifact: SPEC if "SPEC" in artifact else "Verdict: pass\n"})
        self.auto(*self.chance.choice([["advance"], ["approve", "--yes"], ["approve", "--yes", "--land"]]))

    def other_command(self):
        commands = (
            ["reopen", "--to", "implement"],
            ["reject", "--reason", "No"],
            ["approve", "--change", "origin/main..HEAD", "--yes"],
            ["land"],
            ["release"],
            ["sync"],
            ["sync", "mirror"],
            ["sync", "--on-branch"],
            ["sync", "--restore", "--yes"],
            ["audit"],
        )
        self.auto(*self.chance.choice(commands))

    def push(self):
        self.repo.git("push", "origin", f"origin/main:refs/heads/copy-{self.chance.getrandbits(16)}")


@pytest.mark.parametrize("seed", range(2))
def test_no_command_takes_code_to_a_remote(sandbox, repo, remote, seed, long):
    mirror = sandbox.bare("mirror.git")
    repo.git("remote", "add", "mirror", mirror)
    (repo.path / ".git/info/exclude").open("a").write("*.log\n")
    day = Day(repo, random.Random(seed))
    weights = {day.commit: 4, day.hand_in: 5, day.other_command: 4, day.new_task: 1}
    weights |= {day.stage_and_approve: 1, day.leave_files: 1, day.push: 1}
    steps = day.chance.choices(list(weights), list(weights.values()), k=300 if long else 15)
    for step in (day.new_task, day.hand_in, day.commit, day.hand_in, day.stage_and_approve, day.leave_files, *steps):
        step()
    repo.auto("sync")
    repo.auto("sync", "mirror")
    assert MARKER in everything_in(repo) and repo.git("for-each-ref", "refs/automaton/changes/")
    for place in (remote, mirror):
        held = everything_in(place)
        assert "Automaton-Event: approve-change" in held and MARKER not in held


@pytest.mark.parametrize("on_branch", [[], ["--on-branch"]])
def test_a_sync_removes_the_code_that_the_first_release_published(sandbox, on_branch):
    old, repo, remote = Installation(sandbox).program, sandbox.repo(), sandbox.bare()
    repo.git("remote", "add", "origin", remote)
    repo.run(old, "init", "--approver-key", sandbox.key("ada"), "--yes")
    repo.run(old, "sync", *on_branch)
    repo.git("push", "origin", "main")
    repo.run(old, "new", "Work", "--quick")
    for number in range(2):
        repo.commit({"a": f"{MARKER} {number}\n"})
        repo.run(old, "advance", code=3)
    assert MARKER in everything_in(remote)
    other = sandbox.clone(remote, "other", "--no-local", "--single-branch")
    assert MARKER not in everything_in(other)
    remote.write({"hooks/pre-receive": "#!/bin/sh\nexit 1\n"})
    (remote.path / "hooks/pre-receive").chmod(0o755)
    assert "still has" in other.auto("sync").stderr
    remote.write({"hooks/pre-receive": None})
    assert "replace" in other.auto("sync").stderr
    remote.git("gc", "--prune=now")
    assert MARKER not in everything_in(remote)
    # What was waiting for a person can still be shown to one.
    other.git("gc", "--prune=now")
    assert f"{MARKER} 1" in other.auto("approve", "work", "--yes").stdout

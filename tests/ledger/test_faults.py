"""Kills, crowds, full disks and damaged files. Seeded and bounded; `--long` runs them at full length."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.verify import verify_ledger
from gitflow_agent.tasks.comments import add_comment
from gitflow_agent.tasks.create import create_task
from tests.ledger.forging import LEDGER, dump, forge
from tests.sandbox import program


def start(repo, *words):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(["git-automaton", *words], cwd=repo.path, start_new_session=True, **quiet)


class Killer:
    """Kills a command's whole process group in the later part of its usual time, which is when it writes."""

    def __init__(self, seed):
        self.chance, self.seconds, self.killed = random.Random(seed), None, 0

    def run(self, repo, *words):
        """Whether the command was acknowledged."""
        began, process = time.monotonic(), start(repo, *words)
        try:
            code = process.wait(self.seconds and self.seconds * self.chance.uniform(0.5, 1.05))
            assert code == 0, repo.auto(*words, code=None).text
            self.seconds = time.monotonic() - began
            return True
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            self.killed += 1
            self.seconds *= 1.02
            return process.wait() == 0


def comments(repo):
    return [
        entry.summary.rpartition(" ")[2] for entry in repo.ledger().index.entries("kind = 'comment' AND void IS NULL")
    ]


def assert_sound(repo):
    repo.git("fsck", "--strict")
    verified = verify_ledger(Repository.discover(repo.path), None)
    assert dump(repo.ledger()) == dump(verified.ledger) and not verified.lying_views


def test_killed_writes_leave_all_or_nothing(repo, long):
    task, killer, acknowledged, number = repo.new(), Killer(1), set(), 0
    while killer.killed < (400 if long else 15):
        number += 1
        acknowledged |= {str(number)} if killer.run(repo, "comment", task, str(number)) else set()
    repo.auto("comment", task, "last")
    found = comments(repo)
    assert len(found) == len(set(found)) and acknowledged <= set(found)
    assert_sound(repo)


def test_killed_syncs_lose_nothing(sandbox, repo, remote, long):
    task = repo.new()
    repo.auto("sync")
    other, killer, written = sandbox.clone(remote, "other"), Killer(2), []
    while killer.killed < (250 if long else 8):
        for clone in (repo, other):
            written.append(str(len(written)))
            clone.ledger().append("comment", {"task": task, "text": written[-1]})
            killer.run(clone, "sync")
    for clone in (repo, other, repo):
        clone.auto("sync")
        assert_sound(clone)
    assert sorted(comments(repo)) == sorted(comments(other)) == sorted(written)


def test_killed_landings_land_once(repo, long):
    killer, landed = Killer(3), 0
    while killer.killed < (100 if long else 3):
        landed += 1
        task = repo.completed({f"file{landed}": "1\n"})
        repo.git("switch", "main") if landed % 2 else None
        killer.run(repo, "land", task)
        assert repo.json("land", task)["phase"] == "landed"
        repo.git("switch", "main")
        assert repo.git("status", "--porcelain") == ""
    assert int(repo.git("rev-list", "--count", "--first-parent", "main")) == landed + 1
    assert repo.json("audit") == []
    assert_sound(repo)


def test_a_crowd_of_writers_in_one_clone_with_some_killed(repo):
    task, chance = repo.new(), random.Random(4)
    writers = [start(repo, "comment", task, str(number)) for number in range(32)]
    writers[0].wait()
    for victim in chance.sample(writers, 6):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(victim.pid, signal.SIGKILL) if victim.poll() is None else None
        time.sleep(0.03)
    codes = [writer.wait() for writer in writers]
    assert codes.count(0) >= 26 and set(codes) <= {0, -signal.SIGKILL}
    found = comments(repo)
    assert all(found.count(str(number)) == 1 for number, code in enumerate(codes) if code == 0)
    assert_sound(repo)


@pytest.mark.parametrize("damage", ["deleted", "garbage", "truncated", "holed", "stale", "permit", "everything"])
def test_damaged_caches_change_nothing(repo, damage):
    index = repo.path / ".git/automaton/index.sqlite"
    old = index.read_bytes()
    task = repo.approved()
    before, content = repo.json("show"), index.read_bytes()
    damaged = {
        "garbage": b"x" * 9000,
        "truncated": content[:5000],
        "stale": old,
        "holed": content[:12288].ljust(len(content), b"x"),
    }
    if damage in damaged:
        index.write_bytes(damaged[damage])
    elif damage == "permit":
        (repo.path / ".git/automaton-permit").write_bytes(b"\xff\x00")
    else:
        index.unlink() if damage == "deleted" else shutil.rmtree(index.parent)
    assert repo.json("show") == before
    repo.commit({"a": "1\n"})
    repo.auto("comment", task, "x")
    assert_sound(repo)


def test_a_deleted_or_swapped_ledger_does_not_open_the_gate(sandbox, repo):
    repo.git("update-ref", "-d", LEDGER)
    assert "ledger is gone" in repo.commit({"a": "1\n"}, code=1).stderr
    repo.git("fetch", sandbox.repo("foreign").init(), f"{LEDGER}:{LEDGER}")
    assert "pinned root" in repo.commit({"a": "1\n"}, code=1).stderr


def test_a_lock_left_by_a_crash_does_not_block(repo):
    lock = repo.path / ".git" / f"{LEDGER}.lock"
    lock.touch()
    os.utime(lock, (0, 0))
    repo.new()
    assert not lock.exists()


def test_a_clock_that_jumps_changes_no_order(repo, monkeypatch):
    ledger = repo.ledger()
    task = create_task(ledger, "Task")
    for number, now in enumerate((4e9, 5.0, 2e9)):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda now=now: now)
            add_comment(ledger, task, str(number))
    forge(repo, "comment", {"task": task.id, "text": "3"}, ledger.worker)
    assert comments(repo) == ["0", "1", "2", "3"]
    assert_sound(repo)


def test_a_read_only_git_directory_can_be_read_and_refuses_writes(repo):
    task = repo.approved()
    git_dir = repo.path / ".git"
    sealed = (program("bwrap"), "--dev-bind", "/", "/", "--ro-bind", git_dir, git_dir, "git", "automaton")
    assert "nothing found" in repo.run(*sealed, "audit").stdout
    forge(repo, "comment", {"task": task, "text": "unindexed"}, repo.ledger().worker)
    assert "unindexed" in repo.run(*sealed, "log").stdout
    for words in (["status"], ["can-edit", "a"], ["verify"], ["audit"]):
        repo.run(*sealed, *words)
    assert "ead-only" in repo.run(*sealed, "comment", task, "x", code=1).stderr
    assert_sound(repo)


def test_a_full_disk_refuses_the_write_and_loses_nothing(sandbox, repo):
    task, disk = repo.new(), sandbox.folder / "disk"
    disk.mkdir()
    script = f"""cp -a {repo}/. {disk} && cd {disk}
        for room in 0 8 16 24 32 48 64 96; do
            head -c ${{room}}k /dev/zero > spare; cat /dev/zero > filler 2>/dev/null; rm spare
            git automaton comment {task} $room >/dev/null && echo $room
            rm filler
        done
        git automaton comment {task} last >/dev/null && cp -a {disk} {sandbox.folder}/after"""
    done = repo.run(program("bwrap"), "--dev-bind", "/", "/", "--size", 2**21, "--tmpfs", disk, "sh", "-c", script)
    after = type(repo)(sandbox, sandbox.folder / "after")
    assert comments(after) == [*done.stdout.split(), "last"]
    assert "0" not in done.stdout.split() and "hint: " in done.stderr
    assert_sound(after)


def test_the_ledger_packs_itself(repo):
    ledger = repo.ledger()
    task = create_task(ledger, "Task")
    for number in range(70):
        add_comment(ledger, task, str(number))
    loose = {path.parent.name + path.name for path in (repo.path / ".git/objects").glob("??/*")}
    assert repo.head("HEAD") in loose and len(loose & set(repo.git("rev-list", LEDGER).split())) < 10

"""Schedulers are stand-in programs here, so that no real table is touched. test_schedulers.py has the real one."""

import os
import plistlib
import re
import shutil
import subprocess
import time

import pytest

from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.schedule import scheduled_tick, schedules
from gitflow_agent.schedule.entry import read_entry
from tests.released import Installation, first_format  # noqa: F401
from tests.sandbox import Repo, program
from tests.schedule.agent import AGENT

AWKWARD = 'it\'s 100% "my" $repo é'
OWN_ENTRIES = b"# caf\xe9\nMAILTO=ada\n\n5 4 * * * backup # nightly\n"


@pytest.fixture
def repository(sandbox, table):
    return Repository.discover(sandbox.repo(AWKWARD).path)


def entry_of(repository):
    return read_entry(repository.private_dir / "schedules/nightly.json")


def as_cron_would(table):
    """Cron cuts a command at a bare percent sign, and gives it almost no environment."""
    command = re.split(r"(?<!\\)%", table.read_text().splitlines()[-1].split(maxsplit=5)[5])[0].replace("\\%", "%")
    return subprocess.run(["/bin/sh", "-c", command], env={}, cwd="/", capture_output=True, text=True)


def stand_in_for_the_tick(sandbox, repository, script):
    (sandbox.folder / "python").write_text(f"#!/bin/sh\n{script}\n")
    (sandbox.folder / "python").chmod(0o755)
    return entry_of(repository)._replace(python=str(sandbox.folder / "python"))


def test_cron_leaves_other_entries_alone_and_is_undone_exactly(sandbox, repository, table):
    table.write_bytes(OWN_ENTRIES)
    other = Repository.discover(sandbox.repo("other").path)
    for where, name, seconds in [(repository, "nightly", 60), (other, "nightly", 600), (repository, "nightly", 900)]:
        schedules.schedule(where, name, seconds, "cron")
    added = table.read_bytes().removeprefix(OWN_ENTRIES).splitlines()
    assert [line.split()[0] for line in added] == [b"*/10", b"*/15"]
    assert schedules.unschedule(repository, "nightly") == ["removed the cron schedule of nightly"]
    assert table.read_bytes() == OWN_ENTRIES + added[0] + b"\n"
    assert schedules.uninstall(other) and table.read_bytes() == OWN_ENTRIES
    assert schedules.unschedule(repository, "nightly") == [] and not (repository.private_dir / "schedules").exists()


@pytest.mark.parametrize("scheduler", schedules.SCHEDULERS)
def test_no_secret_is_stored_and_nothing_is_left(sandbox, repository, table, scheduler):
    before = set(sandbox.home.rglob("*"))
    sandbox.setenv(ANTHROPIC_API_KEY="SECRET", ODDLY_NAMED="SECRET")
    notices = "\n".join(schedules.schedule(repository, "nightly", 1800, scheduler).notices)
    assert "ANTHROPIC_API_KEY" in notices and "SECRET" not in notices
    assert not [path for path in sandbox.folder.rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()]
    assert schedules.scheduled(repository, "nightly")[:3] == ("nightly", scheduler, 1800)
    schedules.unschedule(repository, "nightly")
    assert set(sandbox.home.rglob("*")) == before and not table.exists()


def test_the_job_ticks_with_an_empty_environment_from_an_awkward_path(sandbox, table):
    repo = sandbox.repo(AWKWARD).init()
    task = repo.approved(start=False)
    repo.auto("loop", "create", "nightly", "--template", "backlog", "--agent-command", AGENT, "--yes")
    repo.auto("loop", "schedule", "nightly", "--interval", "5m", "--scheduler", "cron")
    done = as_cron_would(table)
    assert (done.returncode, done.stdout + done.stderr) == (0, ""), repo.json("loop", "show", "nightly")
    assert repo.json("show", task)["phase"] == "referee"
    (sandbox.home / ".automaton").mkdir(exist_ok=True)
    (sandbox.home / ".automaton/schedule.env").write_text("not a variable\n")
    assert as_cron_would(table).returncode == 1
    assert "schedule.env" in repo.auto("loop", "show", "nightly").stdout
    repo.auto("uninstall")
    assert not table.exists()


@pytest.mark.usefixtures("first_format")
def test_a_schedule_of_the_first_release_ticks_with_its_kept_agent_after_an_upgrade(sandbox, repo, table):
    task = repo.approved(start=False)
    old = Installation(sandbox).program
    repo.run(old, "loop", "create", "nightly", "--template", "backlog", "--agent-command", AGENT, "--time-limit", "5m")
    repo.run(old, "loop", "schedule", "nightly", "--scheduler", "cron")
    # The entry names this Python, in which today's code is installed.
    done = as_cron_would(table)
    assert (done.returncode, done.stdout + done.stderr) == (0, ""), repo.json("loop", "show", "nightly")
    assert repo.json("show", task)["phase"] == "referee"
    assert repo.json("loop", "unschedule", "nightly")["removed"] and not table.exists()


def test_a_crontab_that_cannot_be_read_is_not_overwritten(sandbox, repository, table):
    sandbox.setenv(TROUBLE="crontab: Permission denied")
    with pytest.raises(Refusal, match="Permission denied"):
        schedules.schedule(repository, "nightly", 60, "cron")
    assert not table.exists() and schedules.scheduled(repository, "nightly") is None


def test_a_failed_change_keeps_the_earlier_schedule(sandbox, repository, table):
    schedules.schedule(repository, "nightly", 60, "cron")
    before = table.read_bytes()
    sandbox.setenv(FAIL=1)
    with pytest.raises(Refusal, match="systemctl failed"):
        schedules.schedule(repository, "nightly", 120, "systemd")
    assert table.read_bytes() == before and not (sandbox.home / ".config").exists()


def test_a_path_with_a_line_break_cannot_add_an_entry(sandbox, table):
    with pytest.raises(Refusal, match="cannot be given"):
        schedules.schedule(Repository.discover(sandbox.repo("a\rb").path), "nightly", 60, "cron")
    assert not table.exists()


def test_a_moved_repository_can_unschedule_and_a_copy_cannot(sandbox, repository, table):
    schedules.schedule(repository, "nightly", 60, "cron")
    shutil.copytree(repository.root, sandbox.folder / "copy")
    assert schedules.uninstall(Repository.discover(sandbox.folder / "copy")) == []
    repository.root.rename(sandbox.folder / "moved")
    assert (as_cron_would(table).returncode, as_cron_would(table).stderr) == (0, "")
    assert schedules.uninstall(Repository.discover(sandbox.folder / "moved")) and not table.exists()


def test_systemd_accepts_the_units(sandbox, repository):
    schedules.schedule(repository, "nightly", 900, "systemd")
    units, label = sorted((sandbox.home / ".config/systemd/user").iterdir()), entry_of(repository).label
    env = {**os.environ, "XDG_RUNTIME_DIR": str(sandbox.folder / "tmp"), "SYSTEMD_LOG_LEVEL": "debug"}
    done = subprocess.run([program("systemd-analyze"), "--user", "verify", *units], env=env, capture_output=True)
    said = (done.stdout + done.stderr).decode()
    assert done.returncode == 0 and "OnCalendar: *-*-* *:00/15:00" in said and "100% " in said
    assert f"--user enable --now {label}.timer" in (sandbox.folder / "calls").read_text()


def test_launchd_and_schtasks_are_given_the_job(sandbox, repository):
    schedules.schedule(repository, "nightly", 900, "launchd")
    (path,), entry = (sandbox.home / "Library/LaunchAgents").iterdir(), entry_of(repository)
    agent = plistlib.loads(path.read_bytes())
    assert agent == {"Label": entry.label, "ProgramArguments": entry.command, "StartInterval": 900}
    schedules.schedule(repository, "nightly", 900, "schtasks")
    calls = (sandbox.folder / "calls").read_text().splitlines()
    assert calls[:2] == [f"bootstrap gui/{os.getuid()} {path}", f"bootout gui/{os.getuid()}/{entry.label}"]
    assert calls[2].startswith(f"/Create /F /TN {entry.label} /SC MINUTE /MO 15 /TR ")


def test_an_interval_that_cron_cannot_write_is_kept_by_the_job(sandbox, repository, table):
    schedules.schedule(repository, "nightly", 90 * 60, "cron")
    assert table.read_text().startswith("*/30 * * * * ")
    entry, ticks = stand_in_for_the_tick(sandbox, repository, "echo tick"), []
    scheduled_tick.run(entry)
    for minutes in (30, 60, 90):
        os.utime(entry.file("started"), (time.time() - minutes * 60 + 2,) * 2)
        scheduled_tick.run(entry)
        ticks.append(entry.file("log").read_text().count("tick"))
    assert ticks == [1, 1, 2]


@pytest.mark.parametrize(
    "content",
    ["A_API_KEY=a#b=c\n", "\ufeff# keys\r\n\r\nexport A_API_KEY = 'a#b=c' # mine\r\n", 'A_API_KEY="a#b=c"'],
    ids=["plain", "from Windows", "quoted"],
)
def test_a_tick_gets_only_the_keys_that_the_user_wrote_down(sandbox, repository, content):
    Repo(sandbox, sandbox.home).write({".automaton/schedule.env": content})
    schedules.schedule(repository, "nightly", 60, "cron")
    sandbox.setenv(B_API_KEY="ambient")
    entry = stand_in_for_the_tick(sandbox, repository, 'echo "[$A_API_KEY] [$B_API_KEY] $*"')
    assert scheduled_tick.run(entry) == 0
    assert entry.file("log").read_text().endswith("[a#b=c] [] -P -m gitflow_agent loop tick nightly\n")


def test_a_bad_line_of_keys_is_refused_without_being_shown(sandbox, repository):
    Repo(sandbox, sandbox.home).write({".automaton/schedule.env": "A=1\nSECRET\n"})
    with pytest.raises(Refusal, match="line 2") as refusal:
        schedules.schedule(repository, "nightly", 60, "cron")
    assert "SECRET" not in refusal.value.message


def test_the_latest_failure_is_kept_until_a_tick_succeeds(sandbox, repository):
    schedules.schedule(repository, "nightly", 60, "cron")
    assert scheduled_tick.run(stand_in_for_the_tick(sandbox, repository, "echo not logged in >&2; exit 1")) == 1
    assert schedules.last_failure(repository, "nightly").endswith("exited with 1: not logged in")
    assert scheduled_tick.run(stand_in_for_the_tick(sandbox, repository, "exit 3")) == 0
    assert schedules.last_failure(repository, "nightly") is None


def test_doctor_sees_that_the_entry_is_gone(repo, table):
    schedules.schedule(Repository.discover(repo.path), "nightly", 60, "cron")
    table.unlink()
    assert [each[1:3] for each in schedules.examine(repo.ledger())] == [("failed", "cron no longer has it")]

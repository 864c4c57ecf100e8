"""Debian's cron daemon, in a mount namespace in which every crontab is the test's own."""

import os
import pwd
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import pytest

from tests.sandbox import PROJECT, SPEC, program
from tests.schedule.agent import AGENT
from tests.system.waiting import wait_until

DAEMON = """set -e
for folder in /run /etc/cron.d; do mount -t tmpfs -o mode=755 none $folder; done
mount -t tmpfs -o mode=1730,gid=$(stat -c %g /var/spool/cron/crontabs) none /var/spool/cron/crontabs
touch /run/empty; mount --bind /run/empty /etc/crontab
echo ready; exec "$0" -f
"""
# Our own Python may be in a home folder that another user cannot enter, so they get the system's, with our packages.
INSTALL = """set -e
$1 -m venv --without-pip venv; printf '%s\\n' "$2" "$3" >"venv/lib/$1/site-packages/ours.pth"
printf '#!%s\\nfrom gitflow_agent.entry import main\\nmain()\\n' ~/venv/bin/python >venv/bin/git-automaton
chmod +x venv/bin/git-automaton
"""
SET_UP = """set -e
git config --global user.name Ada; git config --global user.email ada@example.com
echo '0 0 1 1 * true # mine' | crontab -
ssh-keygen -q -t ed25519 -N '' -f ~/key
mkdir 'my 100% app'; cd 'my 100% app'; git init -q -b main; mkdir src; touch src/app; git add .; git commit -qm Start
git automaton init --approver-key ~/key --workflow standard --check 'test ! -s ~/key' --yes
git automaton new Greet; printf %s "$1" >"$(echo .automaton/tasks/greet-*)/SPEC.md"; git automaton approve greet --yes
git automaton loop create nightly --template backlog --agent-command "$2" --yes
git automaton loop schedule nightly --interval 1m
"""


@pytest.fixture
def user(long):
    if not long or os.getuid():
        pytest.skip("needs --long, and root to make a user")
    name, home = f"automaton-{os.urandom(4).hex()}", tempfile.mkdtemp(dir="/tmp")
    subprocess.run([program("useradd"), "--home-dir", home, "--shell", "/bin/sh", name], check=True)
    try:
        shutil.chown(home, name)
        yield pwd.getpwnam(name)
    finally:
        subprocess.run([program("userdel"), "--force", name], check=True)
        shutil.rmtree(home)


@pytest.fixture
def as_user(user, sandbox):
    """Runs a script as that user, beside the daemon."""
    command = [program("unshare"), "--mount", "sh", "-c", DAEMON, program("cron")]

    def run(script, *arguments):
        enter = [program("nsenter"), f"--target={daemon.pid}", "--mount", f"-S{user.pw_uid}", f"-G{user.pw_gid}"]
        env = {"HOME": user.pw_dir, "PATH": f"{user.pw_dir}/venv/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        done = subprocess.run([*enter, "sh", "-c", f"cd; {script}", "sh", *arguments], env=env, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout.decode()

    with subprocess.Popen(command, stdout=subprocess.PIPE) as daemon:
        try:
            assert daemon.stdout.readline() == b"ready\n"
            yield run
        finally:
            daemon.terminate()


def test_cron_runs_a_tick(user, as_user):
    as_user(INSTALL, f"python{sysconfig.get_python_version()}", sysconfig.get_path("purelib"), PROJECT)
    as_user(SET_UP, SPEC, AGENT)
    log = Path(user.pw_dir, "my 100% app/.git/automaton/schedules/nightly.log")
    wait_until(lambda: log.exists() and "on to referee" in log.read_text(), seconds=150)
    assert as_user("cd my*app; git grep -h . $(git rev-parse --branches=task)") == f"{user.pw_name}\n"
    assert "cron runs it every 1 min" in as_user("cd my*app; git automaton doctor 2>&1")
    as_user("cd my*app; git automaton loop unschedule nightly")
    assert as_user("crontab -l") == "0 0 1 1 * true # mine\n"

"""Sealed repositories, driven through the real programs. Nothing of the machine's own home or config gets in."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.keys import create_key, load_signer
from gitflow_agent.ledger.store import Ledger
from tests.replay import Replayer, replayed
from tests.warm_start import LANGUAGE, SECONDS

PROJECT = Path(__file__).parent.parent
TOOLS = Path(os.environ.get("AUTOMATON_TEST_TOOLS") or PROJECT / ".tools")
IN_CI = bool(os.environ.get("CI"))
SYSTEM_PATH = os.environ["PATH"]
# Git's own has a dozen more sample hooks, which every replay would read and copy.
GIT_TEMPLATE = PROJECT / "tests/git_template"
_CONFIGURED = [f"hook.automaton-{name}.enabled=false" for name in ("pre-commit", "prepare-commit-msg", "commit-msg")]
UNHOOKED = [word for setting in ("core.hooksPath=/dev/null", *_CONFIGURED) for word in ("-c", setting)]
UNHOOKED_GIT = " ".join(["git", *UNHOOKED])
# The cheapest spec that evidence can show, for tests that are about something else: any check that passes will do.
CRITERIA = "## Acceptance criteria\n\n1. It runs. (unchanged)\n"
SPEC = f"# Spec\n\nThe app greets people by name.\n\n{CRITERIA}"


def program(name):
    """A path under .tools, or a name on PATH. Without it the test is skipped, except in CI, where it fails."""
    found = TOOLS / name if "/" in name else shutil.which(name, path=f"{SYSTEM_PATH}:/usr/sbin")
    if not found or not Path(found).exists():
        (pytest.fail if IN_CI else pytest.skip)(f"{name} is missing: run `make tools`")
    return Path(found)


class Sandbox:
    """A home folder and an environment of its own. The test process is given the same environment."""

    object_format = "sha1"

    def __init__(self, folder, monkeypatch, replay=False, warm_start=None):
        self.folder = folder
        self.warm_start = warm_start
        self.replayer = Replayer(folder, monkeypatch, replay)
        self.home = folder / "home"
        self.home.mkdir()
        (folder / "tmp").mkdir()
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n"
            "[gc]\nautoDetach = false\n[maintenance]\nautoDetach = false\n"
            # Else each commit, fetch and push starts a git that finds nothing to tidy.
            "auto = false\n[receive]\nautogc = false\n"
        )
        self._monkeypatch = monkeypatch
        for name in list(os.environ):
            if not name.startswith("PYTEST_"):
                monkeypatch.delenv(name)
        self.setenv(
            HOME=self.home,
            TMPDIR=folder / "tmp",
            PATH=f"{sysconfig.get_path('scripts')}:{Path(shutil.which('git', path=SYSTEM_PATH)).parent}:/usr/bin:/bin",
            LANG=LANGUAGE,
            GIT_CONFIG_NOSYSTEM=1,
            GIT_CEILING_DIRECTORIES=folder,
            GIT_DEFAULT_HASH=self.object_format,
            GIT_EDITOR="false",
            GIT_TEMPLATE_DIR=GIT_TEMPLATE,
            GIT_TEST_FSYNC=0,  # Tests kill processes, never the machine, so nothing need reach the disk.
        )
        monkeypatch.chdir(folder)

    def __repr__(self):
        return f"Sandbox({self.folder})"

    def setenv(self, **values):
        for name, value in values.items():
            self._monkeypatch.setenv(name, str(value))

    def use_newest_git(self):
        self.setenv(PATH=f"{program('git/bin/git').parent}:{os.environ['PATH']}")

    def key(self, name, passphrase=None):
        path = self.folder / "keys" / name
        if not path.exists():
            self._create_key(path, passphrase)
        return path

    @replayed
    def _create_key(self, path, passphrase):
        create_key(path, passphrase)

    def signer(self, name):
        return load_signer(self.key(name), lambda path: None)

    def repo(self, name="repo", *options):
        """With one commit, and no ledger."""
        repo = Repo(self, self.folder / name)
        self._start(repo, *options)
        return repo

    @replayed
    def _start(self, repo, *options):
        repo.path.mkdir()
        repo.git("init", "-q", *options)
        repo.commit({"README.md": "# App\n", "src/app.py": "".join(f"line {n}\n" for n in range(1, 21))}, "Start")

    def bare(self, name="remote.git", *options):
        subprocess.run(["git", "init", "-q", "--bare", *options, name], cwd=self.folder, check=True)
        return Repo(self, self.folder / name)

    def clone(self, source, name, *options, join=True):
        self._clone(source, name, *options, join=join)
        return Repo(self, self.folder / name)

    @replayed
    def _clone(self, source, name, *options, join):
        subprocess.run(["git", "clone", "-q", *options, str(source), name], cwd=self.folder, check=True)
        if join:
            Repo(self, self.folder / name).auto("join", "--yes", "--approver-key", self.key("ada"))


class Repo:
    def __init__(self, sandbox, path):
        self.sandbox = sandbox
        self.path = path

    def __str__(self):
        return str(self.path)

    def __repr__(self):
        return f"Repo({self.path})"

    def run(self, *command, code=0, env=None, input="", cwd=None):
        """Asserts the exit code; None takes any. `.text` has both streams."""
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.path / (cwd or ""),
            env={**os.environ, **(env or {})},
            input=input,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=SECONDS,
        )
        return _checked(done, code)

    def git(self, *arguments, **options):
        return self.run("git", *arguments, **options).stdout.strip()

    def auto(self, *arguments, code=0, env=None, input="", cwd=None):
        if warm_start := self.sandbox.warm_start:
            variables = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
            if done := warm_start.run(list(map(str, arguments)), self.path / (cwd or ""), variables, input):
                return _checked(done, code)
        return self.run("git", "automaton", *arguments, code=code, env=env, input=input, cwd=cwd)

    def json(self, *arguments, **options):
        return json.loads(self.auto(*arguments, "--json", **options).stdout)

    def refused(self, *arguments, code=1, **options):
        """The refusal, once it is known to name a next step and to have left the ledger alone."""
        before = self.tip()
        refusal = self.json(*arguments, code=code, **options)
        assert refusal["message"] and refusal["hint"], refusal
        assert self.tip() == before
        return refusal

    def tip(self):
        return self.git("rev-parse", "--verify", "--quiet", "refs/automaton/ledger", code=None)

    def ledger(self):
        """For calling the library in the test's own process."""
        self.sandbox.replayer.enabled = False
        return Ledger.open(Repository.discover(self.path))

    def write(self, files):
        """Path to text or bytes; None deletes."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    @replayed
    def commit(self, files, message="Change", code=0, hooks=True):
        self.write(files)
        self.git("add", "--all", "--", *files)
        return self.run("git", *(() if hooks else UNHOOKED), "commit", "-qm", message, code=code)

    def head(self, name="HEAD"):
        return self.git("rev-parse", name)

    def init(self, *options, workflow="standard", check="true"):
        """`check` is for a test that gives none of its own. With None, it is detected."""
        checks = ("--check", check) if check and "--check" not in options else ()
        self._init("--workflow", workflow, "--yes", *checks, *options)
        return self

    @replayed
    def _init(self, *options):
        self.auto("init", "--approver-key", self.sandbox.key("ada"), *options)

    @replayed
    def publish(self, remote):
        """Chooses `remote` as `origin`, and gives it the ledger and the trunk."""
        self.git("remote", "add", "origin", remote)
        self.auto("sync")
        self.git("push", "-qu", "origin", "main")

    @replayed
    def guard(self, remote):
        """Installs the gate on the server."""
        remote.auto("server", "install", "--root", self.json("verify")["root"])

    @replayed
    def set_policy(self, old, new):
        text = self.auto("policy", "show").stdout
        assert old in text
        (self.sandbox.folder / "policy.toml").write_text(text.replace(old, new, 1))
        self.auto("policy", "set", self.sandbox.folder / "policy.toml", "--yes")

    def set_checks(self, *checks):
        """In place of the one that `init` gives by default."""
        self.set_policy('checks = ["true"]', f"checks = {json.dumps(checks)}")

    @replayed
    def new(self, title="Add greeting", *options):
        return self.json("new", title, *options)["id"]

    @replayed
    def write_artifact(self, text, *task):
        self.write({self.json("show", *task)["artifact"]: text})

    @replayed
    def approved(self, title="Add greeting", *options, start=True, spec=SPEC):
        """A task whose spec is approved."""
        task = self.json("new", title, *options, *(["--start"] if start else []))
        self.write({task["artifact"]: spec})
        self.auto("approve", task["id"], "--yes")
        return task["id"]

    @replayed
    def finish(self, files, code=0):
        """Takes the current `standard` task from `implement` through a passing verdict."""
        if files:
            self.commit(files)
        self.write({self.json("advance")["artifact"]: self.verdict()})
        return self.json("advance", code=code)

    def verdict(self):
        """A pass that names its commit, since the same words are refused for another change."""
        return f"I have read {self.head()}.\n\nVerdict: pass\n"

    @replayed
    def completed(self, files, title="Add greeting", *options):
        task = self.approved(title, *options)
        self.finish(files)
        return task


def _checked(done, code):
    done.text = done.stdout + done.stderr
    assert "Traceback (most recent call last)" not in done.stderr, done.text
    assert code is None or done.returncode == code, f"{done.args} exited with {done.returncode}:\n{done.text}"
    return done

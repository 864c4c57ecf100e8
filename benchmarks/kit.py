"""What every area needs: a sealed environment, projects of each size, peers, and interleaved timing."""

import copy
import itertools
import marshal
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from benchmarks import ledgers
from gitflow_agent.ledger.keys import create_key

# With the check `true`, this takes a change to its end on one signature, and all the time that passes is ours.
SPEC = "Do the timed work.\n\n## Acceptance criteria\n\n1. It runs. (unchanged)\n"


class Command(NamedTuple):
    words: list
    cwd: Path | None = None
    input: bytes = b""
    before: Callable | None = None
    """Called, untimed, before each run. If it returns a list, those are the words of that run."""
    env: dict | None = None
    code: int = 0


class Timing(NamedTuple):
    ms: float
    megabytes: float


class Bench:
    def __init__(self, folder, options):
        self.folder = folder
        self.options = options
        self.cache = cache = options.cache
        self.sizes = [int(size) for size in options.sizes.split(",")]
        self.runs = options.runs
        self.goals = []
        self.samples = defaultdict(list)
        self.release = None
        self.turns = None
        """Set while it takes turns with another release. Slow peers are then left out."""
        self._numbers = itertools.count()
        self.installer_env = dict(os.environ)
        """The user's own environment, for fetching peers."""
        cache.mkdir(parents=True, exist_ok=True)
        home = folder / "home"
        home.mkdir()
        (home / ".gitconfig").write_text(
            "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n[gc]\nautoDetach = false\n"
        )
        programs = [
            sysconfig.get_path("scripts"),
            *(Path(shutil.which(name) or "/").parent for name in ("git", "node")),
        ]
        os.environ.clear()
        self.path = ":".join(map(str, [*programs, "/usr/bin", "/bin"]))
        os.environ.update(HOME=str(home), PATH=self.path, LANG="C.UTF-8", GIT_CONFIG_NOSYSTEM="1")
        self.key = cache / "key"
        with FileLock(cache / "key.lock"):
            if not self.key.exists():
                create_key(self.key, None)
        self.python = Command([sys.executable, "-c", "pass"])

    def with_release(self, commit, folder):
        """A bench that finds `git automaton` in that folder."""
        other = copy.copy(self)
        other.release = commit
        other.path = f"{folder}:{self.path}"
        other.samples = defaultdict(list)
        return other

    def scratch(self, name):
        return self.folder / f"{name}-{next(self._numbers)}"

    def cached(self, name, build):
        """A folder that `build(folder)` fills once, and later runs find again."""
        folder = self.cache / name
        with FileLock(self.cache / f"{name}.lock"):
            if not (self.cache / f"{name}.done").exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                build(folder)
                (self.cache / f"{name}.done").touch()
        return folder

    def project(self, tasks, files=20):
        """A fresh copy of a repository on `main`, with the hooks installed and about ten events for each task."""
        source = self.cached(f"tasks-{tasks}", lambda folder: ledgers.build_project(folder, tasks, self.key))
        if self.release:
            source = self.cached(f"tasks-{tasks}-{self.release}", partial(self._copy_for_release, source))
        project = shutil.copytree(source, self.scratch("project"), symlinks=True)
        ledgers.add_files(project, files)
        self.auto(project, "init")
        return project

    def checked_project(self, tasks, files=20):
        """Its policy has a check that costs nothing. With none, every change would wait for a person."""
        project, policy = self.project(tasks, files), self.scratch("policy")
        policy.write_text(self.auto(project, "policy", "show").replace("checks = []", 'checks = ["true"]', 1))
        self.auto(project, "policy", "set", policy, "--yes")
        return project

    def reindex(self, project):
        """After this version's library has opened the project: an earlier release first makes its own index."""
        if self.release:
            self.auto(project, "list")

    def _copy_for_release(self, source, folder):
        """Both sides start from a rebuilt index: its first write packs the view anew, which makes fetches quicker."""
        shutil.copytree(
            source, folder, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns("index.sqlite*")
        )
        self.reindex(folder)

    def implementing(self, project, title="Timed work"):
        """Starts a `standard` task and approves its spec, so that code may change. Returns its id."""
        task = self.auto(project, "new", title, "--workflow", "standard", "--start").split(":")[0]
        (project / ".automaton/tasks" / task / "SPEC.md").write_text(SPEC)
        self.auto(project, "approve", "--yes")
        return task

    def npm(self, package):
        """The `node_modules` of a peer, given as NAME@VERSION."""
        install = ["npm", "install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts", package, "--prefix"]
        name = "npm-" + package.replace("/", "-")
        folder = self.cached(
            name, lambda folder: subprocess.run([*install, folder], env=self.installer_env, check=True)
        )
        return folder / "node_modules"

    def pip(self, *requirements):
        """The `bin` of a peer's own virtual environment."""

        def build(folder):
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            install = [folder / "bin/pip", "install", "--quiet", *requirements]
            subprocess.run(install, env=self.installer_env, check=True)

        return self.cached(f"pip-{'-'.join(requirements)}", build) / "bin"

    def sh(self, cwd, *words, code=0, input=None, env=None):
        env = {**os.environ, **(env or {})}
        done = subprocess.run(list(map(str, words)), cwd=cwd, input=input, env=env, capture_output=True, text=True)
        if done.returncode != code:
            raise RuntimeError(f"{words} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout.strip()

    def auto(self, cwd, *words, code=0):
        return self.sh(cwd, "git", "automaton", *words, code=code)

    def compare(self, title, commands, runs=None, warm_up=True):
        """Runs the commands in turn, round after round, and prints each one's median and peak memory."""
        commands = {"python -c pass": self.python, **commands}
        samples = {label: [] for label in commands}
        for _ in range((runs or self.runs) + warm_up):
            for label, command in commands.items():
                samples[label].append(self.time(command, f"{title}: {label}"))
        timings = {
            label: Timing(statistics.median(t.ms for t in found[warm_up:]), max(t.megabytes for t in found))
            for label, found in samples.items()
        }
        print(f"\n| {title} | ms | × python | peak MB |\n|---|--:|--:|--:|")
        for label, timing in timings.items():
            ratio = timing.ms / timings["python -c pass"].ms
            print(f"| {label} | {timing.ms:,.1f} | {ratio:.1f} | {timing.megabytes:.0f} |")
        sys.stdout.flush()
        return timings

    def time(self, command, label):
        """Wall time of the whole process, and the peak memory of it or its largest child."""
        words = command.before() if command.before else None
        words = list(map(str, words if isinstance(words, list) else command.words))
        request = (words, str(command.cwd or self.folder), {**os.environ, **(command.env or {})}, command.input)
        code, milliseconds, kilobytes, output = self._timer(request)
        if code != command.code:
            raise RuntimeError(f"{words} exited with {code}:\n{output}")
        self.note(label, milliseconds)
        return Timing(milliseconds, kilobytes / (1024**2 if sys.platform == "darwin" else 1024))

    def note(self, label, *milliseconds):
        """For the comparison with another release."""
        self.samples[label] += milliseconds
        if self.turns:
            self.turns.give_way(self)

    def goal(self, name, measured, at_most=None, at_least=None):
        met = measured <= at_most if at_least is None else measured >= at_least
        limit = f"at most {at_most:,}" if at_least is None else f"at least {at_least:,}"
        self.goals.append(f"| {name} | {measured:,.2f} | {limit} | {'yes' if met else '**no**'} |")

    def _timer(self, request):
        # A child's peak memory starts at its parent's, so the children come from a small process and not from this one.
        if not hasattr(self, "_helper"):
            script = Path(__file__).with_name("timer.py")
            self._helper = subprocess.Popen(
                [sys.executable, "-IS", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
        marshal.dump((*request, str(self.folder)), self._helper.stdin)
        self._helper.stdin.flush()
        return marshal.load(self._helper.stdout)

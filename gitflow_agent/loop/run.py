"""One run: what it was asked to do, and what its jobs share."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, RLock
from typing import Literal

from gitflow_agent.agents.protocol import Role
from gitflow_agent.checkouts.checks import CheckRunner
from gitflow_agent.checkouts.confinement import confined_runner, secret_files
from gitflow_agent.checkouts.python_environments import with_python_of
from gitflow_agent.checkouts.site import Site
from gitflow_agent.git.repository import Repository
from gitflow_agent.loop.caps import Caps
from gitflow_agent.loop.control import Brake
from gitflow_agent.loop.roles import RoleAgent
from gitflow_agent.loop.run_log import RunLog
from gitflow_agent.loop.workspaces import Workspace
from gitflow_agent.rules.errors import Overtaken
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.loop_rules import Used, nothing_used
from gitflow_agent.rules.policy import Limits
from gitflow_agent.settings import Choices, Settings
from gitflow_agent.system.processes import Finished, child_environment

Ending = Literal["interrupted", "time_limit", "halted", "failed"]


@dataclass
class RunMeter:
    """What the run has used, and is using. The brakes read it, and whoever decides by them takes the lock."""

    lock: RLock = field(default_factory=RLock)
    used: Used = field(default_factory=nothing_used)
    used_before: Used = field(default_factory=nothing_used)
    """By earlier runs on the same task."""
    ticking: int = 0
    """Ticks that have begun and are not counted yet."""
    reserved: dict[str, float] = field(default_factory=dict)
    """The money for each call that has not ended."""
    has_assumed_costs: bool = False


@dataclass
class KnownFacts:
    """What is slow to find out. The first job that needs it does so under the lock, while the others wait."""

    lock: RLock = field(default_factory=RLock)
    secret_files: list[Path] | None = None
    hooked_agents: set[str] | None = None
    """The names of those in which our hook should run. None until every agent has been seen to start."""
    can_commit: bool = False
    runnable_checks: list[list[str]] = field(default_factory=list)
    hooked_workspaces: set[str] = field(default_factory=set)
    """The names of those in which git runs our hooks."""
    context_budget: int | None = None
    """The tokens that a subtask may take of the implementing model."""


@dataclass
class Exploration:
    """Of a run in which the orchestrator proposes the tasks."""

    prompt: str = ""
    failures: int = 0
    """In a row."""
    conclusion: str = ""
    """Why nothing more is worth doing, once it has said so."""


@dataclass(eq=False)
class Run:
    repository: Repository
    """The user's checkout. Jobs use only its paths and git commands, since its objects belong to one thread."""
    settings: Settings
    roles: dict[Role, RoleAgent]
    limits: Limits
    """As they stood at the start."""
    caps: Caps = field(default_factory=Caps)
    loop: str | None = None
    root: TaskId | None = None
    """Work only on this task and its subtasks."""
    jobs: int = 1
    land: bool = False
    once: bool = False
    exploration: Exploration = field(default_factory=Exploration)
    choices: Choices = field(default_factory=dict)
    """What flags, now or earlier, have put in place of the user's settings."""

    def __post_init__(self) -> None:
        self.log = RunLog(self.repository, self.loop)
        self.meter = RunMeter()
        self.known = KnownFacts()
        self.stop = Event()
        self.ending: Ending | None = None
        self.brake: Brake | None = None
        self.worked: dict[TaskId, None] = {}
        """In the order in which it took them."""
        self.left_by_crashes: list[TaskId] = []
        """What the runs that it takes over from had worked on. It sees to their conflicts as to those of its own."""
        self.skipped: dict[TaskId, str] = {}
        """Tasks that this run cannot take, and why."""
        self.passed_on: dict[TaskId, set[str]] = {}
        """The comments that each task's agents have been given."""
        self.notes_lock = RLock()
        """Git drops a note that races another."""
        self.sync_lock = RLock()

    @property
    def billed(self) -> bool:
        return self.settings.agent.billing == "api"

    @property
    def sandboxed(self) -> bool:
        return self.settings.sandbox.enabled

    @property
    def env(self) -> dict[str, str]:
        """Without this variable, a reviewer that runs Python tests would leave files behind."""
        return child_environment() | {"PYTHONDONTWRITEBYTECODE": "1"}

    @property
    def has_had_its_tick(self) -> bool:
        """Of a run that is to make only one."""
        return self.once and self.meter.used["iterations"] > 0

    @property
    def was_cut_short(self) -> bool:
        return self.ending in ("interrupted", "time_limit")

    def env_for(self, role: Role, workspace: Workspace) -> dict[str, str]:
        """An agent's. The built-in one runs its commands as checks are run, and so needs nothing more."""
        agent = self.roles[role].agent.name
        if agent == "builtin":
            return self.env
        return with_python_of(self.env, workspace.path, workspace.records / "bin", only_if_same=agent == "command")

    def runner(self, repository: Repository, stop: Event | None, sandboxed: bool = True) -> CheckRunner:
        with self.known.lock:
            if self.known.secret_files is None:
                self.known.secret_files = secret_files(repository)
        return confined_runner(
            repository,
            self.settings,
            sandboxed=sandboxed and self.sandboxed,
            stop=stop,
            env=self.env,
            secrets=self.known.secret_files,
            started_in=self.repository.root,
        )

    def site(self, stop: Event, task: str = "") -> Site:
        """For a checkout of our own: the run's sandbox, settings and log."""

        def runner_for(checkout: Repository) -> CheckRunner:
            runner = self.runner(checkout, stop)

            def run(command: str, folder: Path, seconds: float) -> Finished:
                finished = runner(command, folder, seconds)
                # What the run's end cuts short is no result.
                if stop.is_set():
                    raise Overtaken("stopped", "it was stopped")
                return finished

            return run

        return Site(
            runner_for=runner_for,
            announce=lambda message: self.log.say("check", message, task),
            settings=self.settings,
            started_in=self.repository.root,
        )

    def end(self, ending: Ending, brake: Brake | None = None) -> None:
        """Ends every agent now. The first cause stands."""
        if self.ending is None:
            self.ending = ending
            self.brake = brake
        self.stop.set()

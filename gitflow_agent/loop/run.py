"""One run: what it was asked to do, and what its jobs share."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event, RLock
from typing import Any, Literal, NamedTuple

from gitflow_agent.agents.confinement import confined_runner, secret_files
from gitflow_agent.agents.protocol import Role
from gitflow_agent.checkouts.checks import CheckRunner
from gitflow_agent.git.repository import Repository
from gitflow_agent.loop.control import Halt
from gitflow_agent.loop.crew import Member
from gitflow_agent.loop.messages import Said, log
from gitflow_agent.rules.ids import TaskId
from gitflow_agent.rules.loop_rules import Used, nothing_used
from gitflow_agent.rules.policy import Limits
from gitflow_agent.rules.text import one_line
from gitflow_agent.settings import Settings
from gitflow_agent.system.processes import child_environment, run_bounded

_NOTIFY_SECONDS = 30
Ending = Literal["interrupted", "time_limit", "halted", "failed"]


class Caps(NamedTuple):
    """What flags ask of one run. None leaves it to the policy or the mandate."""

    iterations: int | None = None
    cost_usd: float | None = None
    tokens: int | None = None
    agent_seconds: float | None = None
    seconds: float | None = None


class Brake(NamedTuple):
    halt: Halt
    reach: Literal["task", "loop", "run"]
    """It parks the task, halts the loop until it is resumed, or only ends this run."""


@dataclass(eq=False)
class Run:
    repository: Repository
    """The user's checkout. Jobs use only its paths and git commands, since its objects belong to one thread."""
    settings: Settings
    crew: dict[Role, Member]
    limits: Limits
    """As they stood at the start."""
    caps: Caps = field(default_factory=Caps)
    loop: str | None = None
    root: TaskId | None = None
    """Work only on this task and its subtasks."""
    jobs: int = 1
    land: bool = False
    once: bool = False
    report: Callable[[Said], None] = lambda said: None
    offer: Callable[[str], bool] = lambda question: True

    stop: Event = field(default_factory=Event)
    ending: Ending | None = None
    brake: Brake | None = None
    lock: RLock = field(default_factory=RLock)
    used: Used = field(default_factory=nothing_used)
    used_before: Used = field(default_factory=nothing_used)
    """By earlier runs on `root`."""
    ticking: int = 0
    has_assumed_costs: bool = False
    held: dict[str, float] = field(default_factory=dict)
    """Money set aside for each call that has not ended."""
    worked: dict[TaskId, None] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    """Tasks that this run cannot take, and why."""
    notices: list[str] = field(default_factory=list)
    known: dict[str, Any] = field(default_factory=dict)
    noting: RLock = field(default_factory=RLock)
    """Git drops a note that races another."""
    syncing: RLock = field(default_factory=RLock)
    _first_times: RLock = field(default_factory=RLock)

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

    def runner(self, repository: Repository, stop: Event | None, sandboxed: bool = True) -> CheckRunner:
        secrets = self.first_time("secret files", lambda: secret_files(repository))
        return confined_runner(
            repository,
            self.settings,
            sandboxed=sandboxed and self.sandboxed,
            stop=stop,
            env=self.env,
            secrets=secrets,
            started_in=self.repository.root,
        )

    def first_time(self, name: str, work_out: Callable[[], Any]) -> Any:
        """Worked out by one job, while the others wait."""
        with self._first_times:
            if name not in self.known:
                self.known[name] = work_out()
            return self.known[name]

    def end(self, ending: Ending, brake: Brake | None = None) -> None:
        """Ends every agent now. The first cause stands."""
        if self.ending is None:
            self.ending, self.brake = ending, brake
        self.stop.set()

    def say(self, kind: str, text: str, task: str = "", **payload: Any) -> None:
        self.relay(Said(time.time(), self.loop or "", task, kind, "loop", "person", text, payload))

    def relay(self, said: Said) -> None:
        log(self.repository, said)
        self.report(said)

    def notice(self, text: str, task: str = "") -> None:
        """Something that belongs in the closing summary too."""
        if text not in self.notices:
            self.notices.append(text)
            self.say("notice", text, task)

    def call_person(self, reason: str, text: str, task: str = "") -> None:
        if command := self.settings.notify:
            values = {"TASK": task, "LOOP": self.loop or "", "REASON": reason, "MESSAGE": one_line(text)[:2000]}
            env = {**os.environ, **{f"AUTOMATON_{name}": value for name, value in values.items()}}
            done = run_bounded(command, self.repository.root, env, _NOTIFY_SECONDS)
            if done.code != 0:
                self.notice(f"the `notify` command failed: {done.tail.strip()[-300:] or f'exit code {done.code}'}")


def new_id() -> str:
    """For a tick or a call. They sort by time."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(4).hex()}"

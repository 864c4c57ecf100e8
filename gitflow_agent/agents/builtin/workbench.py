"""All that one call of the built-in agent works with."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from gitflow_agent.agents.builtin.client import Client
from gitflow_agent.agents.builtin.context import Context, Shows, gather
from gitflow_agent.agents.builtin.dependencies import AddedDependencies
from gitflow_agent.agents.builtin.errors import Mistake
from gitflow_agent.agents.builtin.guarded_tree import GuardedTree, Rule
from gitflow_agent.agents.builtin.journal import Journal
from gitflow_agent.agents.builtin.meter import Meter
from gitflow_agent.agents.builtin.model import Model, standard_model
from gitflow_agent.agents.builtin.routing import TYPICAL_INPUT_TOKENS, TYPICAL_OUTPUT_TOKENS, Difficulty, assess, route
from gitflow_agent.agents.memory import Memory
from gitflow_agent.agents.models.endpoints import Endpoint
from gitflow_agent.agents.models.estimates import count_tokens, estimate_subtask
from gitflow_agent.agents.models.sizing import size_model
from gitflow_agent.agents.protocol import Call
from gitflow_agent.changes.measure import work_base
from gitflow_agent.checkouts.checks import CheckRunner
from gitflow_agent.checkouts.confinement import confined_runner, secret_files
from gitflow_agent.git.diffs import FileChange, changed_files
from gitflow_agent.git.unattended import Hookless
from gitflow_agent.guard.renewal import renew_permit
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.comments import without_comments
from gitflow_agent.rules.ids import CommitId, TaskId
from gitflow_agent.rules.proposed_commands import commands_of
from gitflow_agent.rules.text import some
from gitflow_agent.rules.workflows import ENDED
from gitflow_agent.settings import Settings
from gitflow_agent.system.processes import Finished
from gitflow_agent.system.templates import fill, find_template, select, without_empty_lines
from gitflow_agent.tasks.blanks import spec_of
from gitflow_agent.tasks.brief import comments_section
from gitflow_agent.tasks.comments import comments_for

_COMMAND_SECONDS = 300


class GuardedRun(NamedTuple):
    finished: Finished
    undone: dict[str, str]
    """The paths that it should not have changed, each with the reason."""


class Workbench:
    def __init__(self, call: Call, settings: Settings, endpoint: Endpoint, meter: Meter, journal: Journal) -> None:
        self.call = call
        self.settings = settings
        self.meter = meter
        self.journal = journal
        self.repository = Hookless.discover(call.worktree)
        self.ledger = Ledger.open(self.repository)
        self.policy = self.ledger.policy
        state = self.ledger.state
        self.task = state.task(TaskId(call.task)) if call.task else None
        self.phase = state.phase(self.task) if self.task and self.task.phase not in ENDED else None
        self.tree = GuardedTree(self.repository, renew_permit(self.ledger), list(settings.sandbox.hide))
        self.memory = Memory(self.repository)
        self._dependencies = AddedDependencies(self.tree, call.install)
        self._prompts: dict[str, str] = {}
        self._key_variable = endpoint.key_variable
        self.model = Model(*standard_model(self.repository, settings, call.model, call.env, load=False), settings)
        self._models: dict[str, Model] = {}
        names = {"light": settings.models.light, "standard": self.model.name, "strong": settings.models.strong}
        self._names = {tier: name.strip() for tier, name in names.items() if name.strip()}
        self.title = self.task.title if self.task else ""
        scope = self.task.scope if self.task else []
        tokens = estimate_subtask(self.repository, self.spec, scope, self.model.sizing.budget)
        self.assessment = assess(self.title, self.spec, tokens)
        self.client = Client(endpoint, meter, journal)

    @cached_property
    def spec(self) -> str:
        """From the ledger, not from a working copy that an agent could have changed."""
        if self.task is None:
            return ""
        if self.task.reproduction:
            return spec_of(self.ledger, self.task).strip()
        blob = self.task.artifacts.get(self.ledger.state.phases(self.task)[0].artifact)
        text = self.repository.objects.content(blob).decode("utf-8-sig", "replace") if blob else self.task.text
        return without_comments(text.replace("\r\n", "\n")).strip() or self.task.title

    @property
    def unsaid_spec(self) -> str:
        """The spec, unless the loop's prompt has it already."""
        said = " ".join(self.call.prompt.split())
        is_said = all(" ".join(line.split()) in said for line in self.spec.splitlines())
        return "" if is_said else f"<spec>\n{self.spec}\n</spec>"

    @property
    def comments(self) -> str:
        """For a role that is not shown the loop's prompt, which has them."""
        if self.task is None:
            return ""
        return comments_section(self.ledger, self.task, comments_for(self.ledger, self.task, is_loop=True))

    def choose_model(self, difficulty: Difficulty, failures: int) -> None:
        def price(name: str) -> float | None:
            return self.meter.price(name, TYPICAL_INPUT_TOKENS, TYPICAL_OUTPUT_TOKENS)

        tier, reason = route(self._names, difficulty, failures, self.memory.records(), self.meter.money_left, price)
        name = self._names[tier]
        is_first = not self._models
        if name not in self._models:
            sizing = size_model(self.repository, self.settings, "builtin", name, self.call.env)
            self._models[name] = Model(name, sizing, self.settings)
            if sizing.is_local:
                self.meter.free.add(name)
        if is_first or name != self.model.name:
            self.journal.send("route", "orchestrator", "loop", f"{name} ({tier}): {reason}", model=name, tier=tier)
        self.model = self._models[name]

    def prompt(self, name: str, **values: str) -> str:
        """Read once, so that nothing which happens in the work tree changes a prompt half-way."""
        if name not in self._prompts:
            self._prompts[name] = find_template(f"prompts/builtin/{name}.md", self.repository.project) or ""
        template = without_empty_lines(self._prompts[name], values)
        return fill(select(template, values), {name: value.strip("\n") for name, value in values.items()}).strip()

    def context(self, assignment: str, named: list[str], shows: Shows = "code", seen: Sequence[str] = ()) -> Context:
        spare = (self.model.room - count_tokens(assignment)) // 3
        budget = max(0, min(self.settings.models.gathered_tokens, self.model.sizing.budget, spare))
        subject = f"{self.title}\n{self.spec}" if self.task else assignment
        context = gather(self.tree, subject, named, budget, shows, self.policy.tests, seen)
        text = f"{context.tokens:,} of {budget:,} tokens: {some(sorted(context.whole)) or 'no whole file'}"
        self.journal.send(
            "context", "orchestrator", "loop", text, files=sorted(context.whole), tokens=context.tokens, budget=budget
        )
        return context

    @cached_property
    def base(self) -> CommitId:
        """The commit at which the task's branch began."""
        return work_base(self.ledger, self.task) if self.task else self.repository.commit("HEAD")

    def changes(self) -> list[FileChange]:
        """Of the work tree since `base`, committed or not."""
        return changed_files(self.repository, self.repository.tree(self.base), self.tree.snapshot())

    def run_command(self, command: str, rule: Rule) -> GuardedRun:
        """A model's command. The guard cannot stop its writes, so those that it would deny are undone."""
        if "\0" in command:
            raise Mistake("a command cannot hold a NUL")
        return self._run(command, _COMMAND_SECONDS, lambda path: rule(path) or self.tree.denial(f"./{path}"), False)

    def run_check(self, command: str, seconds: float) -> GuardedRun:
        """One of the policy's, as the loop will run it. Nothing that it leaves behind becomes part of the change."""
        return self._run(command, seconds, lambda path: "a check left it", is_check=True)

    def _run(self, command: str, seconds: float, rule: Rule, is_check: bool) -> GuardedRun:
        may_add = self.call.role == "implement" and self.phase is not None and self.phase.edit == "scope"
        before = self._dependencies.install() if may_add else self.tree.snapshot()
        failure = self._dependencies.failure
        if failure and is_check:
            return GuardedRun(Finished(1, failure), {})
        # It is made anew each time, since an install may have made the environment that it runs in.
        runner = self._runner(self.settings if is_check else self._for_commands, is_check)
        finished = runner(command, self.tree.root, min(seconds, self.meter.seconds_left))
        if failure:
            finished = finished._replace(tail=f"{finished.tail}\n{failure}")
        undone = self.tree.undo_since(before, rule)
        self.meter.check_time()
        return GuardedRun(finished._replace(tail=self.journal.without_key(finished.tail)), undone)

    @cached_property
    def _for_commands(self) -> Settings:
        hidden = (*self.settings.sandbox.hide, *map(str, secret_files(self.repository)))
        sandbox = self.settings.sandbox._replace(hide=hidden, keep_variables=())
        return self.settings._replace(sandbox=sandbox, worktree=self.settings.worktree._replace(setup=()))

    def _runner(self, settings: Settings, is_check: bool) -> CheckRunner:
        env = {
            name: value for name, value in self.call.env.items() if name not in (self._key_variable, "OPENAI_BASE_URL")
        }
        # Python trusts cached bytecode if an edit keeps a file's size and falls in the same second.
        env |= {"PYTHONDONTWRITEBYTECODE": "1", "AUTOMATON_ROLE": self.call.role}
        is_signed = is_check and not commands_of(self.ledger.state, self.task).are_unsigned
        return confined_runner(
            self.repository,
            settings,
            sandboxed=self.call.sandboxed,
            network=is_signed,
            is_persons_command=is_signed,
            stop=self.call.stop,
            env=env,
        )

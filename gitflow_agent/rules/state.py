"""The state that events build: records under keys, read on demand so that no command pays for the other tasks."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import lru_cache
from typing import Any, NotRequired, TypedDict

from gitflow_agent.rules.errors import Overtaken, Refusal
from gitflow_agent.rules.ids import CommitId, TaskId, TreeId
from gitflow_agent.rules.policy import Policy, parse_policy
from gitflow_agent.rules.workflows import CANCELLED, COMPLETE, ENDED, LANDED, Phase, work_phase

ARTIFACT_FOLDER = ".automaton/tasks"
USUAL_PRIORITY = 2
WIDER_SCOPE = "the scope "
"""An approval of a wider scope has this and the new globs in place of a phase, whose name holds no space."""


class Change(TypedDict):
    """A pair of trees. `commit` had the base tree, and only bounds searches of history."""

    base: TreeId
    result: TreeId
    commit: CommitId


def have_same_trees(one: Change | None, other: Change | None) -> bool:
    """False if either is missing."""
    if one is None or other is None:
        return False
    return (one["base"], one["result"]) == (other["base"], other["result"])


class Clues(TypedDict, total=False):
    """Help in finding a change again without its files. A wrong one can hide a change, but never pass for it."""

    head: CommitId
    """The commit that was judged."""
    tally: int
    """Of the lines that it adds and removes; see `git/lines.py`."""
    tasks: list[TaskId]
    """For a change that people approved: the tasks whose work it carries."""


class WitnessedReview(TypedDict):
    """An approval on the forge."""

    pull: str
    """The address of the pull request."""
    id: str
    key: str
    """See `witnessed_key`."""
    person: str


class WitnessedExemption(TypedDict):
    """A bot's exemption, as the policy had it when a witness saw that the bot wrote every commit."""

    name: str
    actor: str
    paths: list[str]
    pull: str
    witness: str


class Ownership(TypedDict):
    """Files of a change, and who must approve them by `CODEOWNERS`."""

    paths: list[str]
    owners: list[str]
    """As the file names them."""
    count: int


class LandingTerms(TypedDict):
    """What `second_person` and `code_owners` went by when a landing was recorded. See `rules/backing.py`."""

    policy: str
    """Key of a copy of the policy."""
    makers: list[str]
    signers: dict[str, str]
    """For an approved change: who had approved the same change on its task, each with their key."""


class ApprovedChange(TypedDict):
    """A change that people approved outside any task."""

    change: Change
    title: str
    people: list[str]
    keys: dict[str, str]
    """Each person's."""
    clues: Clues
    event: CommitId
    """The latest approval."""
    landing: CommitId | None
    ended: int
    distrusted: NotRequired[list[str]]
    """Once it has landed: the keys that the policy no longer listed by then."""
    terms: NotRequired[LandingTerms | None]
    onto: NotRequired[str]
    """The guarded branch that it is for, unless that is the trunk."""
    reviews: NotRequired[list[WitnessedReview]]
    exemption: NotRequired[WitnessedExemption]
    finishes: NotRequired[TaskId]
    """The task that its pull request names, which ends when it lands."""


class Approval(TypedDict):
    phase: str
    person: str
    key: str
    event: str
    time: int
    title: str
    blob: str | None
    change: Change | None
    review: NotRequired[WitnessedReview]


class Passage(TypedDict):
    """Lines of a signed test, by digests, since the ledger holds no code. See `changes/passages.py`."""

    path: str
    lines: int
    first: str
    whole: str
    is_old: bool
    """The reproduction leaves its file as it was."""


class Reproduction(TypedDict):
    """Tests that fail on the code as it is, and stand as a fix's spec."""

    tests: list[str]
    replaces: list[str]
    """Old tests that they rewrite or remove."""
    passages: list[Passage]
    parts: list[str]
    """Digests of each test with all that acts on it. See `evidence/signed_parts.py`."""
    files: dict[str, str]
    """The blob of each file that they change."""


class Widening(TypedDict):
    """Paths that a task asks to change beyond its signed scope."""

    scope: list[str]
    reason: str
    approvals: list[Approval]


class Stacking(TypedDict):
    """What a task is built on, beyond the trunk."""

    commit: CommitId
    """The trunk with those tasks in it. The task's own change is measured from here."""
    on: dict[TaskId, TreeId]
    """Finished tasks that had not landed, each with the result of its change as it was then."""


class Claim(TypedDict):
    key: str
    worktree: str
    name: str
    active: int


class Remark(TypedDict):
    id: str
    kind: str
    by: str
    text: str


@dataclass(eq=False, repr=False)
class Task:
    """As the events have made it. Without this text, `dataclass` would spend a millisecond on writing one."""

    id: TaskId
    title: str
    workflow: str
    definition: str
    """Key of the record that holds the workflow as it was when the task was made."""
    phases: list[str]
    created: int
    text: str = ""
    source: str = ""
    """Where an imported task came from."""
    link: str = ""
    """To its issue elsewhere. Always an http or https address; see `rules/links.py`."""
    onto: str = ""
    """The guarded branch that it lands on, unless that is the trunk."""
    phase: str = ""
    step: str = ""
    """The event that began the phase."""
    artifact_name: str = ""
    scope: list[str] = field(default_factory=list)
    priority: int = USUAL_PRIORITY
    after: list[TaskId] = field(default_factory=list)
    stack: Stacking | None = None
    parent: TaskId | None = None
    children: list[TaskId] = field(default_factory=list)
    planned: bool = False
    """Whether it is an entry of its parent's decomposition."""
    planned_scope: list[str] | None = None
    """The scope of that entry, once its own has been widened."""
    mandate: str | None = None
    mandate_scope: list[str] = field(default_factory=list)
    branch: str | None = None
    claim: Claim | None = None
    claim_id: str = ""
    """The last claim or release."""
    adopted: bool = False
    artifacts: dict[str, str] = field(default_factory=dict)
    """File name to blob."""
    reproduction: Reproduction | None = None
    widening: Widening | None = None
    """While it waits for approval."""
    submitted: bool = False
    approvals: list[Approval] = field(default_factory=list)
    last_approved: dict[str, str] = field(default_factory=dict)
    """`FILE PERSON` to the blob that they last approved. Outlives a reopening, for showing them what changed."""
    change: Change | None = None
    clues: Clues = field(default_factory=Clues)
    signed_title: str = ""
    """Set while the title is not the one that a person last signed."""
    work_unrecorded: bool = False
    """It was sent back to planning from where its branch could not be seen."""
    checks: list[str] = field(default_factory=list)
    concerns: list[str] = field(default_factory=list)
    clones: list[str] = field(default_factory=list)
    """Those that have handed in work on it. See `rules/makers.py`."""
    made: str = ""
    """A digest of the change that was last handed in."""
    owned: list[Ownership] = field(default_factory=list)
    """By its worker's word."""
    verdict: str | None = None
    questions: list[Remark] = field(default_factory=list)
    feedback: list[Remark] = field(default_factory=list)
    """The latest rejections and answers."""
    parked: Remark | None = None
    cost_usd: float = 0.0
    tokens: int = 0
    landing: CommitId | None = None
    distrusted: list[str] = field(default_factory=list)
    """Keys of its approvals that the policy no longer listed when it landed."""
    terms: LandingTerms | None = None
    finished_by: str = ""
    """Key of the approved change that has landed in its place."""
    ended: int = 0

    @property
    def waiting(self) -> str | None:
        if self.phase in ENDED:
            return None
        if self.parked:
            return "resume"
        if self.questions:
            return "answer"
        return "approval" if self.submitted or self.widening else None

    @property
    def closed(self) -> bool:
        return self.phase in (LANDED, CANCELLED)

    @property
    def is_finished(self) -> bool:
        """Whether only a person's approval of its change, or its landing, is left."""
        return self.change is not None and (self.phase == COMPLETE or (self.is_in_last_phase and self.submitted))

    @property
    def is_in_last_phase(self) -> bool:
        return self.phase == self.phases[-1]

    @property
    def stacked_on(self) -> list[TaskId]:
        return list(self.stack["on"]) if self.stack else []

    @property
    def folder(self) -> str:
        return f"{ARTIFACT_FOLDER}/{self.id}"

    @property
    def artifact(self) -> str | None:
        return f"{self.folder}/{self.artifact_name}" if self.artifact_name else None

    @property
    def position(self) -> int:
        """How many phases lie behind it."""
        return len(self.phases) if self.phase in ENDED else self.phases.index(self.phase)

    @property
    def intent_signed(self) -> bool:
        """Whether people have signed what it is for, and with that its scope."""
        signed = (given["phase"] for given in self.approvals if given["change"] is None)
        return any(phase != self.phase and not phase.startswith(WIDER_SCOPE) for phase in signed)

    @property
    def change_approvals(self) -> list[Approval]:
        """Those of the change as it is now."""
        return [given for given in self.approvals if have_same_trees(given["change"], self.change)]

    @property
    def change_approvers(self) -> set[str]:
        return {given["person"] for given in self.change_approvals}

    @property
    def approved_title(self) -> str:
        """For commits and notes, which say what people agreed to."""
        return self.signed_title or self.title

    def summary(self) -> dict[str, Any]:
        """The task as `--json` shows it."""
        return {
            "id": self.id,
            "title": self.title,
            "workflow": self.workflow,
            "phase": self.phase,
            "waiting": self.waiting,
            "branch": self.branch,
            "claimed_by": self.claim and self.claim["name"],
            **({"onto": self.onto} if self.onto else {}),
            "parent": self.parent,
            "after": self.after,
            "artifact": self.artifact,
            "priority": self.priority,
            "scope": self.scope,
            "children": self.children,
            "cost_usd": self.cost_usd,
            "link": self.link or None,
        }


Record = Task | Mapping[str, Any]
"""Apart from a task, one is stored as the JSON that it is."""
Load = Callable[[str], str | None]
_BLANK = {
    each.name: each.default if each.default_factory is MISSING else each.default_factory() for each in fields(Task)
}
_encode = json.JSONEncoder(separators=(",", ":")).encode


def encode_record(record: Record) -> str:
    """Fields at their defaults are left out, which halves the size of a task."""
    if isinstance(record, Task):
        return _encode({name: value for name, value in vars(record).items() if _BLANK[name] != value})
    return _encode(record)


def decode_record(key: str, text: str) -> Record:
    values: dict[str, Any] = json.loads(text)
    return Task(**values) if key.startswith("task/") else values


class State:
    """A scratch copy over stored records. What a rule saves gathers in `changed`; the store is never touched."""

    def __init__(self, load: Load) -> None:
        self._load = load
        self._opened: dict[str, Any] = {}
        self.changed: dict[str, Record] = {}

    def record(self, key: str) -> Any:
        """The record under `key`, or None."""
        if key not in self._opened:
            text = self._load(key)
            self._opened[key] = None if text is None else decode_record(key, text)
        return self._opened[key]

    def put(self, key: str, record: Record) -> None:
        self._opened[key] = self.changed[key] = record

    @property
    def policy(self) -> Policy:
        text = self._load("policy")
        if text is None:
            raise Refusal("no_policy", "the ledger has no valid first event", "run `git automaton verify`")
        return _stored_policy(text)

    def keep_policy(self) -> str:
        """The key of a copy that outlasts the next change of the policy."""
        key = f"terms/{self.policy_event}"
        if self.record(key) is None:
            self.put(key, {"values": self.record("policy")["values"]})
        return key

    def kept_policy(self, key: str) -> Policy:
        return _stored_policy(self._load(key) or encode_record(self.record(key)))

    @property
    def since(self) -> CommitId:
        """The trunk's tip when the ledger began. History up to there is not audited."""
        return CommitId(self.record("ledger")["since"])

    @property
    def restored(self) -> list[CommitId]:
        """The trunk's tip at each `restore`. Trailers up to there no longer count."""
        return list(self.record("ledger")["restored"] or [])

    @property
    def policy_event(self) -> CommitId:
        return CommitId(self.record("policy")["event"])

    def approved_change(self, key: str) -> ApprovedChange | None:
        record: ApprovedChange | None = self.record(key)
        return record

    def find_task(self, name: str) -> Task | None:
        """By a name that may come from anywhere, such as a trailer or a folder."""
        task: Task | None = self.record(f"task/{name}") if name.isascii() else None
        return task

    def task(self, task_id: TaskId) -> Task:
        task: Task | None = self.record(f"task/{task_id}")
        if task is None:
            raise Refusal("unknown_task", f"there is no task {task_id}", "run `git automaton list --all`")
        return task

    def save(self, task: Task) -> None:
        self.put(f"task/{task.id}", task)

    def task_on(self, branch: str) -> Task | None:
        bound = self.record(f"branch/{branch}")
        task = bound and self.task(bound["task"])
        return task if task and task.branch == branch else None

    def workflow(self, task: Task) -> list[Phase]:
        """Every phase of the task's workflow, the optional ones that it leaves out too."""
        return [Phase(*values) for values in self.record(task.definition)["phases"]]

    def phases(self, task: Task) -> list[Phase]:
        return [phase for phase in self.workflow(task) if phase.name in task.phases]

    def phase(self, task: Task) -> Phase:
        if task.phase in ENDED:
            follow_up = "land" if not task.closed else "show"
            raise Overtaken("task_ended", f"{task.id} is {task.phase}", f"run `git automaton {follow_up} {task.id}`")
        return self.phases(task)[task.position]

    def is_planning(self, task: Task) -> bool:
        """Whether it has yet to reach the phase that makes its change."""
        return task.position < self.work_position(task)

    def is_handed_in(self, task: Task) -> bool:
        """Whether its change has been judged. One that is sent back keeps what was recorded of the earlier change."""
        work = self.work_position(task)
        return task.position > work or (task.position == work and task.submitted)

    def is_spike(self, task: Task) -> bool:
        return self.workflow(task)[0].throwaway

    def work_position(self, task: Task) -> int:
        return task.phases.index(work_phase(self.workflow(task)).name)

    def lineage(self, task: Task) -> list[Task]:
        """The task, its parent, and so on up."""
        return [task, *self.lineage(self.task(task.parent))] if task.parent else [task]

    def scopes(self, task: Task) -> list[list[str]]:
        """Every scope that a path must lie within."""
        return [scope for each in self.lineage(task) for scope in (each.scope, each.mandate_scope) if scope]

    def target(self, task: Task) -> str | None:
        return self.task(task.parent).branch if task.parent else task.onto or self.policy.trunk

    def final_target(self, task: Task) -> str:
        """The guarded branch that its work is to reach, through its parents if it has any."""
        return self.lineage(task)[-1].onto or self.policy.trunk

    def open_children(self, task: Task) -> list[TaskId]:
        return [child for child in task.children if not self.task(child).closed]

    def blocker(self, task: Task) -> Refusal | None:
        """Why other tasks keep this one's code from being worked on, if they do."""
        for other in map(self.task, task.after):
            if other.phase != LANDED and (other.closed or other.id not in task.stacked_on):
                drop = f"run `git automaton edit {task.id} --not-after {other.id}`"
                hint = drop if other.phase == CANCELLED else f"land {other.id} first, or {drop}"
                return Overtaken("blocked", f"{task.id} waits for {other.id}, which is {phrase(other)}", hint)
        if task.parent is None:
            return None
        parent = self.task(task.parent)
        if parent.position != self.work_position(parent):
            message = f"{task.id} waits for its parent {parent.id}, which is {phrase(parent)}"
            return Overtaken("blocked", message, f"run `git automaton show {parent.id}`")
        return self.blocker(parent)

    def landing_blocker(self, task: Task) -> Refusal | None:
        """A task that is built on others lands after them."""
        for other in sorted(map(self.task, task.stacked_on), key=lambda other: other.closed):
            message = f"{task.id} is built on {other.id}, which is {phrase(other)}"
            if other.phase == CANCELLED and other.id not in task.after:
                return Overtaken("blocked", message, f"run `git automaton run {task.id}`, which takes that out of it")
            if not other.closed:
                return Overtaken("blocked", message, _way_to_land(other))
        return self.blocker(task)


def _way_to_land(task: Task) -> str:
    if task.phase == COMPLETE:
        return "run `git automaton land --all`"
    if task.is_finished:
        return f"a person runs `git automaton approve {task.id} --land` first"
    return f"run `git automaton run {task.id}` first"


def change_key(change: Change, onto: str = "") -> str:
    """Includes the base commit: after a revert, the same two trees are a new change that needs a new signature."""
    from hashlib import sha256

    named = f"{change['commit']} {change['base']} {change['result']}" + (f" {onto}" if onto else "")
    return "change/" + sha256(named.encode()).hexdigest()[:24]


def phrase(task: Task) -> str:
    """`in design`, or `landed`."""
    return task.phase if task.phase in ENDED else f"in {task.phase}"


def ending_of_spike(state: State, task: Task) -> str:
    keep = f"git automaton edit {task.id} --workflow {state.policy.default_workflow}"
    return f"`{keep}` makes it a task and keeps its work, and `git automaton cancel {task.id}` ends it"


def widening_command(task_id: TaskId, globs: Sequence[str]) -> str:
    from shlex import quote

    options = " ".join(f"--add-scope {quote(glob)}" for glob in globs)
    return f"git automaton edit {task_id} {options}"


def subtask_command(state: State, task: Task) -> str:
    """For a task with open subtasks: what moves on the first one that nothing holds up."""
    children = [state.task(child) for child in state.open_children(task)]
    first = next((child for child in children if not state.blocker(child)), children[0])
    return f"git automaton {'land' if first.phase == COMPLETE else 'start'} {first.id}"


@lru_cache(maxsize=4)
def _stored_policy(text: str) -> Policy:
    return parse_policy(json.loads(text)["values"])

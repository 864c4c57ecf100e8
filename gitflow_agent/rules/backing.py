"""Who must stand behind a change: somebody other than its maker, and the owners of its files.

The fold asks, so that a task waits for the right people. It sees no trees, and takes the worker's word for what is
owned. The gate asks again, with what `CODEOWNERS` really says.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.lapses import distrusted_keys, own_approvals, record_signers
from gitflow_agent.rules.makers import UNKNOWN, possible_makers
from gitflow_agent.rules.policy import ADMIN, Policy, witnessed_login
from gitflow_agent.rules.state import ApprovedChange, LandingTerms, Ownership, State, Task, have_same_trees
from gitflow_agent.rules.text import one_line, some

ADMINS = "the admins"
"""Stands among owners. No name in a `CODEOWNERS` file holds a space."""
_NAMED = 6


class Shortfall(NamedTuple):
    reason: str
    people: list[str]
    """Those whose signature would help. With neither these nor a remedy, anybody's would."""
    remedy: str = ""
    """What has to be done instead, where there are none."""


class Backing(NamedTuple):
    """The people behind one change."""

    policy: Policy
    """As it is, or as it was when the change landed."""
    makers: set[str]
    signers: dict[str, str]
    """Who approved the change itself, each with their key."""
    of_spec: Sequence[set[str]] = ()
    """Who approved each document and each wider scope, if the change may rest on those."""

    def shortfalls(self, owned: Sequence[Ownership]) -> list[Shortfall]:
        """What the approval of the change itself still lacks. Nothing, if its spec has all that is asked."""
        if self.of_spec and not any(self._lacking(people, set(), owned) for people in self.of_spec):
            return []
        # A review of a spec comes before the work, so only one of the change says that its giver wrote none of it.
        reviewers = {person for person, key in self.signers.items() if witnessed_login(key)}
        return self._lacking(set(self.signers), reviewers, owned)

    def _lacking(self, signers: set[str], reviewers: set[str], owned: Sequence[Ownership]) -> list[Shortfall]:
        policy = self.policy
        suspects: set[str] = set()
        found = []
        if policy.second_person:
            suspects = signers & self.makers
            if UNKNOWN in self.makers:
                suspects |= signers - reviewers
            if not _are_enough(signers, suspects, 1):
                found.append(self._second_person(signers))
        for each in owned if policy.code_owners else ():
            found += self._owners(each, signers, suspects)
        return found

    def _second_person(self, signers: set[str]) -> Shortfall:
        people = sorted(self.policy.people.keys() - signers - self._only_maker)
        if UNKNOWN in self.makers:
            reason = "it is not known whose clone made it, so two people must approve it"
        elif self._only_maker:
            reason = f"it was made in a clone of {min(self.makers)}, so somebody else must approve it"
        else:
            reason = f"it was made in clones of {some(sorted(self.makers))}, so a further person must approve it"
        return Shortfall(reason, people, "" if people else "an admin runs `git automaton trust add NAME KEYS`")

    def _owners(self, owned: Ownership, signers: set[str], suspects: set[str]) -> list[Shortfall]:
        count = owned["count"]
        behind = {name: people_behind(self.policy, name) for name in owned["owners"]}
        owners: set[str] = set().union(*behind.values())
        unknown = [name for name, people in behind.items() if not people]
        # With no owner to spare, the maker has to count, or the files could never change.
        excludes_maker = self.policy.second_person and (len(owners) > count or bool(unknown))
        if _are_enough(owners & signers, suspects if excludes_maker else set(), count):
            return []
        who = f"{count} of its owners" if count > 1 else "an owner"
        other = ""
        if excludes_maker and owners & (suspects | self.makers):
            other = " other than whoever may have made it" if UNKNOWN in self.makers else " other than its maker"
        reason = f"the change to {some(owned['paths'], 3)} needs {who}{other} ({some(owned['owners'], _NAMED)})"
        if unknown:
            reason += f", and the policy knows nobody as {some(unknown, _NAMED)}"
        people = sorted(owners - signers - (self._only_maker if excludes_maker else set()))
        remedy = "an admin runs `git automaton policy edit`, and gives the owners a `login` or lists them in `teams`"
        return [Shortfall(one_line(reason), people, "" if people else remedy)]

    @property
    def _only_maker(self) -> set[str]:
        return self.makers if len(self.makers) == 1 else set()


def _are_enough(signers: set[str], suspects: set[str], count: int) -> bool:
    """Whichever of the suspects made a part of the change, `count` others have signed."""
    needed = count + 1 if signers & suspects else count
    return len(signers) >= needed


def people_behind(policy: Policy, owner: str) -> set[str]:
    """Whom a name in `CODEOWNERS` stands for. No forge tells such names apart by their case."""
    if owner == ADMINS:
        return {name for name, person in policy.people.items() if person.role == ADMIN}
    wanted = owner.removeprefix("@").lower()
    if owner.startswith("@"):
        by_name = (name for name, person in policy.people.items() if not person.login and name.lower() == wanted)
        if person := policy.person_with_login(wanted) or next(by_name, None):
            return {person}
    teams = (members for team, members in policy.teams.items() if team.removeprefix("@").lower() == wanted)
    return {member for members in teams for member in members if member in policy.people}


def is_asked(policy: Policy) -> bool:
    return bool(policy.second_person or policy.code_owners)


def backing_of_task(state: State, task: Task) -> Backing | None:
    """None where neither rule applies. A subtask's change is judged as part of its parent's."""
    policy = _policy_for(state, task.terms, has_landed=bool(task.landing))
    if policy is None or task.parent:
        return None
    makers = set(task.terms["makers"]) if task.terms else possible_makers(state, task)
    signers = _change_signers(state, policy, task)
    # Whoever is called to the change itself is there because the spec does not cover it.
    if task.change_approvals or not task.intent_signed:
        return Backing(policy, makers, signers)
    distrusted = distrusted_keys(state, task)
    of_spec = [
        {policy.person(given["key"]) or given["person"] for given in group if given["key"] not in distrusted}
        for group in own_approvals(state, task)
        if not group[0]["change"]
    ]
    return Backing(policy, makers, signers, of_spec)


def backing_of_record(state: State, record: ApprovedChange) -> Backing | None:
    """Its maker is unknown, unless it is the very change of a task. Then that task's approvers count too."""
    terms = record.get("terms") if record["landing"] else None
    policy = _policy_for(state, terms, has_landed=bool(record["landing"]))
    if policy is None:
        return None
    keys = {person: record["keys"][person] for person in record_signers(state.policy, record)}
    reviews = (each for each in record.get("reviews", []) if each["person"] in keys and policy.person(each["key"]))
    keys |= {each["person"]: each["key"] for each in reviews}
    signers = {policy.person(key) or person: key for person, key in keys.items()}
    makers, of_task = (set(terms["makers"]), terms["signers"]) if terms else _from_tasks(state, record)
    return Backing(policy, makers, of_task | signers)


def terms_of_task(state: State, task: Task) -> LandingTerms | None:
    if not is_asked(state.policy) or task.parent:
        return None
    return LandingTerms(policy=state.keep_policy(), makers=sorted(possible_makers(state, task)), signers={})


def terms_of_record(state: State, record: ApprovedChange) -> LandingTerms | None:
    if not is_asked(state.policy):
        return None
    makers, signers = _from_tasks(state, record)
    return LandingTerms(policy=state.keep_policy(), makers=sorted(makers), signers=signers)


def recorded_shortfalls(state: State, task: Task, needs_a_person: Callable[[], object]) -> list[Shortfall]:
    """Of a task that hands in its last phase, by its worker's word for what is owned."""
    is_last = task.position == len(task.phases) - 1
    backing = backing_of_task(state, task) if is_last and task.change else None
    if backing is None:
        return []
    is_called = state.phase(task).approvals or needs_a_person()
    return (backing._replace(of_spec=()) if is_called else backing).shortfalls(task.owned)


def read_owned(fields: Fields) -> list[Ownership]:
    """Release 0.1.0 ignores this field, so a malformed one is passed over and voids nothing."""
    with suppress(Refusal):
        return [
            Ownership(paths=each.lines("paths"), owners=each.lines("owners"), count=each.integer("count", least=1))
            for each in fields.tables("owned")
        ]
    return []


def way_to_sign(shortfalls: Sequence[Shortfall], command: str) -> str:
    """A hint that names who can."""
    return remedy_for(shortfalls) or f"{who_can_sign(shortfalls)} runs `{command}`"


def remedy_for(shortfalls: Sequence[Shortfall]) -> str:
    """Empty if signatures are all that is lacking."""
    return next((each.remedy for each in shortfalls if each.remedy), "")


def is_of_use(person: str | None, shortfalls: Sequence[Shortfall]) -> bool:
    """Whether their signature could bring the change any nearer to landing."""
    return not shortfalls or any(person in each.people or not (each.people or each.remedy) for each in shortfalls)


def who_can_sign(shortfalls: Sequence[Shortfall]) -> str:
    """Those who could settle all of it, or else the narrowest part of it."""
    groups = [set(each.people) for each in shortfalls if each.people]
    if not groups:
        return "a person"
    narrowest = min(groups, key=len)
    people = sorted(narrowest.intersection(*groups) or narrowest)
    named = people[:_NAMED] + ([f"one of {len(people) - _NAMED} more"] if people[_NAMED:] else [])
    return " or ".join(named)


def _policy_for(state: State, terms: LandingTerms | None, has_landed: bool) -> Policy | None:
    if has_landed:
        return state.kept_policy(terms["policy"]) if terms else None
    return state.policy if is_asked(state.policy) else None


def _change_signers(state: State, policy: Policy, task: Task) -> dict[str, str]:
    distrusted = distrusted_keys(state, task)
    trusted = (given for given in task.change_approvals if given["key"] not in distrusted)
    return {policy.person(given["key"]) or given["person"]: given["key"] for given in trusted}


def _from_tasks(state: State, record: ApprovedChange) -> tuple[set[str], dict[str, str]]:
    """The makers of the tasks that the record names, and who approved this very change on one of them."""
    names = [*record["clues"].get("tasks", []), record.get("finishes", "")]
    tasks = [task for name in names if name and (task := state.find_task(name))]
    makers: set[str] = set().union(*(possible_makers(state, task) for task in tasks))
    same = [task for task in tasks if _is_change_of(task, record)]
    signers = {person: key for task in same for person, key in _change_signers(state, state.policy, task).items()}
    return (makers if same else makers | {UNKNOWN}), signers


def _is_change_of(task: Task, record: ApprovedChange) -> bool:
    """Any worker can put a change on a task that is under way. And one that was reverted is new when it comes again."""
    change = record["change"]
    if not have_same_trees(task.change, change) or task.onto != record.get("onto", ""):
        return False
    return task.change == change if task.landing else task.is_finished

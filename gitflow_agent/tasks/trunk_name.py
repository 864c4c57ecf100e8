"""Whether the branch that the policy names is still the trunk. The gate guards a name, and a branch can be renamed."""

from __future__ import annotations

from collections.abc import Callable, Collection

from gitflow_agent.git.branch_names import (
    Branches,
    Known,
    fetches_every_branch,
    known_branches,
    renamed_from,
    start_listing,
)
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal

_OWN_BRANCHES = ("automaton-ledger", "automaton-notes", "automaton-changes")
_ASKING_SECONDS = 20


def look_up_branches(ledger: Ledger) -> Callable[[], Known]:
    """Starts the call of git that `trunk_problem` needs. The function that it returns waits for the answer."""
    remote = _team_remote(ledger)
    started = start_listing(ledger.repository, remote)
    return lambda: known_branches(ledger.repository, remote, started)


def trunk_problem(ledger: Ledger, known: Known | None = None) -> Refusal | None:
    """From what this repository knows: one call of git, and a look at the reflogs if there is no local trunk."""
    repository = ledger.repository
    trunk = ledger.policy.trunk
    remote = _team_remote(ledger)
    known = known or known_branches(repository, remote)
    if not repository.project:
        own = Branches(known.local, repository.branch)
        return _missing_at("this repository", trunk, own) if _stand_ins(ledger, own) else None
    if trunk not in known.local:
        if new_name := renamed_from(repository, trunk):
            return _renamed_here(trunk, new_name)
        if not any(key.startswith("remote.") and key.endswith(".url") for key in repository.config):
            return _missing_here(trunk)
    if _would_have_trunk(ledger, remote, known) and _stand_ins(ledger, known.fetched):
        return _missing_at(f"{remote}, as last fetched,", trunk, known.fetched, remote)
    return None


def ask_remote(ledger: Ledger, remote: str) -> Branches | None:
    """None if it does not answer. A hook cannot ask for a password, so a push may get through where this does not."""
    from gitflow_agent.git.remote_refs import RemoteRefs

    return RemoteRefs(ledger.repository, remote, _ASKING_SECONDS).branches()


def remote_problem(ledger: Ledger, remote: str, theirs: Branches) -> Refusal | None:
    return _missing_at(remote, ledger.policy.trunk, theirs, remote) if _stand_ins(ledger, theirs) else None


def check_push(ledger: Ledger, remote: str, pushed: Collection[str]) -> None:
    """Refuses a push of branches if one of them may be the trunk under another name."""
    repository = ledger.repository
    trunk = ledger.policy.trunk
    suspects = _code_branches(ledger, pushed) - {trunk}
    if not suspects:
        return
    known = known_branches(repository, remote)
    if trunk not in known.local and (new_name := renamed_from(repository, trunk)) and new_name in suspects:
        raise _renamed_here(trunk, new_name)
    # A fork or a deployment may call its branches what it likes.
    if remote != _team_remote(ledger):
        return
    # A rename at the host leaves no trace in a clone that does not prune.
    theirs = ask_remote(ledger, remote)
    if theirs is None:
        if not _would_have_trunk(ledger, remote, known):
            return
        theirs = known.fetched
    if suspects & _stand_ins(ledger, theirs):
        raise _missing_at(remote, trunk, theirs, remote)
    if trunk not in {*theirs.names, *known.local, *pushed}:
        raise _missing_here(trunk)


def check_received(ledger: Ledger, pushed: Collection[str]) -> None:
    """As `check_push`, at the server."""
    repository = ledger.repository
    trunk = ledger.policy.trunk
    if not _code_branches(ledger, pushed) - {trunk}:
        return
    own = Branches(known_branches(repository, _team_remote(ledger)).local, repository.branch)
    # Pushing the branch that HEAD names makes it the default, also where it does not exist yet.
    names = own.names
    if own.default != trunk and own.default in pushed:
        names = names | {own.default}
    if _stand_ins(ledger, own._replace(names=names)).intersection(pushed):
        raise _missing_at("this server", trunk, own)


def _team_remote(ledger: Ledger) -> str:
    return ledger.remote or "origin"


def _would_have_trunk(ledger: Ledger, remote: str, known: Known) -> bool:
    """A checkout in CI fetches one branch, but has neither the remote's HEAD nor a branch that follows the trunk."""
    has_seen_it = bool(known.fetched.default) or ledger.policy.trunk in known.tracking
    return has_seen_it and fetches_every_branch(ledger.repository, remote)


def _stand_ins(ledger: Ledger, branches: Branches) -> set[str]:
    """Those that may have taken the place of a missing trunk: the default branch, or any if there is none."""
    if ledger.policy.trunk in branches.names:
        return set()
    return _code_branches(ledger, [branches.default] if branches.default in branches.names else branches.names)


def _code_branches(ledger: Ledger, names: Collection[str]) -> set[str]:
    """Without the ledger's own, and those that are named after a task."""
    state = ledger.state
    return {
        name
        for name in names
        if name.partition("/")[0] not in _OWN_BRANCHES
        and not (name.isascii() and state.record(f"task/{name.rpartition('/')[2]}"))
    }


def _naming(branch: str) -> str:
    return f'an admin runs `git automaton policy edit` and sets `trunk = "{branch}"`'


def _renamed_here(trunk: str, new_name: str) -> Refusal:
    from shlex import join

    message = f"{trunk} was renamed to {new_name}, but the policy's trunk is {trunk}, so no gate guards {new_name}"
    hint = f"{_naming(new_name)}; or undo it with `{join(['git', 'branch', '-m', new_name, trunk])}`"
    return Refusal("trunk_missing", message, hint)


def _missing_here(trunk: str) -> Refusal:
    message = f"the policy's trunk is {trunk}, and there is no such branch, so the gate guards nothing"
    return Refusal("trunk_missing", message, f"{_naming('BRANCH')}; or make the branch {trunk} again")


def _missing_at(place: str, trunk: str, branches: Branches, remote: str | None = None) -> Refusal:
    has_other_default = branches.default not in ("", trunk)
    unguarded = f"its default branch, {branches.default}" if has_other_default else "its branches"
    message = f"{place} has no branch {trunk}, which is the policy's trunk, so no gate guards {unguarded}"
    new_name = branches.default if has_other_default else "NEW-NAME"
    otherwise = f"run `git fetch {remote}`, and push {trunk} if it is not there" if remote else f"push {trunk} first"
    return Refusal("trunk_missing", message, f"if it was renamed, {_naming(new_name)}; if not, {otherwise}")

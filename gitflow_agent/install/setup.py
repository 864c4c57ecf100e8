"""Giving a repository a ledger, and taking it away again."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import tomlkit

from gitflow_agent.git.abilities import git_version, version_text
from gitflow_agent.git.commit_copies import begin_history
from gitflow_agent.git.files import unignored_paths
from gitflow_agent.git.history import newest_tip
from gitflow_agent.git.jj import usual_trunk
from gitflow_agent.git.lookout import SPARES, dismiss_lookouts
from gitflow_agent.git.remote_heads import default_branch
from gitflow_agent.git.repository import SHELVED_CONFIG, Repository
from gitflow_agent.git.unattended_commits import knows_committer
from gitflow_agent.git.worktrees import checkouts
from gitflow_agent.guard.permit import PERMIT_FILE
from gitflow_agent.ledger.notes import NOTES_REF
from gitflow_agent.ledger.signers import Signer
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.ledger.view import POLICY_FILE
from gitflow_agent.rules.errors import EnvironmentFault, Refusal
from gitflow_agent.rules.policy import ADMIN, parse_policy, read_policy
from gitflow_agent.rules.state import ARTIFACT_FOLDER
from gitflow_agent.system.files import read_if_present, write_atomically
from gitflow_agent.system.folders import remove
from gitflow_agent.system.templates import find_template
from gitflow_agent.tasks.beginnings import newly_guarded

_OLDEST_GIT = (2, 39)
_EXCLUDE = f"/{ARTIFACT_FOLDER}/\n".encode()


class LedgerPlan(NamedTuple):
    trunk: str
    since: str
    """The trunk's tip. History up to here is not audited."""
    name: str


def check_usable(repository: Repository) -> None:
    if git_version(repository) < _OLDEST_GIT:
        raise EnvironmentFault("old_git", f"{version_text(repository)} is too old", "install git 2.39 or later")


def plan_ledger(repository: Repository, trunk: str | None) -> LedgerPlan:
    check_usable(repository)
    if repository.resolve("HEAD") is None:
        hint = "run `git add -A && git commit --allow-empty -m Start` first"
        raise Refusal("no_commit", "this repository has no commit yet", hint)
    trunk = trunk or default_branch(repository) or repository.branch
    if not trunk and repository.location.is_jj:
        trunk = usual_trunk(repository)
    newest = newest_tip(repository, trunk) if trunk else None
    if newest is None:
        raise Refusal(
            "no_trunk", "it is not clear which branch is the trunk", "run `git automaton init --trunk BRANCH`"
        )
    return LedgerPlan(trunk, newest, person_name(repository))


def is_blank(repository: Repository) -> bool:
    """As `git init` leaves an empty folder. Files that wait for a first commit are the user's to commit."""
    if repository.resolve("HEAD") or repository.project is None or repository.location.is_jj:
        return False
    return not repository.refs("refs/") and not unignored_paths(repository)


def plan_blank_ledger(repository: Repository, trunk: str | None) -> LedgerPlan:
    """`since` is left for `with_first_commit`."""
    check_usable(repository)
    if trunk not in (None, repository.branch):
        message = f"the first commit would be on {repository.branch}"
        raise Refusal("no_trunk", message, f"run `git branch -m {shlex.quote(trunk or '')}` first")
    if not knows_committer(repository):
        hint = "run `git config user.name NAME` and `git config user.email ADDRESS`"
        raise EnvironmentFault("cannot_commit", "git does not know who commits here", hint)
    return LedgerPlan(repository.branch, "", person_name(repository))


def with_first_commit(repository: Repository, plan: LedgerPlan) -> LedgerPlan:
    return plan if plan.since else plan._replace(since=begin_history(repository, plan.trunk, "Start\n"))


def person_name(repository: Repository) -> str:
    name = "".join(c for c in repository.config.get("user.name", "") if c.isprintable() and c not in '<>"')
    return name.strip()[:80] or "admin"


def first_policy(
    plan: LedgerPlan,
    key: str,
    recovery_key: str | None,
    checks: list[str],
    workflow: str | None,
    junit: Sequence[str] = (),
) -> str:
    """From the home folder's or the package's template, never the project's: anyone can have written that."""
    document = tomlkit.parse(find_template(POLICY_FILE, None) or "")
    document.update(trunk=plan.trunk, checks=checks)
    if junit:
        document["junit"] = list(junit)
    if workflow:
        document["default_workflow"] = workflow
    if recovery_key:
        document["recovery_key"] = recovery_key
    document["people"] = {plan.name: {"role": ADMIN, "keys": [key]}}
    text = tomlkit.dumps(document)
    read_policy(text.encode())
    return text


def create_ledger(repository: Repository, plan: LedgerPlan, policy: str, admin: Signer, key_path: Path) -> Ledger:
    ledger = Ledger(repository)
    ledger.refresh()
    begins = newly_guarded(ledger, None, parse_policy(read_policy(policy.encode())))
    # Without the nonce, two ledgers begun in one second with one policy would have one root.
    fields = {"since": plan.since, "nonce": os.urandom(8).hex(), "clone": ledger.worker.key, "begins": begins or None}
    ledger.append("init", fields, admin, (POLICY_FILE, policy.encode()))
    repository.set_config("automaton.key", os.path.abspath(key_path))
    settle(ledger)
    return ledger


def settle(ledger: Ledger) -> None:
    """Pins the root, and keeps artifacts out of commits."""
    repository = ledger.repository
    _unshelve_config(repository)
    repository.set_config("automaton.root", ledger.root)
    exclude = repository.common_dir / "info" / "exclude"
    content = read_if_present(exclude) or b""
    if _EXCLUDE.strip() not in content.splitlines():
        # First in the file, so that taking it out again gives back the very bytes that were there.
        write_atomically(exclude, _EXCLUDE + content)
    repository.reread()


def forget_ledger(repository: Repository) -> None:
    repository.delete_refs(list(repository.refs("refs/automaton/", NOTES_REF)))
    for name in _own_config(repository):
        repository.set_config(name, None)


def _own_config(repository: Repository) -> dict[str, str]:
    entries = repository.config.items()
    return {name: value for name, value in entries if name.startswith("automaton.") or name.endswith(".automatontask")}


def _shelve_config(repository: Repository) -> None:
    if own := _own_config(repository):
        listed = "".join(f"{name}\n{value}\0" for name, value in own.items())
        write_atomically(repository.private_dir / SHELVED_CONFIG, os.fsencode(listed), durable=True)
    for name in own:
        repository.set_config(name, None)


def _unshelve_config(repository: Repository) -> None:
    if (shelf := repository.private_dir / SHELVED_CONFIG).exists():
        for name, value in _own_config(repository).items():
            repository.set_config(name, value)
        shelf.unlink()


def unsettle(repository: Repository, purge: bool) -> list[str]:
    """Drafts are people's writing, and work trees may contain unsaved work, so even a purge leaves both."""
    done = []
    folders = checkouts(repository)
    dismiss_lookouts(repository)
    exclude = repository.common_dir / "info" / "exclude"
    content = read_if_present(exclude) or b""
    if _EXCLUDE in content:
        write_atomically(exclude, content.replace(_EXCLUDE, b"", 1))
    for git_dir in (repository.common_dir, *repository.common_dir.glob("worktrees/*")):
        (git_dir / PERMIT_FILE).unlink(missing_ok=True)
    if purge:
        forget_ledger(repository)
        _clear_private_folder(repository.private_dir, list(folders))
        done.append("removed the ledger, its notes and its index from this clone")
    else:
        _shelve_config(repository)
    places = [*(folder / ARTIFACT_FOLDER for folder in folders), repository.private_dir / SPARES]
    return done + [f"left the drafts in {place}" for place in places if place.is_dir()]


def _clear_private_folder(private: Path, work_trees: list[Path]) -> None:
    for entry in private.glob("*"):
        if entry.name in ("snapshots", SPARES) or any(folder.is_relative_to(entry) for folder in work_trees):
            continue
        remove(entry)
    if private.is_dir() and not any(private.iterdir()):
        private.rmdir()

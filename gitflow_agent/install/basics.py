"""`doctor` on the ledger, the trunk, the keys and the policy."""

from __future__ import annotations

import fnmatch
import os
import shutil
from pathlib import Path

from gitflow_agent.ledger.checkpoints import WORTH_A_SIGNATURE, events_since_checkpoint
from gitflow_agent.ledger.first_sync import ONLY_HERE, how_to_share, unchosen_remotes
from gitflow_agent.ledger.guarded_branches import guarded_names
from gitflow_agent.ledger.keys import needs_a_person, public_key
from gitflow_agent.ledger.sharing import unpublished
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.fold import not_authorised
from gitflow_agent.rules.policy import APPROVER, WORKER
from gitflow_agent.rules.text import counted, some
from gitflow_agent.settings import read_choices
from gitflow_agent.system.diagnosis import Diagnosis
from gitflow_agent.system.processes import run_bounded
from gitflow_agent.tasks.policy import check_one_key_each
from gitflow_agent.tasks.trunk_name import ask_remote, remote_problem, trunk_problem


def examine(ledger: Ledger) -> list[Diagnosis]:
    policy = ledger.policy
    found = [Diagnosis("ledger", "ok", f"{counted(ledger.index.length(), 'event')} from {ledger.root}")]
    if count := unpublished(ledger):
        found.append(
            Diagnosis("ledger", "note", f"the remote lacks {counted(count, 'event')}", "run `git automaton sync`")
        )
    if ledger.remote and not policy.witnesses and (count := events_since_checkpoint(ledger)) >= WORTH_A_SIGNATURE:
        upgrade = "`git automaton policy upgrade`, then " if policy.format < 2 else ""
        remedy = f"an admin runs {upgrade}`git automaton sync --checkpoint`"
        found.append(Diagnosis("ledger", "note", f"each CI job replays {count:,} events", remedy))
    if remotes := unchosen_remotes(ledger.repository):
        found.append(Diagnosis("ledger", "note", ONLY_HERE, how_to_share(remotes)))
    try:
        check_one_key_each(ledger.state.record("policy")["values"])
    except Refusal as refusal:
        found.append(Diagnosis("policy", "note", refusal.message, f"{refusal.hint}, with `git automaton policy edit`"))
    if not policy.allows(ledger.worker.key, WORKER):
        remedy = not_authorised(WORKER, ledger.worker.key).hint
        found.append(Diagnosis("worker key", "failed", "the policy lists its workers, and not this clone", remedy))
    if not policy.checks and not policy.folder_checks:
        remedy = "add the test command to `checks` with `git automaton policy edit`"
        found.append(Diagnosis("checks", "note", "the policy has no checks, so no tests are run", remedy))
    examinations = {"trunk": _examine_trunk, "approver key": _examine_key, "settings": _examine_settings}
    for layer, examination in examinations.items():
        try:
            found.append(examination(ledger))
        except Refusal as refusal:
            found.append(Diagnosis(layer, "failed", refusal.message, refusal.hint))
    return found


def _examine_trunk(ledger: Ledger) -> Diagnosis:
    trunk = ledger.policy.trunk
    remote = ledger.remote
    if problem := trunk_problem(ledger):
        raise problem
    if remote:
        theirs = ask_remote(ledger, remote)
        if theirs is None:
            remedy = f"run this again once `git fetch {remote}` works"
            return Diagnosis("trunk", "note", f"{remote} does not answer, so a rename there would be missed", remedy)
        if problem := remote_problem(ledger, remote, theirs):
            raise problem
        if theirs.default and not ledger.policy.is_guarded(theirs.default):
            message = f"the gate guards {trunk}, and not {theirs.default}, which is the default branch of {remote}"
            remedy = "if that is the trunk now, an admin sets `trunk` with `git automaton policy edit`"
            return Diagnosis("trunk", "note", message, remedy)
    names = [*guarded_names(ledger), *(theirs.names if remote and theirs else ())]
    if idle := [glob for glob in ledger.policy.guarded if glob[0] != "!" and not fnmatch.filter(names, glob)]:
        message = f"the gate guards {some(guarded_names(ledger), 10)}, and no branch matches {some(idle)} yet"
        return Diagnosis("trunk", "note", message, "if that is a slip, an admin runs `git automaton policy edit`")
    return Diagnosis("trunk", "ok", f"the gate guards {some(guarded_names(ledger), 10)}")


def _examine_settings(ledger: Ledger) -> Diagnosis:
    return Diagnosis("settings", "ok", f"{counted(len(read_choices(ledger.repository.project)), 'key')} set")


def _examine_key(ledger: Ledger) -> Diagnosis:
    chosen = ledger.repository.config.get("automaton.key")
    if chosen is None:
        return Diagnosis("approver key", "note", "this clone has none", "to approve here, run `git automaton join`")
    key = public_key(Path(chosen).expanduser())
    if not ledger.policy.allows(key, APPROVER):
        remedy = f"an admin runs `git automaton trust add NAME {chosen}.pub`"
        return Diagnosis("approver key", "note", f"the policy does not list {chosen}", remedy)
    if not needs_a_person(Path(chosen).expanduser()) or _is_in_agent(key):
        remedy = "give it a passphrase (`ssh-keygen -p -f FILE`) and keep it out of ssh-agent, or use a hardware key"
        return Diagnosis(
            "approver key", "note", f"{chosen} can sign without a person, so an agent could use it", remedy
        )
    return Diagnosis("approver key", "ok", f"{chosen} signs for {ledger.policy.person(key)}, and only with a person")


def _is_in_agent(key: str) -> bool:
    if key.startswith("sk-") or not os.environ.get("SSH_AUTH_SOCK") or not shutil.which("ssh-add"):
        return False
    return key in run_bounded(["ssh-add", "-L"], Path.cwd(), os.environ, 5).tail

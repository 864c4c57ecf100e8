"""`doctor` on the harnesses: is the hook in their settings, does its command answer, and have they really called it?"""

from __future__ import annotations

import os
import time
from pathlib import Path

from gitflow_agent.git.repository import Repository
from gitflow_agent.guard.installed import PROBE
from gitflow_agent.guard.traces import Traces
from gitflow_agent.harnesses.facts import MARK, Harness
from gitflow_agent.install.harnesses import post_checkout
from gitflow_agent.install.harnesses.inventory import Inventory, connected, inventories
from gitflow_agent.install.harnesses.settings import guard_edit, hook_command
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.system.diagnosis import Diagnosis
from gitflow_agent.system.environment import detached_environment
from gitflow_agent.system.foreign_settings import look_up, read_settings
from gitflow_agent.system.processes import run_bounded


def examine(repository: Repository, found: list[str]) -> list[Diagnosis]:
    """`found` are the harnesses that seem to be in use, and are not connected in this work tree."""
    harnesses = connected(repository)
    results = []
    for harness in harnesses:
        try:
            results.append(_examine(repository, harness))
        except Refusal as refusal:
            results.append(Diagnosis(harness.name, "failed", refusal.message, refusal.hint))
    copied = next((harness for harness in harnesses if not harness.reads_main_checkout), None)
    if copied and not post_checkout.is_installed(repository):
        remedy = post_checkout.remedy(repository, copied.name)
        results.append(Diagnosis("post-checkout hook", "note", post_checkout.UNGUARDED, remedy))
    others = [name for name in found if all(name != harness.name for harness in harnesses)]
    return results + [Diagnosis(name, "note", "found, and not connected", _connect(name)) for name in others]


def _examine(repository: Repository, harness: Harness) -> Diagnosis:
    name = harness.name
    if not _has_guard(repository, harness):
        remedy = _connect(name)
        if harness.guard_form == "plugin":
            remedy = f"delete {harness.guard_file} if it is there, and {remedy}"
        message = f"our part of {harness.guard_file} is missing or changed in this work tree"
        return Diagnosis(name, "failed", message, remedy)
    if not harness.has_hook:
        return Diagnosis(name, "note", f"it has no hook; {harness.skipped_by}")
    if problem := _probe(repository, harness):
        return Diagnosis(name, "failed", f"its hook does not answer: {problem}", _connect(name))
    if switch := _off_switch(repository.root, harness):
        return Diagnosis(name, "failed", f"its hook is skipped: {switch}", "take that out")
    heard = Traces(str(repository.git_dir)).last_beat(name)
    if heard is None:
        cause = harness.missing_trust((repository.root, repository.common_dir.parent), _setting) or harness.skipped_by
        return Diagnosis(name, "note", f"its hook answers, but {name} has not run it here; {cause}", harness.first_step)
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(heard))
    return Diagnosis(name, "ok", f"it last ran its hook here at {when}; {harness.skipped_by}")


def _has_guard(repository: Repository, harness: Harness) -> bool:
    places = [Inventory(repository)]
    if harness.reads_main_checkout:
        places += inventories(repository)[:1]
    return any(place.has(harness.guard_file, guard_edit(harness)) for place in places)


def _probe(repository: Repository, harness: Harness) -> str | None:
    """Runs our own command, which the settings are known to contain, and none that the work tree names."""
    token = os.urandom(8).hex()
    env = {**detached_environment(), PROBE: token}
    if harness.project_variable:
        env[harness.project_variable] = str(repository.root)
    said = run_bounded(hook_command(harness, "before"), repository.root, env, 30).tail
    if f"{harness.name} answers {token}" in said:
        return None
    return said.strip().rpartition("\n")[2] or "its launcher is gone"


def _off_switch(root: Path, harness: Harness) -> str | None:
    for variable in harness.off_variables:
        if os.environ.get(variable, "").lower() in ("1", "true"):
            return f"{variable} is set"
    paths = harness.settings_files(root, os.environ)
    if key := harness.disabled_hooks_key:
        for path in paths:
            if MARK in str(_setting(path, *key.split("."))):
                return f"`{key}` in {path} lists {MARK}"
    if key := harness.off_key:
        for path in paths:
            if (value := _setting(path, *key.split("."))) is not None:
                return f"`{key}` is {str(value).lower()} in {path}" if value is harness.off_value else None
    return None


def _setting(path: Path, *keys: str) -> object:
    return look_up(read_settings(path), *keys)


def _connect(name: str) -> str:
    return f"run `git automaton connect {name}`"

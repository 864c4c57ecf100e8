"""A loop's schedule: making it, removing it, and seeing that it works."""

from __future__ import annotations

import hashlib
import json
import math
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.git.repository import Repository
from gitflow_agent.git.worktrees import checkouts
from gitflow_agent.harnesses import all_harnesses
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import EXIT_USAGE, Refusal, did_you_mean
from gitflow_agent.rules.text import slug, some
from gitflow_agent.schedule.entry import ScheduleEntry, read_entry
from gitflow_agent.schedule.schedulers import BY_NAME, usual_scheduler
from gitflow_agent.system.credentials import billing_keys
from gitflow_agent.system.diagnosis import Diagnosis
from gitflow_agent.system.files import read_if_present, write_atomically

SCHEDULERS = tuple(BY_NAME)
# Where programs and settings are. A list of what to keep, because no list of what to drop knows every secret.
_REMEMBERED = (
    *("PATH", "HOME", "LANG", "LC_ALL", "AUTOMATON_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM"),
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
    *("CARGO_HOME", "CONDA_PREFIX", "GOPATH", "GOROOT", "JAVA_HOME", "RUSTUP_HOME", "VIRTUAL_ENV"),
    *("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"),
)
# These choose the model and the way to it. An address can hold a password, so they are named, not remembered.
_STEERING = ("_BASE_URL", "_API_BASE", "_MODEL", "HTTPS_PROXY", "https_proxy")


class Schedule(NamedTuple):
    name: str
    scheduler: str
    seconds: float
    log: str
    notices: tuple[str, ...] = ()


def schedule(
    repository: Repository, name: str, seconds: float, scheduler: str | None = None, arguments: Sequence[str] = ()
) -> Schedule:
    """Has `loop tick NAME ARGUMENTS` run every so many seconds, in place of any earlier schedule of that loop."""
    from gitflow_agent.schedule.scheduled_tick import given_variables, variables_file

    if scheduler and scheduler not in BY_NAME:
        hint = did_you_mean(scheduler, list(SCHEDULERS))
        raise Refusal("usage", f"there is no scheduler `{scheduler}`", hint, EXIT_USAGE)
    missing = sorted(set(billing_keys(os.environ)) - set(given_variables()))
    steering = sorted(name for name in os.environ.keys() - given_variables().keys() if name.endswith(_STEERING))
    entry = _new_entry(repository, name, seconds, scheduler or usual_scheduler(), arguments)
    if earlier := _entry(_record(repository, name)):
        _remove(earlier)
    try:
        _install(entry)
    except Refusal:
        if earlier:
            _install(earlier)
        raise
    notices = BY_NAME[entry.scheduler].notices()
    if entry.minutes * 60 != seconds:
        notices.append(f"schedulers count in minutes, so it ticks every {entry.minutes}")
    if missing:
        notices.append(f"scheduled ticks will not see {some(missing)}; a key to bill goes in {variables_file()}")
    if steering:
        notices.append(f"scheduled ticks will not see {some(steering)}; what they need goes in {variables_file()}")
    return _described(entry)._replace(notices=tuple(notices))


def unschedule(repository: Repository, name: str) -> list[str]:
    """What was removed."""
    return [_forget(entry)] if (entry := _entry(_record(repository, name))) else []


def scheduled(repository: Repository, name: str) -> Schedule | None:
    return _described(entry) if (entry := _entry(_record(repository, name))) else None


def last_failure(repository: Repository, name: str) -> str | None:
    """Why the latest scheduled tick failed, if it did."""
    content = read_if_present(_record(repository, name).with_suffix(".failure"))
    return content.decode(errors="replace").strip() if content else None


def uninstall(repository: Repository) -> list[str]:
    return [_forget(entry) for entry in _entries(repository)]


def examine(ledger: Ledger) -> list[Diagnosis]:
    return [_diagnosis(ledger.repository, entry) for entry in _entries(ledger.repository)]


def _diagnosis(repository: Repository, entry: ScheduleEntry) -> Diagnosis:
    layer = f"schedule of {entry.name}"
    scheduler = BY_NAME[entry.scheduler]
    again = f"run `git automaton loop schedule {entry.name}`"
    if gone := next((path for path in (entry.python, entry.folder) if not os.path.exists(path)), None):
        return Diagnosis(layer, "failed", f"it needs {gone}, which has moved", again)
    if not scheduler.has(entry):
        return Diagnosis(layer, "failed", f"{entry.scheduler} no longer has it", again)
    if not scheduler.is_running():
        return Diagnosis(layer, "failed", f"{entry.scheduler} is not running", f"start {entry.scheduler}")
    if failure := last_failure(repository, entry.name):
        return Diagnosis(layer, "failed", f"its latest tick failed: {failure}", f"see {entry.file('log')}")
    return Diagnosis(layer, "ok", f"{entry.scheduler} runs it every {entry.minutes} min")


def _new_entry(
    repository: Repository, name: str, seconds: float, scheduler: str, arguments: Sequence[str]
) -> ScheduleEntry:
    record = str(_record(repository, name))
    if not (record + sys.executable).isprintable():
        raise Refusal("bad_schedule", f"a scheduler cannot be given the path {record!r}", "rename the folder")
    return ScheduleEntry(
        name=name,
        label=f"git-automaton-{slug(name)}-{_digest(record)}",
        scheduler=scheduler,
        minutes=max(1, math.ceil(seconds / 60)),
        record=record,
        python=sys.executable,
        # The main work tree: a linked one may be removed while the schedule lasts.
        folder=str(next(iter(checkouts(repository)), repository.folder)),
        arguments=list(arguments),
        env={variable: os.environ[variable] for variable in _remembered() if variable in os.environ},
        made=[],
    )


def _install(entry: ScheduleEntry) -> None:
    files = BY_NAME[entry.scheduler].files(entry)
    entry = entry._replace(made=sorted({str(up) for path in files for up in path.parents if not up.exists()}))
    # The record comes first, so that whatever a crash leaves can be found and undone.
    write_atomically(entry.record, json.dumps(entry._asdict(), indent=2).encode(), mode=0o600)
    try:
        for path, content in files.items():
            write_atomically(path, content, mode=0o644)
        BY_NAME[entry.scheduler].start(entry)
    except Refusal:
        with suppress(Refusal):
            BY_NAME[entry.scheduler].stop(entry)
        _remove_files(entry)
        raise


def _remove(entry: ScheduleEntry) -> None:
    BY_NAME[entry.scheduler].stop(entry)
    _remove_files(entry)


def _remove_files(entry: ScheduleEntry) -> None:
    for path in [*BY_NAME[entry.scheduler].files(entry), entry.file("json")]:
        path.unlink(missing_ok=True)
    for folder in reversed(entry.made):
        with suppress(OSError):
            os.rmdir(folder)


def _forget(entry: ScheduleEntry) -> str:
    _remove(entry)
    for kind in ("log", "older", "started", "failure"):
        entry.file(kind).unlink(missing_ok=True)
    with suppress(OSError):
        entry.file("json").parent.rmdir()
    return f"removed the {entry.scheduler} schedule of {entry.name}"


def _described(entry: ScheduleEntry) -> Schedule:
    return Schedule(entry.name, entry.scheduler, entry.minutes * 60, str(entry.file("log")))


def _entries(repository: Repository) -> list[ScheduleEntry]:
    return [
        entry for record in sorted((repository.private_dir / "schedules").glob("*.json")) if (entry := _entry(record))
    ]


def _entry(record: Path) -> ScheduleEntry | None:
    """A repository that was moved keeps its entries. A copy does not get the original's."""
    entry = read_entry(record)
    if entry is None or (os.path.exists(entry.record) and not record.samefile(entry.record)):
        return None
    return entry._replace(record=str(record))


def _record(repository: Repository, name: str) -> Path:
    stem = name if name == slug(name) else f"{slug(name)}-{_digest(name)}"
    return repository.private_dir / "schedules" / f"{stem}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]


def _remembered() -> list[str]:
    return [*_REMEMBERED, *(harness.home_variable for harness in all_harnesses() if harness.home_variable)]

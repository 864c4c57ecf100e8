"""Reading commits as events. That needs no state, so for a long replay a second process does it meanwhile."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from gitflow_agent.git.location import Location
from gitflow_agent.git.objects import Objects
from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.commits import Commit, read_commit, read_event
from gitflow_agent.rules.errors import Refusal, Unreadable
from gitflow_agent.rules.events import Event

WORTH_A_PROCESS = 1500
_BATCH = 40
_CHILD = (
    "import pickle, sys; sys.path[:], *job = pickle.load(sys.stdin.buffer);"
    "from gitflow_agent.ledger.reading import serve; serve(*job)"
)


class Reading(NamedTuple):
    commit: Commit
    event: Event | Refusal
    """A refusal says why the commit is no event."""


def read(objects: Objects, commit_id: str, root: str, signed_by: str | None = None) -> Reading:
    commit = read_commit(objects, commit_id, signed_by)
    try:
        return Reading(commit, read_event(objects, commit, root))
    except Unreadable:
        raise
    except Refusal as refusal:
        return Reading(commit, refusal)


def read_all(repository: Repository, commits: list[str], root: str) -> Iterator[Reading]:
    done = 0
    if len(commits) >= WORTH_A_PROCESS:
        for reading in _read_in_child(repository, commits, root):
            done += 1
            yield reading
    # Where the child stopped early, the same error comes up here and is reported properly.
    yield from (read(repository.objects, commit, root) for commit in commits[done:])


def serve(location: tuple[str, ...], env: dict[str, str], commits: list[str], root: str) -> None:
    import pickle

    objects = Repository(Location(*location), env).objects
    for start in range(0, len(commits), _BATCH):
        pickle.dump([read(objects, commit, root) for commit in commits[start : start + _BATCH]], sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _read_in_child(repository: Repository, commits: list[str], root: str) -> Iterator[Reading]:
    import pickle

    job = (sys.path, tuple(vars(repository.location).values()), repository.env, commits, root)
    command = [sys.executable, "-I", "-c", _CHILD]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdin and child.stdout
        try:
            with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):
                pickle.dump(job, child.stdin)
                child.stdin.close()
                while True:
                    yield from pickle.load(child.stdout)
        finally:
            child.kill()

"""Making new events. The caller holds the index's lock, and nothing counts until `publish`."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from gitflow_agent.git.location import LEDGER_REF
from gitflow_agent.git.repository import GitFailed, Repository
from gitflow_agent.git.trees import TreeEditor
from gitflow_agent.ledger.commits import build_commit
from gitflow_agent.ledger.index import Index
from gitflow_agent.ledger.reading import read
from gitflow_agent.ledger.replay import Replay, signer_name
from gitflow_agent.ledger.signers import Signer
from gitflow_agent.ledger.view import true_view, update_view
from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.events import EVENT_LIMIT, Event, format_message
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.fold import judge
from gitflow_agent.rules.state import Record, State

if TYPE_CHECKING:
    from gitflow_agent.ledger.draft import Draft

_STALE_LOCK_SECONDS = 3


class LedgerMoved(Exception):
    """The ref was not where the index had it."""


class Writer:
    def __init__(self, repository: Repository, index: Index) -> None:
        self._repository = repository
        self._objects = repository.objects
        self._index = index
        self._replay = Replay(repository, index)
        self._editor: TreeEditor | None = None

    def write(self, draft: Draft, signer: Signer, second_parent: str | None = None) -> str:
        """Refuses an event that would be void. A merge only orders history, so it is written even then."""
        index = self._index
        now = int(time.time())
        values = {name: value for name, value in draft.fields.items() if value is not None}
        if signer.clone:
            values["clone"] = signer.clone
        file, content = draft.document or (None, None)
        if content is not None:
            values |= {"file": file, "blob": self._objects.add("blob", content)}
        message = format_message(draft.kind, index.get("root"), values)
        if len(message) > EVENT_LIMIT - 32 * 1024:
            raise WorkFault("too_large", "the event is larger than the limit of 2 MiB", "shorten it and try again")
        # The view shows the state after the event, so it is judged once unsigned, and then for good as a commit.
        unsigned = Event("", draft.kind, signer.key, now, Fields(values), content)
        changed = {} if second_parent else judge(index.load, unsigned)
        parents = [parent for parent in (index.get("tip"), second_parent) if parent]
        name = signer_name(State(index.load).policy, signer.key) if parents else "git automaton"
        tree = self._view(changed)
        commit = self._objects.add("commit", build_commit(tree, parents, name, now, message, signer))
        index.set("root", index.get("root") or commit)
        void = self._replay.apply(
            read(self._objects, commit, index.get("root"), None if draft.signer or second_parent else signer.key)
        )
        if void and draft.kind != "merge":
            raise void
        index.set("tip", commit)
        index.set("view", tree)
        return commit

    def publish(self, old_tip: str) -> None:
        """Puts the objects on disk, then moves the ref from `old_tip` to the index's tip."""
        if self._editor:
            self._index.query("DELETE FROM unviewed")
        self._objects.flush()
        try:
            self._repository.move_ref(LEDGER_REF, self._index.get("tip"), old_tip)
        except GitFailed:
            if (self._repository.resolve(LEDGER_REF) or "") != old_tip or self._clear_stale_lock():
                raise LedgerMoved from None
            raise

    def _view(self, changed: dict[str, Record]) -> str:
        if self._editor:
            return update_view(self._editor, self._objects.add, changed)
        self._editor, tree = true_view(self._index, self._objects, self._objects.add, changed)
        return tree

    def _clear_stale_lock(self) -> bool:
        """Git holds this lock for milliseconds. One that stays is left from a crash of the whole machine."""
        lock = self._repository.common_dir / f"{LEDGER_REF}.lock"
        if not lock.exists():
            return False
        with suppress(FileNotFoundError):
            written = lock.stat().st_mtime
            time.sleep(min(_STALE_LOCK_SECONDS, max(0.0, written + _STALE_LOCK_SECONDS - time.time())))
            if lock.stat().st_mtime == written:
                lock.unlink()
        return True

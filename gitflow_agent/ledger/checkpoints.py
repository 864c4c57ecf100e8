"""Signing a checkpoint. The event names its state, which lies in a ref of its own until the next one replaces it."""

from __future__ import annotations

import time
from contextlib import suppress

from gitflow_agent.git.blobs import read_blobs
from gitflow_agent.git.sparse_fetch import SparseFetch
from gitflow_agent.git.transport import Rejected
from gitflow_agent.git.trees import FILE, write_tree
from gitflow_agent.ledger.commits import build_commit
from gitflow_agent.ledger.draft import Draft
from gitflow_agent.ledger.index import RULES_VERSION
from gitflow_agent.ledger.log import fields_of
from gitflow_agent.ledger.order import continues
from gitflow_agent.ledger.saved_state import documented_events, save_state
from gitflow_agent.ledger.signers import Signer
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.ledger.sync import ON_BRANCH, PATIENT_SECONDS, Sync, choose_remote
from gitflow_agent.ledger.writer import Writer
from gitflow_agent.rules.errors import Overtaken
from gitflow_agent.rules.events import Event, parse_message
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.fold import judge

DUE_AFTER = 1000
"""Events. Replaying fewer takes less time than starting from a checkpoint does."""
WORTH_A_SIGNATURE = 10 * DUE_AFTER
"""A person is asked for one only where it saves each job seconds."""
STATE_FILE = "state.json"
STATE_REFS = "refs/automaton/checkpoints/"
STATE_BRANCHES = "refs/heads/automaton-checkpoints/"


def sign_if_due(ledger: Ledger, signer: Signer) -> str | None:
    """The event's id, if it has signed one. Call it last: it syncs. One that loses a race is left to the next job."""
    if ledger.index.length() - int(ledger.index.get("vouched") or 0) < DUE_AFTER:
        return None
    try:
        return sign_checkpoint(ledger, signer)
    except Overtaken:
        return None


def sign_checkpoint(ledger: Ledger, signer: Signer) -> str:
    """The state is published first, so a host that refuses it costs no event."""
    repository = ledger.repository
    index = ledger.index
    remote = choose_remote(ledger, None)
    sync = Sync(ledger, remote)
    sync.run()
    transport = SparseFetch(repository, remote, PATIENT_SECONDS)
    folder = STATE_BRANCHES if repository.config.get(ON_BRANCH) == "true" else STATE_REFS
    older = transport.tips([f"{folder}*"])
    with index.locked():
        tip = ledger.tip
        blob = repository.objects.add("blob", save_state(index))
        fields = {"state": blob, "rules": RULES_VERSION, "vouchers": vouchers(ledger) or None}
        given = Fields({name: value for name, value in fields.items() if value})
        judge(index.load, Event("", "checkpoint", signer.key, 0, given))
    ref = folder + blob
    if ref not in older:
        transport.push([f"{_commit_of(ledger, blob)}:{ref}"])

    def write(writer: Writer) -> str | None:
        if ledger.tip != tip:
            return None
        event = writer.write(Draft("checkpoint", fields), signer)
        writer.publish(tip)
        return event

    event = ledger.transact(write)
    sync.run()
    # On the side of a merge, other events come before it than those that its state has.
    if not event or not continues(repository, ledger.tip, event):
        is_in_use = ref in older or _is_named_by_another(ledger, blob, event, tip)
        _remove(transport, [] if is_in_use else [ref])
        message = "the ledger moved while the checkpoint was being signed"
        raise Overtaken("overtaken", message, "run the command again")
    _remove(transport, [each for each in older if each != ref])
    with index.locked():
        index.set("vouched", str(index.length()))
    return event


def vouchers(ledger: Ledger) -> list[str]:
    """The keys on whose word this clone has its state. None, if it has replayed everything itself."""
    return ledger.index.get("vouchers").splitlines()


def events_since_checkpoint(ledger: Ledger) -> int:
    latest = "SELECT coalesce(max(seq), 0) FROM events WHERE kind = 'checkpoint' AND void IS NULL"
    return ledger.index.length() - int(ledger.index.query(latest)[0][0])


def _is_named_by_another(ledger: Ledger, blob: str, own: str | None, tip: str) -> bool:
    """Whoever has won the race may have begun at the same `tip`, and so have vouched for the same state."""
    since = "kind = 'checkpoint' AND void IS NULL AND seq > (SELECT seq FROM events WHERE id = ?)"
    others = (entry for entry in ledger.index.entries(since, (tip,)) if entry.id != own)
    return any(fields_of(ledger, entry).line("state") == blob for entry in others)


def _commit_of(ledger: Ledger, blob: str) -> str:
    """With the earlier documents of open tasks, which the newest view no longer has."""
    repository = ledger.repository
    objects = repository.objects
    messages = (commit.partition(b"\n\n")[2] for _, commit in read_blobs(repository, documented_events(ledger.index)))
    named = (Fields(parse_message(message)[2]) for message in messages)
    documents = {fields.object_id("blob") for fields in named if "blob" in fields and "file" in fields}
    files = {STATE_FILE: blob} | {document: document for document in documents}
    tree = write_tree(objects.add, {name.encode(): (FILE, bytes.fromhex(each)) for name, each in files.items()})
    message = b"The state of a checkpoint\n"
    commit = objects.add("commit", build_commit(tree, [], "git automaton", int(time.time()), message, None))
    objects.flush()
    return commit


def _remove(transport: SparseFetch, refs: list[str]) -> None:
    """One that stays costs only space, and the next checkpoint tries again."""
    if refs:
        with suppress(Rejected):
            transport.push([f":{ref}" for ref in refs])

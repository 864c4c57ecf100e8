"""A change whose conflict in free paths has been resolved: recognising it, and making the judged one again from it.

The ledger names the judged files by one id, so a clone that never had them needs the free ones too, as they were.
What is worked out here is a guess, and counts only if it gives the very trees that the ledger names.
"""

from __future__ import annotations

import base64
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from gitflow_agent.changes.free_paths import FreePaths
from gitflow_agent.changes.measure import is_same_change, origin_tree, replay_change
from gitflow_agent.git.diffs import FileChange, changed_files, content_of
from gitflow_agent.git.merges import apply_changes, merge_trees, narrow
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.trees import FILE, Entry, TreeEditor
from gitflow_agent.ledger.pins import has_trees
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.ids import TreeId
from gitflow_agent.rules.line_edits import LineEdit, line_edits
from gitflow_agent.rules.state import Change

JUDGED_TRAILER = "Automaton-Judged"
_IN_MESSAGE = re.compile(rf"^[ \t]*{JUDGED_TRAILER}: ([\w+/=]+)$".encode(), re.MULTILINE)
_TRAILER_WIDTH = 54
_TRAILER_BYTES = 8 * 1024 * 1024
_SHARED_LINES = 4
"""Two entries of a changelog may both have brought its new heading, and a blank line after them."""


def holds_change(ledger: Ledger, change: Change, before: TreeId, after: TreeId) -> bool:
    """As `is_same_change`, and also after a conflict that was in free paths alone."""
    repository = ledger.repository
    if is_same_change(repository, change, before, after):
        return True
    free = FreePaths(ledger)
    if not free or before == after:
        return False
    is_known = has_trees(repository, change) or rebuild_from_resolution(repository, free, change, before, after)
    return is_known and free.is_resolved_by(replay_change(repository, change, before), after)


def rebuild_from_resolution(
    repository: Repository, free: FreePaths, change: Change, before: TreeId, after: TreeId, message: bytes = b""
) -> bool:
    """If it can, this clone has the change's trees, in memory. `message` is that of the commit which has `after`."""
    origin = origin_tree(repository, change) if free else None
    if origin is None or origin == before:
        return False
    undone = merge_trees(repository, before, origin, after)
    files = changed_files(repository, origin, undone.tree)

    def is_judged(guess: list[FileChange]) -> bool:
        tree = apply_changes(repository, guess, origin).tree
        return narrow(repository, origin, tree) == (change["base"], change["result"])

    if (told := _told_by(repository, message, origin)) and is_judged([*free.others(files), *told]):
        return True
    if not free.has_all_conflicts(undone):
        return False
    merged = [each for each in files if each.path not in undone.conflicts]
    conflicted = [each for each in changed_files(repository, before, after) if each.path in undone.conflicts]
    guesses = [_without_the_trunks_lines(repository, each, origin) for each in conflicted]
    return any(is_judged([*merged, *guess]) for guess in zip(*guesses, strict=True))


def judged_trailers(ledger: Ledger, change: Change, before: TreeId, after: TreeId) -> list[str]:
    """For a landing whose resolution no guess undoes: how the judged change edited the free files."""
    from gitflow_agent.ledger.screening import Screen

    repository = ledger.repository
    free = FreePaths(ledger)
    if not free or not free.is_resolved_by(replay_change(repository, change, before), after):
        return []
    if rebuild_from_resolution(repository, free, change, before, after):
        return []
    told = []
    for each in (each for each in changed_files(repository, change["base"], change["result"]) if each.path in free):
        edits = line_edits(_lines(repository, each.old), _lines(repository, each.new))
        texts = [(edit.start, edit.end, b"".join(edit.lines).decode("latin-1")) for edit in edits]
        # The resolution may have been what took a credential out.
        if any(Screen(repository).masked(text) != text for _, _, text in texts):
            return []
        told.append((each.path, each.new[0].decode() if each.new else "", texts))
    packed = base64.b64encode(zlib.compress(json.dumps(told).encode())).decode()
    return [f"{JUDGED_TRAILER}: {packed[at : at + _TRAILER_WIDTH]}" for at in range(0, len(packed), _TRAILER_WIDTH)]


def _told_by(repository: Repository, message: bytes, origin: TreeId) -> list[FileChange]:
    """Anybody can write a trailer, so one that is malformed tells nothing."""
    there = TreeEditor(repository.objects, origin)
    files = {}
    try:
        packed = base64.b64decode(b"".join(_IN_MESSAGE.findall(message)))
        for path, mode, texts in json.loads(zlib.decompressobj().decompress(packed, _TRAILER_BYTES) or b"[]"):
            old = there.get(path)
            edits = [LineEdit(start, end, [text.encode("latin-1")]) for start, end, text in texts]
            new = _stored(repository, mode.encode(), _edited(_lines(repository, old), edits)) if mode else None
            files[path] = FileChange(path, old, new)
    except (ValueError, TypeError, AttributeError, RecursionError, zlib.error):
        return []
    return list(files.values())


def _without_the_trunks_lines(repository: Repository, landed: FileChange, origin: TreeId) -> Iterator[FileChange]:
    """Guesses at the judged file, for a resolution that kept what both sides wrote."""
    old = TreeEditor(repository.objects, origin).get(landed.path)
    original = _lines(repository, old)
    trunk = _lines(repository, landed.old)
    by_trunk = line_edits(original, trunk)
    own: dict[tuple[int, int], list[bytes]] = defaultdict(list)
    for edit in line_edits(trunk, _lines(repository, landed.new)):
        own[_position_before(by_trunk, edit.start), _position_before(by_trunk, edit.end)] += edit.lines
    theirs = {edit.end: edit.lines for edit in by_trunk}
    for leading, trailing in product(range(_SHARED_LINES + 1), range(2)):
        edits = []
        for (start, end), lines in own.items():
            beside = theirs.get(end, [])
            edits.append(LineEdit(start, end, [*beside[:leading], *lines, *beside[len(beside) - trailing :]]))
        mode = landed.new[0] if landed.new else FILE
        yield FileChange(landed.path, old, _stored(repository, mode, _edited(original, edits)))


def _position_before(edits: list[LineEdit[bytes]], position: int) -> int:
    """Where a place between two lines was before the edits."""
    shift = 0
    for edit in edits:
        if position <= edit.start + shift:
            break
        if position <= edit.start + shift + len(edit.lines):
            return edit.end
        shift += len(edit.lines) - (edit.end - edit.start)
    return position - shift


def _edited(lines: list[bytes], edits: list[LineEdit[bytes]]) -> bytes:
    parts: list[bytes] = []
    position = 0
    for edit in edits:
        parts += [*lines[position : max(position, edit.start)], *edit.lines]
        position = max(position, edit.start, edit.end)
    return b"".join([*parts, *lines[position:]])


def _lines(repository: Repository, entry: Entry | None) -> list[bytes]:
    return content_of(repository, entry).splitlines(keepends=True)


def _stored(repository: Repository, mode: bytes, content: bytes) -> Entry:
    return mode, bytes.fromhex(repository.objects.add("blob", content))

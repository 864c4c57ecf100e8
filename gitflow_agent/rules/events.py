"""An event, and the commit message that carries it."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.text import one_line, shorten

EVENT_LIMIT = 2 * 1024 * 1024
DOCUMENT_LIMIT = 1024 * 1024
_KIND = "Automaton-Event"
_ROOT = "Automaton-Root"
_NESTING_LIMIT = 4
_SUMMARY_FIELDS = ("to", "phase", "title", "branch", "reason", "text")
_encode = json.JSONEncoder(ensure_ascii=False).encode


class Event(NamedTuple):
    """A correctly signed commit of this ledger. `document` is the file of its own tree that it names, if any."""

    id: str
    kind: str
    signer: str
    time: int
    fields: Fields
    document: bytes | None = None


def summarise(kind: str, values: Mapping[str, Any]) -> str:
    """One line for people, made from the fields alone."""
    subject = values.get("task") or values.get("loop")
    detail = next((values[name] for name in _SUMMARY_FIELDS if values.get(name)), None)
    line = kind + (f" {subject}" if subject else "") + (f": {detail}" if detail else "")
    return one_line(shorten(line, 120))


def format_message(kind: str, root: str, values: Mapping[str, Any]) -> bytes:
    lines = [summarise(kind, values), "", f"{_KIND}: {kind}", f"{_ROOT}: {root or 'this commit'}"]
    for name, value in values.items():
        if value is not None:
            encoded = _encode(value)
            try:
                encoded.encode()
            except UnicodeEncodeError:
                raise Refusal("bad_input", "the text is not valid UTF-8", "give it again in UTF-8") from None
            # `git log` shows this text, so anything that a terminal would act on is escaped.
            lines.append(f"{name}: {encoded if one_line(encoded) == encoded else json.dumps(value)}")
    return ("\n".join(lines) + "\n").encode()


def parse_message(message: bytes) -> tuple[str, str, dict[str, Any]]:
    """The kind, the root (empty in the root itself) and the fields."""
    try:
        _summary, _blank, kind_line, root_line, *lines = message.decode().removesuffix("\n").split("\n")
        values = {name: _decode(value) for name, value in (line.split(": ", 1) for line in lines)}
        _encode(values).encode()
    except (ValueError, RecursionError):
        raise Refusal("malformed", "the message is not an event") from None
    kind_label, _, kind = kind_line.partition(": ")
    root_label, _, root = root_line.partition(": ")
    # Without a nesting limit of our own, the verdict would depend on each Python's recursion limit.
    if (kind_label, root_label) != (_KIND, _ROOT) or len(values) != len(lines) or _too_deep(values, _NESTING_LIMIT):
        raise Refusal("malformed", "the message is not an event")
    return kind, "" if root == "this commit" else root, values


def _table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key could hide a value from the check on nesting."""
    if len(table := dict(pairs)) < len(pairs):
        raise ValueError("repeated key")
    return table


_decode = json.JSONDecoder(object_pairs_hook=_table).decode


def _too_deep(value: Any, room: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return room == 0 or any(_too_deep(item, room - 1) for item in items if not isinstance(item, str))

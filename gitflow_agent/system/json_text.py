"""JSON that a person keeps, with comments: reading it, and adding and taking away without disturbing the rest."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

Keys = tuple[str | int, ...]
# A string or comment that never ends is matched too, or each of many would be searched to the end of the text.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_OPEN_COMMENT = r"/\*(?!.*?\*/).*"
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}},:]|[^\s\[\]{{}},:"]+')
_NESTING = {"[": 1, "{": 1, "]": -1, "}": -1}


class _Item(NamedTuple):
    """A member of an object or a list. `lead` is where the token before it ends, and `value` where its value begins."""

    key: str | int
    lead: int
    start: int
    value: int
    end: int


def parse(text: str) -> Any:
    """Takes comments and trailing commas, as several harnesses do. Raises ValueError."""
    return json.loads(_blank(r",(?=\s*[\]}])", _bare(text)))


def insert(text: str, keys: Keys, key: str | None, value: Any) -> str:
    """Puts `value` first in the object or list at `keys`."""
    bare = _bare(text)
    at = _find(bare, keys) + 1
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r'^([ \t]+)"', bare, re.MULTILINE)) else "  "
    outer = newline + step * len(keys)
    member = (f"{json.dumps(key)}: " if key else "") + json.dumps(value, indent=step)
    ending = ""
    if _items(bare, at - 1):
        ending = ","
    elif bare[at] in "]}":
        ending = outer
    return text[:at] + f"\n{member}".replace("\n", outer + step) + ending + text[at:]


def delete(text: str, keys: Keys) -> str:
    """Undoes `insert`, wherever the member has got to since."""
    bare = _bare(text)
    items = _items(bare, _find(bare, keys[:-1]))
    item = next(item for item in reversed(items) if item.key == keys[-1])
    start = len(text[: item.start].rstrip())
    if comma := re.compile(r"\s*,").match(bare, item.end):
        return text[:start] + text[item.end : comma.end() - 1] + text[comma.end() :]
    if len(items) > 1:
        return text[: item.lead - 1] + text[item.lead : start] + text[item.end :]
    is_left_empty = start == item.lead and text[item.end :].lstrip()[0] in "]}"
    return text[:start] + (text[item.end :].lstrip() if is_left_empty else text[item.end :])


def _bare(text: str) -> str:
    """With spaces for comments and a byte-order mark, so that every position stays the same."""
    return _blank(r"\A\ufeff|//[^\r\n]*|/\*.*?\*/", text)


def _blank(pattern: str, text: str) -> str:
    kept = f"{_STRING}|{_OPEN_COMMENT}"
    return re.sub(f"({kept})|{pattern}", lambda found: found[1] or " " * len(found[0]), text, flags=re.DOTALL)


def _find(bare: str, keys: Keys) -> int:
    at = len(bare) - len(bare.lstrip())
    for key in keys:
        at = next(item.value for item in reversed(_items(bare, at)) if item.key == key)
    return at


def _items(bare: str, at: int) -> list[_Item]:
    items: list[_Item] = []
    tokens: list[re.Match[str]] = []
    depth = 0
    lead = at + 1
    for token in _TOKEN.finditer(bare, at + 1):
        if depth or token[0] not in (",", "]", "}"):
            tokens.append(token)
            depth += _NESTING.get(token[0], 0)
            continue
        if tokens:
            is_member = bare[at] == "{"
            key = json.loads(tokens[0][0]) if is_member else len(items)
            value = tokens[2] if is_member else tokens[0]
            items.append(_Item(key, lead, tokens[0].start(), value.start(), tokens[-1].end()))
        if token[0] != ",":
            break
        tokens = []
        lead = token.end()
    return items

"""What an agent tells the loop: one JSON object, in the result file or at the end of its last message."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.agents.protocol import Result, Role
from gitflow_agent.rules.text import shorten

_FILE_LIMIT = 1024 * 1024
_TEXT_LIMIT = 8000
_SEARCHED = 4 * _TEXT_LIMIT
_LARGEST = 10**9
_ANSWERS = ("score", "next_hint", "question", "scope")


class Reply(NamedTuple):
    """The fields that are sound. `fault` names those that are not."""

    score: float | None = None
    next_hint: str | None = None
    question: str | None = None
    cost_usd: float | None = None
    input_tokens: float | None = None
    output_tokens: float | None = None
    fault: str = ""
    remarks: str = ""
    """For the person. A file that has anything else under this name is not faulted for it."""
    scope: tuple[str, ...] = ()
    """Nor for this."""

    def added_to(self, result: Result) -> Result:
        result = result._replace(score=self.score, next_hint=self.next_hint, question=self.question, scope=self.scope)
        if self.fault and result.outcome == "finished":
            return result._replace(outcome="failed", detail=self.fault, score=None)
        return result


def read_reply(result_file: Path | None, last_message: str = "") -> Reply:
    """The file counts if anything is in it. A message says nothing of spend: a model does not know its own."""
    try:
        content = b""
        if result_file and result_file.is_file():
            with result_file.open("rb") as file:
                content = file.read(_FILE_LIMIT + 1)
        if len(content) > _FILE_LIMIT:
            return Reply(fault="the result file is larger than 1 MiB")
        fields = json.loads(content) if content.strip() else _closing_object(last_message)
    except (OSError, ValueError, RecursionError) as error:
        return Reply(fault=f"the result file is not JSON: {error}")
    return _checked(fields) if isinstance(fields, dict) else Reply(fault="the result file is not a JSON object")


def reply_schema(role: Role) -> dict[str, object]:
    """For a harness that can hold its model to one. Strict schemas have no optional field, so those may be null."""
    fields: dict[str, object] = {"next_hint": {"type": "string"}, "question": {"type": ["string", "null"]}}
    if role == "verify":
        fields["score"] = {"type": "number", "description": "From 0 to 1."}
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def without_reply(message: str) -> str:
    """A last message as a person wants to read it: without the object that it ends with for the loop."""
    start, fields = _closing(message)
    return re.sub(r"(?:^|\n)```\w*\s*$", "", message[:start]) if fields.keys() & _ANSWERS else message


def globs_in(value: object) -> tuple[str, ...]:
    """From a list, or from one text with commas."""
    listed = re.split(r",(?![^{]*})|\n", value) if isinstance(value, str) else value
    if not isinstance(listed, list):
        return ()
    return tuple(filter(None, (each.strip("` \t\r") for each in listed if isinstance(each, str))))


def amount(value: object) -> float | None:
    """A count or a cost that can be added up: finite, and not negative."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        return None
    return min(value, _LARGEST)


def _closing_object(message: str) -> dict[str, object]:
    return {name: value for name, value in _closing(message)[1].items() if name in _ANSWERS}


def _closing(message: str) -> tuple[int, dict[str, object]]:
    """Where it begins. Only at the very end, so that JSON which the agent merely quotes is not taken for its answer."""
    text = message.rstrip("` \t\r\n")
    if text.endswith("}"):
        for start in re.compile(r'\{\s*"').finditer(text, max(0, len(message) - _SEARCHED)):
            with suppress(ValueError, RecursionError):
                return start.start(), json.loads(text[start.start() :], strict=False)
    return len(message), {}


def _checked(fields: Mapping[str, object]) -> Reply:
    faults = []

    def note_fault(name: str, wanted: str) -> None:
        if (value := fields.get(name)) is not None:
            faults.append(f"`{name}` must be {wanted}, not {shorten(json.dumps(value), 40)}")

    def text(name: str) -> str | None:
        if isinstance(value := fields.get(name), str):
            return shorten(value.encode(errors="replace").decode().strip(), _TEXT_LIMIT) or None
        note_fault(name, "text")
        return None

    def number(name: str, wanted: str = "a number that is not negative", most: float = math.inf) -> float | None:
        if (value := amount(fields.get(name))) is not None and value <= most:
            return value
        note_fault(name, wanted)
        return None

    reply = Reply(
        score=number("score", "a number from 0 to 1", most=1),
        next_hint=text("next_hint"),
        question=text("question"),
        cost_usd=number("cost_usd"),
        input_tokens=number("input_tokens"),
        output_tokens=number("output_tokens"),
    )
    remarks = fields.get("remarks")
    return reply._replace(
        fault="; ".join(faults),
        remarks=remarks if isinstance(remarks, str) else "",
        scope=globs_in(fields.get("scope")),
    )

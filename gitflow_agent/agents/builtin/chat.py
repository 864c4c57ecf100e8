"""The JSON of chat completions. What a server sends is read into records here, and our messages are written here."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from gitflow_agent.agents.builtin.actions import Action, checked, parse_text, without_thoughts
from gitflow_agent.agents.replies import amount

Json = dict[str, Any]
_REASONING = ("reasoning_content", "reasoning_details")


class ReportedUsage(NamedTuple):
    """Zero where the server did not say."""

    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: float = 0
    total_tokens: float = 0
    cost_usd: float = 0


class ToolCall(NamedTuple):
    id: str
    """Empty if the server gave none."""
    action: Action
    extras: Mapping[str, object]
    """Whatever else the provider put there, and may want to see again."""


class ModelMessage(NamedTuple):
    text: str
    calls: tuple[ToolCall, ...] = ()
    reasoning: Mapping[str, object] = {}
    """The provider's own fields, which go back to it with the calls."""

    @property
    def actions(self) -> list[Action]:
        return [call.action for call in self.calls] or parse_text(self.text)

    def with_call_ids(self, turn: int) -> ModelMessage:
        """Servers refuse a history in which a call has no id, even those that gave it none."""
        calls = (call._replace(id=call.id or f"call_{turn}_{index}") for index, call in enumerate(self.calls))
        return self._replace(calls=tuple(calls))


class Completion(NamedTuple):
    message: ModelMessage
    as_sent: str
    """The JSON of the message, for the log."""
    is_cut_off: bool
    usage: ReportedUsage


class Malformed(NamedTuple):
    """A reply with no message in it. It is charged all the same."""

    as_sent: str
    usage: ReportedUsage


def read_completion(content: bytes) -> Completion | Malformed:
    usage = message = reason = None
    with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
        reply = json.loads(content)
        usage = reply.get("usage")
        message = reply["choices"][0]["message"]
        reason = reply["choices"][0].get("finish_reason")
    as_sent = json.dumps(message) if message else ""
    if not isinstance(message, dict):
        return Malformed(as_sent, _read_usage(usage))
    return Completion(_read_message(message), as_sent, reason == "length", _read_usage(usage))


def text_message(role: Literal["system", "user", "assistant"], text: str) -> Json:
    return {"role": role, "content": text}


def calls_message(message: ModelMessage) -> Json:
    """With the arguments as we understood them: servers refuse a history with broken ones."""
    calls = []
    for call in message.calls:
        function = {"name": call.action.tool, "arguments": json.dumps(call.action.arguments, ensure_ascii=False)}
        calls.append({"id": call.id, "type": "function", "function": function, **call.extras})
    return {"role": "assistant", "content": message.text or None, "tool_calls": calls, **message.reasoning}


def result_message(call: ToolCall, result: str) -> Json:
    return {"role": "tool", "tool_call_id": call.id, "content": result}


def _read_usage(usage: object) -> ReportedUsage:
    if not isinstance(usage, dict):
        return ReportedUsage()
    return ReportedUsage(
        prompt_tokens=int(_number(usage, "prompt_tokens")),
        cached_tokens=int(_number(usage.get("prompt_tokens_details"), "cached_tokens")),
        completion_tokens=_number(usage, "completion_tokens"),
        total_tokens=_number(usage, "total_tokens"),
        cost_usd=_number(usage, "cost"),
    )


def _number(table: object, name: str) -> float:
    return (amount(table.get(name)) or 0) if isinstance(table, dict) else 0


def _read_message(message: Json) -> ModelMessage:
    # Half of a surrogate pair is valid JSON, and could not be sent back.
    message = json.loads(json.dumps(message, ensure_ascii=False).encode(errors="replace"))
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(str(part.get("text") or "") for part in content if isinstance(part, dict))
    text = without_thoughts(content) if isinstance(content, str) else ""
    listed = message.get("tool_calls")
    calls = [_read_call(call) for call in listed if _is_call(call)] if isinstance(listed, list) else []
    return ModelMessage(text, tuple(calls), {key: message[key] for key in _REASONING if message.get(key)})


def _is_call(call: object) -> bool:
    return isinstance(call, dict) and isinstance(call.get("function"), dict)


def _read_call(call: Json) -> ToolCall:
    action = checked(call["function"].get("name"), call["function"].get("arguments"))
    extras = {key: value for key, value in call.items() if key not in ("id", "type", "function", "index")}
    return ToolCall(str(call.get("id") or ""), action, extras)

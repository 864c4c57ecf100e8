"""The messages of a call: each goes to the live view, and as a line of JSON to the local log."""

from __future__ import annotations

import json
import os
from typing import Literal

from gitflow_agent.agents.child import TRANSCRIPT
from gitflow_agent.agents.protocol import Call, Message
from gitflow_agent.rules.text import one_line, shorten

Party = Literal["orchestrator", "coder", "tester", "arbiter", "loop"]
Type = Literal[
    "assess", "context", "route", "assign", "tool", "report", "checks", "repair", "verdict", "usage", "notice"
]
# Shorter ones are placeholders for local servers, such as `none`, and occur in ordinary text.
_SHORTEST_KEY = 16


class Journal:
    def __init__(self, call: Call, key: str) -> None:
        self._call = call
        self._key = key
        call.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def send(self, type: Type, sender: Party, recipient: Party, text: str, **details: object) -> None:
        """`text` is for a person to read at a glance."""
        payload = json.loads(self.without_key(json.dumps({"text": text, **details})))
        payload["text"] = one_line(shorten(" ".join(payload["text"].split()), 200))
        message = Message(type, sender, recipient, payload)
        path = self._call.folder / TRANSCRIPT
        with open(path, "a", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
            log.write(json.dumps(message._asdict()) + "\n")
        self._call.report(message)

    def without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_KEY else text

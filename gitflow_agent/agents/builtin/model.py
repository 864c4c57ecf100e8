"""A model in use, with what this call has learnt about it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from gitflow_agent.agents.models.sizing import LARGEST_BUDGET, Sizing, size_model
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.settings import Settings

_LONGEST_OUTPUT = 6000
_NAMED_WINDOW = re.compile(r"context (?:size \(|length is )(\d{3,9})")


def standard_model(
    repository: Repository, settings: Settings, name: str | None, env: Mapping[str, str], load: bool
) -> tuple[str, Sizing]:
    sizing = size_model(repository, settings, "builtin", name, env, load)
    if sizing.model is None:
        silence = ", and the endpoint lists none" if sizing.is_silent else ""
        hint = 'put `model = "NAME"` in your own config.toml' + (", or start the server" if silence else "")
        raise Refusal("no_model", f"no model is named for the built-in agent{silence}", hint)
    return sizing.model.value, sizing


class Model:
    def __init__(self, name: str, sizing: Sizing, settings: Settings) -> None:
        self.name, self.sizing = name, sizing
        window, protocol = min(sizing.window.value, 2 * LARGEST_BUDGET), settings.models.protocol
        self.reply_tokens: int = min(settings.models.reply_tokens, window // 4)
        self.uses_tags: bool = protocol == "text" or (protocol == "auto" and sizing.served.has_tools is False)
        self.has_acted = False
        self.overflow = ""
        """What the server said when a prompt last did not fit."""
        self._room = window - self.reply_tokens
        self._density = 1.0

    @property
    def room(self) -> int:
        """The largest prompt, as we estimate sizes."""
        return int(self._room / self._density)

    @property
    def output_tokens(self) -> int:
        """The most that one tool may show."""
        return min(self.room // 5, _LONGEST_OUTPUT)

    def real_tokens(self, estimate: int) -> int:
        return int(estimate * self._density)

    def calibrate(self, estimate: int, told: int | None) -> None:
        """Some text takes more tokens than we reckon. No tokenizer takes more than one a byte."""
        self._density = min(3.0, max(1.0, (told or 0) / estimate))

    def overflowed(self, estimate: int, cause: str) -> None:
        """Believes a smaller window that the server names, and otherwise takes a third off the prompt."""
        self.overflow = cause
        if (named := _NAMED_WINDOW.search(cause)) and (window := int(named[1])) < self._room + self.reply_tokens:
            self.reply_tokens = min(self.reply_tokens, window // 4)
            self._room = window - self.reply_tokens
        else:
            self._room = self.real_tokens(estimate) * 2 // 3

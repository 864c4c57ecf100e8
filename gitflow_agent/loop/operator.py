"""The person who gave a command, as far as making and running loops needs them."""

from __future__ import annotations

from typing import Protocol

from gitflow_agent.ledger.signers import Signer
from gitflow_agent.loop.terms import Mandate


class Operator(Protocol):
    def say(self, *messages: str) -> None: ...

    def consent(self, mandate: Mandate) -> Signer:
        """Shows it, and gets the key to sign it with. Raises a `Refusal` if they cannot or will not."""

    def publish(self) -> None:
        """Shares what they have signed."""

    def note_unused_key(self) -> None:
        """Nothing needed their signature."""

    def usage_error(self, message: str) -> Exception:
        """For flags that do not fit the loop that they are about."""

"""What flags ask of one run, or of a loop."""

from __future__ import annotations

from typing import NamedTuple


class Caps(NamedTuple):
    """None leaves it to the policy or the mandate."""

    iterations: int | None = None
    cost_usd: float | None = None
    tokens: int | None = None
    agent_seconds: float | None = None
    seconds: float | None = None

    @property
    def agent_minutes(self) -> float | None:
        return self.agent_seconds / 60 if self.agent_seconds else None

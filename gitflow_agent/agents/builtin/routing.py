"""Judging a task, and choosing a model for it. Both are plain rules, so they cost no request."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from gitflow_agent.agents.memory import TrackRecord

Difficulty = Literal["easy", "medium", "hard"]
TIERS = ("light", "standard", "strong")
# Of one attempt, for pricing a model that has no record yet.
TYPICAL_INPUT_TOKENS = 30_000
TYPICAL_OUTPUT_TOKENS = 4_000
_FAIR_TRIAL = 5
_POOR_RATE = 0.4
_INTENTS = {
    "docs": r"^(?:document|reword)\b|^(?:fix|correct|update|write|add|improve)\b(?: \w+)? "
    r"(?:typos?|readme|docs|documentation|changelog)\b(?: (?:in|for|of|on)\b|\W*$)",
    "tests": r"^(?:add|write)\b(?: \w+)? tests\b",
    "fix": r"\b(?:fix|bug|crash|regression|broken)",
    "refactor": r"^(?:refactor|rename|extract|simplify|tidy|move|clean)\b",
}
_HARD = re.compile(
    r"\b(concurren|deadlock|race cond|thread|secur|authent|authoris|authoriz|crypt|migrat|architect|protocol|parser"
    r"|transaction|distributed|optimi[sz]|algorithm)"
)


class Assessment(NamedTuple):
    intent: str
    difficulty: Difficulty
    tokens: int


class Route(NamedTuple):
    tier: str
    reason: str


def assess(title: str, spec: str, tokens: int) -> Assessment:
    """`tokens` is the subtask's estimate."""
    intent = next((name for name, pattern in _INTENTS.items() if re.search(pattern, title.lower())), "feature")
    subjects = len(set(_HARD.findall(f"{title}\n{spec}".lower())))
    if intent != "docs" and (subjects >= 2 or tokens > 20_000):
        return Assessment(intent, "hard", tokens)
    return Assessment(intent, "easy" if intent == "docs" or (not subjects and tokens < 3000) else "medium", tokens)


def route(
    names: Mapping[str, str],
    difficulty: Difficulty,
    failures: int,
    records: Mapping[str, TrackRecord],
    money_left: float | None,
    price: Callable[[str], float | None],
) -> Route:
    """`names` has the tiers that are configured, and `price` tells what a typical attempt costs."""
    tiers = [tier for tier in TIERS if tier in names]
    models = [names[tier] for tier in tiers]
    wanted = {"easy": "light", "hard": "strong"}.get(difficulty, "standard")
    at = tiers.index(wanted if wanted in tiers else "standard")
    top = len(tiers) - 1
    reason = f"the work is {difficulty}" if len(tiers) > 1 else "it is the only one"
    tried = {model: record for model, record in records.items() if record.attempts >= _FAIR_TRIAL}

    def seldom_succeeds(model: str) -> bool:
        return model in tried and tried[model].successes < _POOR_RATE * tried[model].attempts

    def cost(model: str) -> float:
        return tried[model].cost_usd / tried[model].attempts if model in tried else price(model) or 0

    while at < top and seldom_succeeds(models[at]):
        reason = f"{models[at]} seldom succeeds here"
        at += 1
    if failures and at < top:
        reason = "the last try failed"
        at = min(top, at + failures)
    while at > 0 and money_left is not None and cost(models[at]) > money_left:
        reason = "the budget is nearly spent"
        at -= 1
    return Route(tiers[at], reason)

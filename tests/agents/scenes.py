"""What the scripted model does to a harness, and what the harness's adapter must make of it."""

import pytest

from gitflow_agent.agents.registry import make_agent
from gitflow_agent.settings import load_settings
from tests.model_server import Reply, Tokens, fail

VERDICT = 'Nothing here is about a rate limit or 429.\n```json\n{"score": 0.9, "next_hint": "Keep it so."}\n```'
# 3,000 tokens in, 800 from the cache and 300 out, at each model's prices. Copilot's model has none.
COSTS = {"claude": 0.01374, "codex": 0.0244, "gemini": 0.00687, "opencode": 0.0135, "copilot": None, "aider": 0.0159}
SCENES = ("finished", "rate_limited", "unauthorised")


def agent(name):
    return make_agent(name, None, load_settings(None))


def script(harness, folder, scene):
    if scene == "unauthorised":
        return lambda request: fail(401)
    write = harness.write("a.txt" if harness.name == "aider" else folder / "a.txt", "hi\n")
    write.usage = Tokens(1000, 200, 300, 50)
    # aider asks again only after a reply that names a file which it was not shown.
    first = Reply("Show me README.md.", usage=write.usage) if harness.name == "aider" else write
    if scene == "rate_limited":
        return [first, *[fail(429, {"Retry-After": "1"})] * 99]
    return [first, Reply(VERDICT, usage=Tokens(2000, 100, 500, 20))]


def assert_understood(name, scene, result):
    assert result.outcome == scene, result
    counts = [(each.input_tokens + each.cache_read_tokens, each.output_tokens) for each in result.usage]
    if scene == "finished":
        assert (result.score, result.next_hint, result.detail) == (0.9, "Keep it so.", "")
        assert counts == [(3800, 300)] and result.usage[0].cache_read_tokens == (0 if name == "aider" else 800)
        assert result.usage[0].cost_usd == pytest.approx(COSTS[name]), result
    else:
        assert counts == [(1300, 200) if scene == "rate_limited" else (0, 0)]
        assert result.detail.startswith(f"{name}: ") and result.score is None
    assert result.usage_is_whole

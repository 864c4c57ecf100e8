import pytest

from gitflow_agent.agents.models.vram import GIB, window_within


@pytest.mark.parametrize(
    ("gigabytes", "model", "tokens"),
    [(8, "qwen2.5-coder:7b", 24576), (24, "Qwen3-32B-1M", 19456), (8, "nameless", 19456), (8, "llama3:70b", 8192)],
)
def test_the_formula_for_vram(gigabytes, model, tokens):
    assert window_within(gigabytes * GIB, model, None, None) == tokens

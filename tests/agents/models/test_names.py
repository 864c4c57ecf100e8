import pytest

from gitflow_agent.agents.models.names import find_model


@pytest.mark.parametrize(
    ("agent", "files", "name"),
    [
        (
            "builtin",
            {".env": '\ufeffA=1\r\nexport OPENAI_MODEL = "m:7b" # ours\r\n', "config.yaml": "model: x"},
            "m:7b",
        ),
        ("builtin", {"config.yaml": "llm:\n  model: org/m\n"}, "org/m"),
        (
            "builtin",
            {
                ".env": "MODEL=sk-a-key\nLLM_MODEL=http://127.0.0.1/x\n",
                "config.yaml": "model: [",
                "opencode.json": '{"model": "x"}',
            },
            None,
        ),
        ("claude", {".claude/settings.json": '{"model": "opus"}', ".env": "MODEL=x"}, "opus"),
        ("codex", {".codex/config.toml": 'model = "gpt-5.5"'}, "gpt-5.5"),
        ("gemini", {".gemini/settings.json": '{"model": {"name": "g"}}'}, "g"),
        ("opencode", {"opencode.jsonc": '{"a": "b//c", // x\n "model": "p/m",\n}'}, "p/m"),
        ("aider", {".aider.conf.yml": "model: a"}, "a"),
    ],
)
def test_the_models_name_is_found(tmp_path, monkeypatch, agent, files, name):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(text.encode())
    assert (find_model(agent, tmp_path, {}) or [None])[0] == name
    assert find_model(agent, tmp_path, {"AUTOMATON_MODEL": "mine"}) == ("mine", "the variable AUTOMATON_MODEL")

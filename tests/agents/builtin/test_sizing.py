import os

import pytest

from gitflow_agent.agents.builtin.routing import assess, route
from gitflow_agent.agents.memory import Record
from gitflow_agent.agents.models import sizing
from gitflow_agent.agents.models.endpoints import find_endpoint
from gitflow_agent.agents.models.estimates import estimate_plan, require_fit
from gitflow_agent.agents.models.names import find_model
from gitflow_agent.agents.models.vram import GIB, window_within
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.documents import parse_plan
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.settings import load_settings, settings_from
from tests.model_server import ModelServer

LLAMA = {
    "/v1/models": {
        "data": [{"id": "coder-7b", "owned_by": "llamacpp", "meta": {"n_ctx": 65536, "n_ctx_train": 131072}}]
    }
}
VLLM = {
    "/v1/models": {"data": [{"id": "base", "owned_by": "vllm", "max_model_len": 16384}, {"id": "m", "parent": "base"}]}
}
OLLAMA = {"/v1/models": {"data": [{"id": "m:latest", "owned_by": "library"}]}, "/api/ps": {"models": []}}


@pytest.fixture
def size(sandbox, server):
    repository = Repository.discover(sandbox.repo().path)

    def size(pages, model="auto", **settings):
        server.pages = pages
        settings = {"endpoint": server.url, "vram": "none", **settings}
        chosen = settings_from({"model": model} | {f"models.{name}": value for name, value in settings.items()})
        return sizing.size_model(repository, chosen, "builtin")

    return size


def test_the_window_comes_from_an_override_then_the_server_then_the_price_table(size):
    assert size(LLAMA, context="128k").window == (128_000, "the setting `models.context`")
    assert size(LLAMA, "gpt-4o").window == (65536, "the llama.cpp server")
    assert size(LLAMA).model == ("coder-7b", "the server, which has no other") and size(LLAMA).budget == 32768
    older = {
        "/v1/models": {"data": [{"id": "m", "owned_by": "llamacpp"}]},
        "/props": {"default_generation_settings": {"n_ctx": 2048}},
    }
    assert size(older).window.value == 2048
    assert size(VLLM, "m").window == (16384, "the vLLM server")
    assert size(OLLAMA, "m").window.value == 4096
    loaded = OLLAMA | {"/api/ps": {"models": [{"name": "m:latest", "context_length": 32768}]}}
    assert size(loaded, "m").window == (32768, "the Ollama server")
    assert size({}, "openai/gpt-4o").window == (128_000, "the price table")
    assert size({"/v1/models": {"data": [7, {"id": None}]}}, "unheard-of").window.value == 32768


def test_vram_caps_only_a_local_model(size, sandbox):
    assert size(LLAMA, vram="8GB").window == (24576, "the cap for this much VRAM; 65,536 from the llama.cpp server")
    assert size({}, "gpt-4o", vram="8GB").window.value == 128_000
    tool = sandbox.folder / "bin/nvidia-smi"
    tool.parent.mkdir()
    tool.write_text("#!/bin/sh\necho 4096; echo 4096\n")
    tool.chmod(0o755)
    sandbox.setenv(PATH=f"{tool.parent}:{os.environ['PATH']}")
    found = size(LLAMA, vram="auto")
    assert (found.vram, found.window.value) == ((8 * GIB, "nvidia-smi"), 24576)
    assert size({"/v1/models": {"data": [{"id": "gpt-4o"}]}}, vram="auto").vram is None


@pytest.mark.parametrize(
    ("gigabytes", "model", "tokens"),
    [(8, "qwen2.5-coder:7b", 24576), (24, "Qwen3-32B-1M", 19456), (8, "nameless", 19456), (8, "llama3:70b", 8192)],
)
def test_the_formula_for_vram(gigabytes, model, tokens):
    assert window_within(gigabytes * GIB, model, None, None) == tokens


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


def test_a_work_tree_gives_the_name_and_neither_key_nor_endpoint(desk):
    desk.settings["model"] = "auto"
    with ModelServer() as other:
        desk.repo.write({".env": f"OPENAI_MODEL=named\nOPENAI_BASE_URL={other.url}\nOPENAI_API_KEY=theirs\n"})
        desk.run("Advice.", role="orchestrate")
        (request,) = desk.server.requests
        assert (request.body["model"], request.headers["authorization"], other.requests) == ("named", "Bearer none", [])
        desk.repo.write({".automaton/config.toml": f'[models]\nendpoint = "{other.url}"\n'})
        with pytest.raises(Refusal, match="never taken from a work tree"):
            load_settings(desk.repo.path)


def test_a_key_goes_only_to_the_address_that_it_was_set_beside(sandbox, server):
    env, settings = {"OPENAI_API_KEY": "k\n", "OPENAI_BASE_URL": f"{server.url}/v1/"}, load_settings(None)
    assert (find_endpoint(settings, env).url, find_endpoint(settings, env).key) == (f"{server.url}/v1", "k")
    assert find_endpoint(settings_from({"models.endpoint": f"{server.url}/other"}), env).key == ""


def test_doctor_shows_each_figure_and_its_source(repo, sandbox, server):
    def lines():
        return {each.layer: each.message for each in sizing.examine(repo.ledger())}

    assert "endpoint" not in lines() and lines()["model"] == "no name was found"
    (sandbox.home / ".automaton").mkdir(exist_ok=True)
    (sandbox.home / ".automaton/config.toml").write_text(f'[models]\nendpoint = "{server.url}"\nvram = "8 GiB"\n')
    assert "did not list its models" in lines()["endpoint"]
    server.pages = LLAMA
    said = " ".join(repo.auto("doctor", code=None).text.split())
    assert "coder-7b, from the server" in said and "8.0 GiB, from the setting `models.vram`" in said
    assert "24,576 tokens, from the cap" in said and "12,288 tokens, half the context" in said


def test_a_plans_entries_are_estimated_and_those_too_large_are_named(sandbox):
    repo = sandbox.repo()
    repo.write({f"src/{name}.py": "x" * 30_000 for name in "abcde"})
    plan = "## One\nScope: src/a.py\n\nChange it.\n\n## All\n\nChange src/a.py src/b.py src/c.py src/d.py\n"
    estimates = estimate_plan(Repository.discover(repo.path), parse_plan(plan, "plan"), 8000)
    assert estimates == [("One", 2020, True), ("All", 8070, False)]
    require_fit(estimates[:1], 8000)
    with pytest.raises(Refusal, match=r"need more: `All` \(about 8,070\)$"):
        require_fit(estimates, 8000)


def test_tasks_are_judged():
    assert assess("Fix a typo in the README", "", 9000)[:2] == ("docs", "easy")
    assert assess("Add docs search", "", 9000)[:2] == ("feature", "medium")
    assert assess("Fix the deadlock", "Two threads wait.", 500)[:2] == ("fix", "hard")


def test_routing_goes_up_after_a_failure_and_down_near_the_budget():
    def tier(difficulty, failures=0, records=(), left=None, names=("light", "standard", "strong")):
        prices = {"light": 0.01, "standard": 0.1, "strong": 1}
        return route({name: name for name in names}, difficulty, failures, dict(records), left, prices.get)[0]

    assert [tier("easy", failures) for failures in range(4)] == ["light", "standard", "strong", "strong"]
    assert [tier("hard", left=left) for left in (2, 0.5, 0.05, 0)] == ["strong", "standard", "light", "light"]
    assert tier("hard", 2, names=["standard"]) == tier("easy", names=["standard", "strong"]) == "standard"
    assert [tier("easy", records={"light": Record(tries, 1)}) for tries in (4, 5)] == ["light", "standard"]
    assert tier("hard", records={"strong": Record(10, 9, 1.0)}, left=0.5) == "strong"

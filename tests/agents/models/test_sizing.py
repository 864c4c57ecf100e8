import os

import pytest

from gitflow_agent.agents.models import sizing
from gitflow_agent.agents.models.endpoints import find_endpoint
from gitflow_agent.agents.models.vram import GIB
from gitflow_agent.git.repository import Repository
from gitflow_agent.settings import load_settings, settings_from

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

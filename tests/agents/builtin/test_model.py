import pytest

from gitflow_agent.rules.errors import Refusal
from gitflow_agent.settings import load_settings
from tests.model_server import ModelServer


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

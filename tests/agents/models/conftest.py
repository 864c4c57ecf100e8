import pytest

from tests.model_server import ModelServer


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server

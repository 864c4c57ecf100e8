import gc
import os
from contextlib import closing
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.sandbox")

from tests.sandbox import Sandbox  # noqa: E402
from tests.warm_start import WarmStart  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_SANDBOX_NUMBERS = count()
# Imports and collection make millions of objects that stay. Looking for garbage among them is slow.
gc.set_threshold(100_000)


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the fault, fuzz, harness and hint tests at full length")
    parser.addoption("--afresh", action="store_true", help="replay no set-up step, and start every command cold")
    parser.addoption("--sha256", action="store_true", help="make every repository of the tests a SHA-256 one")


def pytest_configure(config):
    Sandbox.object_format = "sha256" if config.getoption("--sha256") else "sha1"


def pytest_xdist_auto_num_workers():
    """Tests often wait, for a time limit or a server."""
    return os.cpu_count() + 1


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture
def long(request):
    return request.config.getoption("--long")


@pytest.fixture
def only_when_long(long):
    if not long:
        pytest.skip("needs --long")


@pytest.fixture(scope="session")
def warm_start(tmp_path_factory):
    with closing(WarmStart(tmp_path_factory.mktemp("warm-start"))) as started:
        yield started


@pytest.fixture
def sandbox(request, tmp_path_factory, monkeypatch, warm_start):
    folder = tmp_path_factory.mktemp(f"sandbox-{next(_SANDBOX_NUMBERS):05}", numbered=False)
    if request.config.getoption("--afresh"):
        return Sandbox(folder.resolve(), monkeypatch)
    return Sandbox(folder.resolve(), monkeypatch, replay=True, warm_start=warm_start)


@pytest.fixture
def repo(sandbox):
    """Has a ledger and the hooks. Ada is its admin, and `standard` its workflow."""
    return sandbox.repo().init()


@pytest.fixture
def remote(sandbox, repo):
    """A bare repository that `repo` has pushed to and chosen as `origin`."""
    remote = sandbox.bare()
    repo.publish(remote)
    return remote


@pytest.fixture
def host(sandbox, remote):
    """Merges as a forge does: with git alone, and no hooks of ours."""
    return sandbox.clone(remote, "host", join=False)


@pytest.fixture
def guarded(repo, remote):
    """`repo`, with the gate installed at its remote."""
    repo.guard(remote)
    return repo

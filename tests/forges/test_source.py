import json
from importlib import metadata

import pytest

from gitflow_agent.forges.source import checked_source, own_source
from gitflow_agent.rules.errors import Refusal


@pytest.mark.parametrize(
    "source",
    ["gitflow-agent", ".", "vendor/tool", "-r x", "http://example.com/a.whl", "https://[", "https://e.com/${{ x }}"],
)
def test_a_source_that_others_could_choose_is_refused(source):
    with pytest.raises(Refusal, match="not an address"):
        checked_source(source)


@pytest.mark.parametrize("source", ["git+https://ada:hunter2@e.com/a.git", "https://e.com/a.whl?token=hunter2"])
def test_a_source_with_credentials_is_refused_without_showing_them(source):
    with pytest.raises(Refusal, match="credentials") as caught:
        checked_source(source)
    assert "hunter2" not in caught.value.message


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ({"url": "https://a:hunter2@e.com/a.git", "vcs_info": {"vcs": "git", "commit_id": "c0"}}, "git+https://e.com/a.git@c0"),
        ({"url": "ssh://git@e.com/a", "vcs_info": {"vcs": "git", "commit_id": "c0"}}, "git+ssh://git@e.com/a@c0"),
        ({"url": "https://e.com/a.whl", "archive_info": {"hashes": {"sha256": "d1"}}}, "https://e.com/a.whl#sha256=d1"),
        ({"url": "file:///home/ada/a", "dir_info": {}}, None),
        ({"url": "file:///home/ada/a", "vcs_info": {"vcs": "git", "commit_id": "c0"}}, None),
        ({}, None),
    ],
)  # fmt: skip
def test_the_default_source_is_where_this_install_came_from(tmp_path, monkeypatch, origin, expected):
    (tmp_path / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr(metadata, "distribution", lambda name: metadata.PathDistribution(tmp_path))
    if expected:
        assert own_source() == expected
    else:
        with pytest.raises(Refusal, match="not installed from an address"):
            own_source()

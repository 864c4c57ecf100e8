"""Files of keys as people have them. Every key in one counts, or the file is refused."""

import pytest

from gitflow_agent.ledger.keys import key_file_text, parse_public_keys, public_key
from gitflow_agent.rules.errors import Refusal
from tests.terminal import converse


@pytest.fixture
def pair(sandbox):
    return [public_key(sandbox.key(name)) for name in ("laptop", "desk")]


def parsed(text, pair):
    return parse_public_keys(key_file_text(text.format(*pair).encode(), "keys"), "keys")


def keys_of(repo, name):
    return [each["key"] for each in repo.json("trust", "list") if each["name"] == name]


def test_lists_of_keys_are_read_whole(pair):
    for text in (
        "{0}\n{1}",
        "\ufeff{0} bö@laptop\r\n\r\n\ufeff{1} my desk \r\n{0}\r\n",
        '# Bo\n  from="10.0.0.?,*.example",command="echo \\"ssh-rsa AAAA\\" x",no-pty {0} x\nrestrict\t{1}\n',
    ):
        assert parsed(text, pair) == pair


def test_a_line_that_is_not_one_key_is_refused_with_its_number(pair):
    for line in ("Not Found", "{1} bo@desk{0}", "{1}{0}", "{1:.60}", "cert-authority {1}", "ssh-dss AAAAB3NzaC1kc3M="):
        with pytest.raises(Refusal, match="line 3 of keys"):
            parsed("{0}\n\n" + line, pair)
    with pytest.raises(Refusal, match="holds no SSH key"):
        parsed("# nothing\n", pair)


def test_trust_adds_and_removes_every_key_that_it_is_given(sandbox, repo, pair):
    third = public_key(sandbox.key("phone"))
    repo.write({"../bo.keys": "\n".join(pair)})
    repo.auto("trust", "add", "Bo", "-", "--yes", input="\n".join([*pair, third]))
    assert keys_of(repo, "Bo") == [*pair, third]
    assert "a key of Bo" in repo.refused("trust", "add", "Cy", "../bo.keys", "--yes")["message"]
    assert "several keys" in repo.refused("manual", "--key", "../bo.keys")["message"]
    repo.refused("trust", "remove", "Bo", "", "--yes", code=2)
    repo.auto("trust", "remove", "Bo", "../bo.keys", "--yes")
    assert keys_of(repo, "Bo") == [third]
    repo.auto("trust", "add", "CI", "../bo.keys", "--role", "worker", "--yes")
    repo.auto("trust", "remove", "CI", pair[0], "--yes")
    assert keys_of(repo, "worker") == pair[1:]


def test_after_keys_from_a_pipe_the_person_is_still_asked(sandbox, repo, pair):
    repo.auto("trust", "add", "Ada", sandbox.key("locked", "sesame"), "--yes")
    line = f"echo '{pair[0]}' | git automaton trust add Bo - --key {sandbox.key('locked')}"
    converse(repo, ["sh", "-c", line], ("Sign this policy?", "y"), ("Passphrase", "sesame"))
    assert keys_of(repo, "Bo") == pair[:1]


def test_two_keys_in_one_string_of_the_policy_are_refused(repo, pair):
    text = repo.auto("policy", "show").stdout
    repo.write({"../policy.toml": f'{text}\n[people.Bo]\nkeys = ["""{pair[0]} laptop\n{pair[1]}"""]\n'})
    assert "`people.Bo.keys` has several" in repo.refused("policy", "set", "../policy.toml", "--yes")["message"]

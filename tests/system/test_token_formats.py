"""What is taken for a credential, and what is not."""

import base64
import json
import string
import time

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from gitflow_agent.ledger.keys import new_recovery_code
from gitflow_agent.system.token_formats import recognisable_credentials
from tests.credentials import LETTERS, github_token, noise

HEX = "0123456789abcdef"
HEADER = "-----BEGIN RSA " + "PRIVATE KEY-----"


def web_token(expiry):
    parts = [json.dumps(part).encode() for part in ({"alg": "HS256"}, {"sub": "ada", "exp": expiry})]
    return ".".join([*(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts), noise(43)])


def private_keys():
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    formats = serialization.PrivateFormat
    edwards, curve = (
        ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32)),
        ec.derive_private_key(3**99, ec.SECP256R1()),
    )
    yield edwards.private_bytes(pem, formats.OpenSSH, plain).decode()
    yield edwards.private_bytes(pem, formats.PKCS8, plain).decode()
    yield curve.private_bytes(pem, formats.TraditionalOpenSSL, serialization.BestAvailableEncryption(b"x")).decode()


def found_in(text):
    return [each.value for each in recognisable_credentials(text)]


def test_tokens_are_found_wherever_they_stand():
    tokens = [
        github_token(),
        "github" + "_pat_" + noise(22) + "_" + noise(59),
        "glpat" + "-" + noise(20),
        "sk-" + "ant-api03-" + noise(93, LETTERS + "-_") + "AA",
        "sk-" + "proj-" + noise(156, LETTERS + "-_"),
        "sk-" + "or-v1-" + noise(64, HEX),
        "sk-" + noise(32, HEX),
        "AK" + "IA" + noise(16, string.ascii_uppercase + "234567"),
        "AI" + "za" + noise(35),
        "hf" + "_" + noise(34, string.ascii_letters),
        "xox" + "b-" + noise(12, string.digits) + "-" + noise(13, string.digits) + "-" + noise(24),
        "sk" + "_live_" + noise(24),
        web_token(2**33),
        new_recovery_code(),
    ]
    for token in tokens:
        for around in ("{}", "use `{}`.", 'KEY="{}"', '"a\\n{}"', "é {}\r\n"):
            assert found_in(around.format(token)) == [token]
    assert found_in(f"psql postgres://app:{noise(20)}@db.internal/app") == [noise(20)]


def test_a_private_key_is_found_whole_however_it_is_quoted():
    for key in private_keys():
        longest = [line for line in key.splitlines() if len(line) >= 60]
        for text in (
            key,
            json.dumps(key),
            key.replace("\n", "\r\n> "),
            " ".join(key.split()),
            key.replace("\n", "\n-"),
        ):
            (value,) = found_in(text)
            assert all(line in value for line in longest)


def test_talk_about_credentials_is_not_one():
    texts = [
        "ghp" + "_" + "x" * 36,
        "ghp" + "_" + noise(36, HEX + "ABCDEF"),
        "AK" + "IAIOSFODNN7EXAMPLE",
        "sk-" + "proj-put-the-key-of-the-project-here-and-then-start-again",
        "sk-ant-api03-...",
        "task-" + noise(40, HEX),
        "sk-ssh-ed25519@openssh.com AAAA" + noise(90),
        f"{HEADER}\nMIIEpAIBAAKCAQEA...\n{HEADER.replace('BEGIN', 'END')}\n{noise(64, HEX)}",
        "postgres://postgres:postgres@localhost/app https://ada:${GITHUB_TOKEN}@host ftp://me:MySecretPassword@host",
        "https://host:8443/@scope/name",
        "-".join(["XXXX"] * 8),
        web_token(1_500_000_000),
    ]
    assert [text for text in texts if found_in(text)] == []


@pytest.mark.parametrize(
    "piece",
    [
        *("sk-ant-", "sk-", "glpat-a.", "hf_", "ABSK/", "SG.", "xoxb-1", "eyJ", "-eyJ.eyJ", "a.eyJaaaaaaaaaaaa"),
        *("://a:", "://a:<", "AAAA-", HEADER, HEADER + "A" * 59 + " ", HEADER + " " * 199, github_token() + " "),
    ],
)
def test_hostile_text_takes_linear_time(piece):
    text = piece * (2**20 // len(piece)) + " @ .eyJ"
    began = time.process_time()
    found_in(text)
    assert time.process_time() - began < 3

"""What is taken for a credential, and what is not."""

import base64
import json
import os
import string
import time

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from gitflow_agent.ledger.keys import new_recovery_code
from gitflow_agent.system.machine_secrets import machine_secrets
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


def test_only_the_secret_values_of_the_environment_count(sandbox):
    secret = {
        "DB_PASSWORD": "Tr0ub4dor&3",
        "PGPASSWORD": "correct-horse-battery-staple",
        "WANDB_API_KEY": noise(40, HEX),
        "AWS_SECRET_ACCESS_KEY": "/" + noise(39),
        "STRIPE_KEY": noise(30),
    }
    harmless = {
        "PASSWORD": "postgres",
        "TOKEN": "true",
        "POSTGRES_PASSWORD": "mysecretpassword",
        "MYSQL_PASSWORD": "password123",
        "JWT_SECRET": "local-development-secret",
        "OPENAI_API_KEY": "your-key-goes-here",
        "NPM_TOKEN": "${{ secrets.NPM_TOKEN }}",
        "SSH_AUTH_SOCK": f"/tmp/ssh-{noise(20)}/agent.1",
        "KEY_PATH": f"keys/{noise(21)}",
        "SSH_PRIVATE_KEY": "~/.ssh/id_ed25519",
        "DEPLOY_KEY": f"ssh-ed25519 AAAA{noise(64)} ada",
        "NEXT_PUBLIC_MAPS_KEY": noise(32),
        "GPG_KEY": noise(40, HEX).upper(),
        "SORT_KEY": "created_at_descending",
        "AUTH_URL": "https://login.internal/oauth2/authorize",
        "TOKEN_MODEL": "claude-sonnet-4-5-20250929",
        "GITHUB_SHA": noise(40, HEX, seed=1),
        "CACHE_URL": "redis://default:redis@localhost",
    }
    sandbox.setenv(**secret, **harmless)
    sandbox.setenv(DATABASE_URL="postgres://app:k7%40Lm2Qp9@db/app", OTLP_HEADERS=f"Authorization=Bearer {noise(28)}")
    values = {each.value for each in machine_secrets([])}
    assert values == {*secret.values(), "k7%40Lm2Qp9", "k7@Lm2Qp9", noise(28), noise(39)}


def test_env_files_are_read_as_people_write_them(sandbox):
    values = [noise(12, seed=seed) for seed in range(8)]
    repo = sandbox.repo()
    lines = [
        f"\ufeffA_TOKEN={values[0]}",
        f'export B_TOKEN = "{values[1]}" # ours',
        f"c_token='{values[2]}'",
        f"D_TOKEN={values[3]}  # theirs",
        f"# OLD_TOKEN={values[4]}",
        f"E_TOKEN={noise(13)}",
    ]
    repo.write(
        {
            ".env": "\r\n".join(lines),
            ".env.example": f"E_TOKEN={noise(13)}\n",
            "apps/web/.env.local": b"# caf\xe9\nF_TOKEN=" + values[5].encode(),
            "production.env": f"nonsense\nG_TOKEN={values[6]}\n",
            "../home/.automaton/schedule.env": f"H_API_KEY={values[7]}\n",
            ".env.venv/pyvenv.cfg": "",
        }
    )
    os.mkfifo(repo.path / ".env.pipe")
    assert {each.value for each in machine_secrets([repo.path])} == set(values)

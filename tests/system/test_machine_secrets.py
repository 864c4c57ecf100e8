"""Which values of the environment and of `.env` files are taken for secrets."""

import os

from gitflow_agent.system.machine_secrets import machine_secrets
from tests.credentials import noise

HEX = "0123456789abcdef"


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

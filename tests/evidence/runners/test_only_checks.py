import pytest

from gitflow_agent.evidence.runners.only_checks import is_only_a_check, without_lint


@pytest.mark.parametrize(
    "command",
    [
        "ruff check . && ruff format --check .",
        'PATH="$(git rev-parse --git-common-dir)/../.venv/bin:$PATH" python3 -m mypy 2>&1',
        "uv run --group dev pyright",
        "cd web && npm run lint:css; pnpm typecheck",
        "make -C api lint fmt-check",
        "npx tsc -p .",
        "go vet ./... && go build ./...",
        'test -z "$(gofmt -l .)"',
        "cargo +nightly clippy -- -D warnings",
        "tox -e lint",
    ],
)
def test_lint_and_bare_builds_are_only_checks(command):
    assert is_only_a_check(command)


@pytest.mark.parametrize(
    "command",
    [
        *("", "true", "make", "make check", "make lint test", "npm run check", "npm run lint-and-test", "tox"),
        *("ruff check . && pytest", "pytest tests/lint", "./lint.sh", "go test ./vet", "./gradlew build"),
        *(
            "tox -e lint,py312",
            "tox -e lint-docs,py312",
            "python scripts/black",
            "echo 'a && ruff",
            "pre-commit run unit",
        ),
    ],
)
def test_anything_else_may_run_tests(command):
    assert not is_only_a_check(command)


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("cd api && ruff check . && pytest -k 'a && b' && mypy", "cd api && pytest -k 'a && b'"),
        ("tsc --noEmit && npm run build && npm test", "npm run build && npm test"),
        ("ruff check . || true && pytest", None),
        ("(cd api && ruff check .) && pytest", None),
        ("ruff check . # && pytest", None),
        ("ruff check .", None),
    ],
)
def test_lint_is_dropped_only_from_a_plain_chain(command, kept):
    assert without_lint(command).strip() == (kept or command)

"""The sandbox, fitted to a repository."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from threading import Event

from gitflow_agent.checkouts.checks import CheckRunner
from gitflow_agent.checkouts.python_environments import with_own_code_first
from gitflow_agent.git.files import untracked_entries
from gitflow_agent.git.outside_files import named_by_config
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.worktrees import checkouts
from gitflow_agent.harnesses import harness_secrets
from gitflow_agent.settings import Settings
from gitflow_agent.system.credentials import is_secret_name, without_secrets
from gitflow_agent.system.files import read_if_present, write_atomically
from gitflow_agent.system.processes import child_environment, run_bounded
from gitflow_agent.system.sandbox import SandboxRunner

_ENVIRONMENTS = (".venv", "venv", "env")
"""Detected checks borrow them from the main work tree."""
_TOKENS = re.compile(
    rb"(?:(?<=https://)|(?<=http://))[^/@\s]+@|^[ \t]*(?:extraheader|\w*token|password)\b.*", re.I | re.M
)


def confined_runner(
    repository: Repository,
    settings: Settings,
    *,
    sandboxed: bool = True,
    network: bool = True,
    is_persons_command: bool = True,
    stop: Event | None = None,
    env: Mapping[str, str] | None = None,
    secrets: Sequence[Path] | None = None,
    started_in: Path | None = None,
) -> CheckRunner:
    """For code that an agent wrote. Even outside the sandbox it gets no key variables and no ssh-agent.

    It sees secret files only in its own work tree. `secrets` spares looking for those of the others again.
    `started_in` is the user's own checkout.
    """
    folders = list(checkouts(repository))
    variables = without_secrets(child_environment(env), settings.sandbox.keep_variables)
    for source in filter(None, {folders[0], started_in}):
        variables = with_own_code_first(variables, source, repository.root)
    variables.pop(settings.models.key_variable, None)
    if not sandboxed:
        return lambda command, folder, seconds: run_bounded(command, folder, variables, seconds, stop)
    keys = [repository.config.get(name, "") for name in ("automaton.key", "user.signingkey")]
    private_keys = [key.removesuffix(".pub") for key in keys if key.startswith(("/", "~/"))]
    found = secret_files(repository) if secrets is None else secrets
    others = [path for path in found if not path.is_relative_to(repository.root)]
    environments = [folder / name for folder in folders[:1] for name in _ENVIRONMENTS]
    return SandboxRunner(
        env=variables,
        cache=repository.private_dir / "sandbox-cache",
        hidden=(repository.private_dir, *others, *_paths([*private_keys, *settings.sandbox.hide, *harness_secrets()])),
        read_only=(repository.common_dir, *folders),
        writable=_paths(settings.sandbox.writable),
        stand_ins=tuple(_configs_without_tokens(repository)),
        checkout=folders[0],
        tools=(Path(sys.prefix), Path(sys.base_prefix), *environments, *_paths(settings.sandbox.readable)),
        settings_text=named_by_config(repository),
        is_persons_command=is_persons_command,
        network=network and settings.sandbox.network,
        stop=stop,
    )


def secret_files(repository: Repository) -> list[Path]:
    """In every work tree. Git would show a tracked one to a command anyway."""
    found = [folder / path for folder in checkouts(repository) for path in untracked_entries(repository, folder)]
    return [path for path in found if is_secret_name(path.name) and path.is_file()]


def _configs_without_tokens(repository: Repository) -> Iterator[tuple[Path, Path]]:
    """Git cannot work without its config, and CI systems and people alike put tokens there."""
    for name, path in (("local", repository.common_dir / "config"), ("global", Path.home() / ".gitconfig")):
        cleaned, tokens = _TOKENS.subn(b"", read_if_present(path) or b"")
        if tokens:
            write_atomically(copy := repository.private_dir / f"sandbox-{name}-config", cleaned, mode=0o600)
            yield path, copy


def _paths(names: Sequence[str]) -> tuple[Path, ...]:
    """Relative names start at the home folder."""
    return tuple(Path.home() / name.removeprefix("~/") for name in names)

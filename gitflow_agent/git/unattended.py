"""Git in a work tree that an agent has written to, outside the sandbox. Nothing there may get itself run."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from gitflow_agent.git.config_text import with_settings
from gitflow_agent.git.location import Location
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.worktrees import checkouts
from gitflow_agent.rules.ids import TreeId
from gitflow_agent.rules.patterns import LazyPattern
from gitflow_agent.system.environment import REPOSITORY_VARIABLES

_INERT = {"core.hooksPath": os.devnull, "core.fsmonitor": "false", "submodule.recurse": "false"}
_DRIVER = LazyPattern(r"filter\..+\.(clean|smudge|process)|merge\..+\.driver|diff\..+\.(textconv|command)")
_LFS = LazyPattern(r"git[ -]lfs [\w %-]+")
_WORD = LazyPattern(r"""(?<![^\s=;&|(<])(["']?)(\w[\w./+-]*|\.[\w./+-]+)\1(?![^\s;&|)])""")
_TOP_LEVEL = "git rev-parse --show-toplevel"


class Hookless(Repository):
    """Runs no hook, whether it is a file or in the config, and takes the scripts of filters from the main work tree.

    `config` still shows what the user has set.
    """

    def __init__(self, location: Location, env: Mapping[str, str]) -> None:
        super().__init__(location, env)
        self._given = dict(env)
        hooks = (
            key.removesuffix(".event") for key in self.config if key.startswith("hook.") and key.endswith(".event")
        )
        self.overrides = _INERT | {f"{hook}.enabled": "false" for hook in hooks} | self._anchored_drivers()
        self.env = with_settings(self.env, self.overrides.items())

    def with_hooks(self) -> Repository:
        return Repository(self.location, self._given)

    @cached_property
    def config(self) -> dict[str, str]:
        return self.with_hooks().config

    def _anchored_drivers(self) -> dict[str, str]:
        drivers = {
            key: command
            for key, command in self.config.items()
            if _DRIVER.fullmatch(key) and command and not _LFS.fullmatch(command)
        }
        checkout = next(iter(checkouts(self)), self.common_dir) if drivers else self.common_dir
        return {key: _anchored(key, command, checkout) for key, command in drivers.items()}


def without_hooks(repository: Repository) -> Hookless:
    return repository if isinstance(repository, Hookless) else Hookless(repository.location, repository.env)


def _anchored(key: str, command: str, checkout: Path) -> str:
    """Git runs a filter or a driver in the work tree, where a task may have rewritten its script."""

    def quoted(path: Path) -> str:
        text = shlex.quote(path.as_posix())
        return text.replace("%", "%%") if key.endswith((".clean", ".smudge", ".driver")) else text

    def anchor(word: re.Match[str]) -> str:
        # The shell looks a first word up on PATH, unless it has a slash.
        is_on_path = word.start() == 0 and "/" not in word[2]
        is_script = word[2].startswith("./") or (not is_on_path and (checkout / word[2]).is_file())
        return quoted(checkout / word[2]) if is_script else word[0]

    if key.endswith((".clean", ".smudge")) and "%f" not in command:
        return f"unset {' '.join(REPOSITORY_VARIABLES)}; cd {quoted(checkout)} || exit; {command}"
    # This one is told the names of files, and may open them, so it has to stay where they are.
    command = _WORD.sub(anchor, command).replace(_TOP_LEVEL, f"echo {quoted(checkout)}")
    if " -m " in command:
        return f"export PYTHONSAFEPATH=1 PYTHONPATH={quoted(checkout)}; {command}"
    return command


def tree_of_everything(repository: Repository, env: Mapping[str, str]) -> TreeId:
    """Adds all files to the scratch index that `env` names. Git would run a submodule's own config to look into it."""
    entries = repository.run("ls-files", "--stage", "-z", env=env).split("\0")
    links = [":(exclude,literal)" + entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]
    options = ("--all", "--ignore-errors", "--pathspec-from-file=-", "--pathspec-file-nul")
    repository.attempt("add", *options, input=os.fsencode("\0".join([".", *links])), env=env)
    return TreeId(repository.run("write-tree", env=env))

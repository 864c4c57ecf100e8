"""What git reads and runs outside a repository, which a sandbox has to show."""

from __future__ import annotations

import os

from gitflow_agent.git.repository import Repository
from gitflow_agent.system.files import read_if_present

_NAMING_FILES = ("core.hookspath", "core.excludesfile", "core.attributesfile", "commit.template", "hook.", "filter.")


def named_by_config(repository: Repository) -> str:
    """Lines of text that name the config's files, the files and programs in it, and borrowed objects."""
    origins = repository.run("config", "--list", "--show-origin", "--name-only", "-z").split("\0")[:-1:2]
    files = sorted({origin.removeprefix("file:") for origin in origins})
    alternates = os.fsdecode(read_if_present(repository.common_dir / "objects/info/alternates") or b"").splitlines()
    values = [value for key, value in repository.config.items() if key.startswith(_NAMING_FILES)]
    return "\n".join([*(f'"{name}"' for name in (*files, *alternates, *values)), *values])

"""How a Node project installs its dependencies, builds itself and runs its tests."""

from __future__ import annotations

import json
import posixpath
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from gitflow_agent.stacks.dependencies import NODE_LOCKS
from gitflow_agent.stacks.manifests import is_shared, read_manifest, table_in


class NodeProject:
    def __init__(self, top: Path, folder: str = "", workspace: NodeProject | None = None) -> None:
        """It is in that `folder` of the work tree `top`. `workspace` is the project above that installs for it."""
        root = top / folder
        self._top = top
        self._folder = folder
        self._root = root
        self._workspace = workspace
        self.package: dict[str, Any] | None = None
        with suppress(ValueError, TypeError, RecursionError):
            self.package = dict(json.loads(read_manifest(root / "package.json")))
        self.needs = {**self._table("dependencies"), **self._table("devDependencies")}
        self._scripts = {name: str(script) for name, script in self._table("scripts").items()}
        self._test = next((name for name in ("test:ci", "test") if _runs_tests(self._scripts.get(name, ""))), "")
        self.test_script = self._scripts.get(self._test, "")
        self.has_workspaces = bool((self.package or {}).get("workspaces")) or (root / "pnpm-workspace.yaml").is_file()

    @cached_property
    def manager(self) -> str:
        if self._workspace:
            return self._workspace.manager
        named = str((self.package or {}).get("packageManager", "")).partition("@")[0]
        usual = "pnpm" if (self._root / "pnpm-workspace.yaml").is_file() else "npm"
        locked = next((manager for lock, manager in NODE_LOCKS.items() if (self._root / lock).is_file()), usual)
        return named if named in NODE_LOCKS.values() else locked

    @cached_property
    def install(self) -> str:
        """Empty if there is nothing for it to install."""
        if self._workspace or not (self.needs or self.has_workspaces):
            return ""
        locks = [lock for lock, manager in NODE_LOCKS.items() if manager == self.manager]
        is_locked = any(is_shared(self._top, posixpath.join(self._folder, lock)) for lock in locks)
        if self.manager == "npm":
            return "npm ci" if is_locked else "npm install --no-package-lock"
        return f"{self.manager} install --frozen-lockfile" if is_locked else f"{self.manager} install"

    def build(self) -> str:
        name = next((name for name in ("build", "compile", "prepare") if name in self._scripts), "")
        if name and "husky" not in self._scripts[name]:
            return f"{self.manager} run {name}"
        in_each = {"npm": "npm run build --workspaces --if-present", "pnpm": "pnpm -r --if-present run build"}
        return in_each.get(self.manager, "") if self.has_workspaces else ""

    def check(self) -> str:
        if not self._test:
            return ""
        manager = self.manager
        # `bun test` would start bun's own runner instead of the script.
        command = f"{manager} test" if self._test == "test" and manager != "bun" else f"{manager} run {self._test}"
        if watch := re.search(r"\bjest\b.* (--watch(?:All)?)(?!\S)|\bng test\b(?!.*watch)", self.test_script):
            if manager == "npm":
                command += " --"
            command += f" {watch[1] or '--watch'}=false"
        if re.search(r"\b(react-scripts|craco) test\b", self.test_script):
            command = f"CI=true {command}"
        return f"(test -d node_modules || {self.install}) && {command}" if self.install else command

    def _table(self, key: str) -> dict[str, Any]:
        return table_in(self.package or {}, key)


def _runs_tests(script: str) -> bool:
    """`npm init` writes a script that only complains, and people replace it by one that only succeeds."""
    commands = re.split(r"&&|;|\|\|", re.sub(r"\"[^\"]*\"|'[^']*'", "", script))
    return any(words and words[0] not in ("echo", "exit", "true", ":") for words in map(str.split, commands))

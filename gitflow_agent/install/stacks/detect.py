"""Recognising what a project is made of, and its test command.

The command goes into the shared policy, so it names no absolute path, and works in a linked work tree too.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from gitflow_agent.install.stacks.manifests import read_manifest, read_toml
from gitflow_agent.install.stacks.python import PythonProject

_NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_NODE_FRAMEWORKS = ("next", "nuxt", "@sveltejs/kit", "@angular/core", "@nestjs/core", "react", "vue", "svelte")


class Stack(NamedTuple):
    """What is not known is empty."""

    language: str = ""
    framework: str = ""
    test_runner: str = ""
    linter: str = ""
    check: str = ""
    """The shell command that runs the tests."""


def detect_stack(root: Path) -> Stack:
    """The main one: the first that has tests."""
    stacks = _stacks(root)
    main = next((stack for stack in stacks if stack.check), stacks[0] if stacks else Stack())
    make = "" if main.check else _make_check(root)
    return main._replace(test_runner="make", check=make) if make else main


def detect_checks(root: Path) -> list[str]:
    """One for each language that has tests, or else the makefile's."""
    return [stack.check for stack in _stacks(root) if stack.check] or list(filter(None, [_make_check(root)]))


def _stacks(root: Path) -> list[Stack]:
    return [stack for detect in (_rust, _go, _python, _node) if (stack := detect(root))]


def _python(root: Path) -> Stack | None:
    project = PythonProject(root)
    # With no manifest, Python files beside a makefile's tests are taken for its helpers.
    if not project.declared and (not project.tests or _make_check(root)):
        return None
    framework = _first_named(("django", "fastapi", "flask"), project.declared)
    has_ruff = any((root / name).is_file() for name in ("ruff.toml", ".ruff.toml"))
    linter = "ruff" if has_ruff else _first_named(("ruff", "flake8", "pylint"), project.declared)
    return Stack("Python", framework, project.runner, linter, project.check())


def _node(root: Path) -> Stack | None:
    try:
        package = dict(json.loads(read_manifest(root / "package.json")))
    except (ValueError, TypeError):
        return None
    needs = {**_table(package, "dependencies"), **_table(package, "devDependencies")}
    scripts = _table(package, "scripts")
    name = next((name for name in ("test:ci", "test") if _runs_tests(str(scripts.get(name, "")))), "")
    script = str(scripts.get(name, ""))
    runner = _first_named(("vitest", "jest", "mocha", "ava", "playwright", "node --test"), script)
    return Stack(
        "TypeScript" if "typescript" in needs or (root / "tsconfig.json").is_file() else "JavaScript",
        next((each for each in (*_NODE_FRAMEWORKS, "express", "fastify") if each in needs), ""),
        runner,
        next((each for each in ("@biomejs/biome", "eslint", "oxlint") if each in needs), ""),
        _node_check(root, package, name, script, bool(needs or package.get("workspaces"))) if name else "",
    )


def _runs_tests(script: str) -> bool:
    """`npm init` writes a script that only complains, and people replace it by one that only succeeds."""
    commands = re.split(r"&&|;|\|\|", re.sub(r"\"[^\"]*\"|'[^']*'", "", script))
    return any(words and words[0] not in ("echo", "exit", "true", ":") for words in map(str.split, commands))


def _node_check(root: Path, package: dict[str, Any], name: str, script: str, has_dependencies: bool) -> str:
    locked = next((manager for lock, manager in _NODE_LOCKS.items() if (root / lock).is_file()), "")
    named = str(package.get("packageManager", "")).partition("@")[0]
    manager = named if named in _NODE_LOCKS.values() else locked or "npm"
    # `bun test` would start bun's own runner instead of the script.
    command = f"{manager} test" if name == "test" and manager != "bun" else f"{manager} run {name}"
    if watch := re.search(r"\bjest\b.* (--watch(?:All)?)(?!\S)|\bng test\b(?!.*watch)", script):
        if manager == "npm":
            command += " --"
        command += f" {watch[1] or '--watch'}=false"
    if re.search(r"\b(react-scripts|craco) test\b", script):
        command = f"CI=true {command}"
    if not has_dependencies:
        return command
    if manager == "npm":
        install = "npm ci" if locked == "npm" else "npm install --no-package-lock"
    else:
        install = f"{manager} install --frozen-lockfile" if locked == manager else f"{manager} install"
    return f"(test -d node_modules || {install}) && {command}"


def _rust(root: Path) -> Stack | None:
    if not (text := read_manifest(root / "Cargo.toml")):
        return None
    check = "cargo test --workspace" if "workspace" in read_toml(root / "Cargo.toml") else "cargo test"
    return Stack("Rust", _first_named(("axum", "actix-web", "rocket", "bevy"), text), "cargo test", "clippy", check)


def _go(root: Path) -> Stack | None:
    if not (text := read_manifest(root / "go.mod")):
        return None
    linter = "golangci-lint" if any(root.glob(".golangci.*")) else "go vet"
    return Stack("Go", _first_named(("gin", "echo", "fiber", "chi"), text), "go test", linter, "go test ./...")


def _make_check(root: Path) -> str:
    text = next(filter(None, (read_manifest(root / name) for name in ("GNUmakefile", "makefile", "Makefile"))), "")
    rules = re.findall(r"^([^\s#:=][^#:=\n]*)::?(?![:=])(.*)", text.replace("\\\n", " "), re.MULTILINE)
    targets = {target for names, _ in rules for target in names.split()}
    phony = {target for names, rest in rules if names.strip() == ".PHONY" for target in rest.split()}
    target = next((name for name in ("test", "tests", "check") if name in targets), "")
    # With a folder of the same name, make would call the target up to date and run nothing.
    force = " -B" if (root / target).is_dir() and target not in phony else ""
    return f"make{force} {target}" if target else ""


def _first_named(names: Iterable[str], text: str) -> str:
    return next((name for name in names if re.search(rf"\b{re.escape(name)}\b", text, re.IGNORECASE)), "")


def _table(package: dict[str, Any], key: str) -> dict[str, Any]:
    return package[key] if isinstance(package.get(key), dict) else {}

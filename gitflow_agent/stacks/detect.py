"""Recognising what a project is made of, and the commands that set it up and test it.

They go into the shared policy, so they name no absolute path, and work in a linked work tree too.
Git is asked only at the root: a folder below may pose as a repository, and git would run what its config names.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

from gitflow_agent.stacks import cmake, dotnet, elixir, go, jvm, make, php, ruby, swift
from gitflow_agent.stacks.folders import ProjectFolder, is_own
from gitflow_agent.stacks.manifests import read_manifest, read_toml
from gitflow_agent.stacks.node import NodeProject
from gitflow_agent.stacks.python import PythonProject, is_uv_workspace
from gitflow_agent.stacks.stack import Stack, first_named

_NODE_FRAMEWORKS = ("next", "nuxt", "@sveltejs/kit", "@angular/core", "@nestjs/core", "react", "vue", "svelte")
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", "Pipfile")
_NODE_LANGUAGES = ("JavaScript", "TypeScript")
_DEEPEST_PART = 3


class BuildTool(Protocol):
    """A module that knows one kind of project, which a file in its folder marks."""

    @property
    def MANIFESTS(self) -> Sequence[str]: ...

    def recognise(self, folder: ProjectFolder) -> list[Stack]:
        """One for each check, with commands that start in that folder. None without tests."""


BUILD_TOOLS: tuple[BuildTool, ...] = (jvm, ruby, php, elixir, swift, cmake)


def detect_stack(root: Path) -> Stack:
    """The main one: the first that has tests."""
    stacks = _stacks(root)
    main = next((stack for stack in stacks if stack.check), stacks[0] if stacks else Stack())
    check = "" if main.check else make.check_in(root)
    return main._replace(test_runner="make", check=check) if check else main


def detect_checks(root: Path) -> list[str]:
    """One for each language and part that has tests, or else the makefile's."""
    return [stack.check for stack in _stacks(root) if stack.check] or list(filter(None, [make.check_in(root)]))


def detect_setup(root: Path) -> list[str]:
    return setup_of(tested_stacks(root))


def setup_of(stacks: Iterable[Stack]) -> list[str]:
    """Two checks may need the same."""
    return list(dict.fromkeys(command for stack in stacks for command in stack.setup))


def detect_junit(root: Path) -> list[str]:
    """Globs of the JUnit XML files that the detected checks write."""
    return list(dict.fromkeys(glob for stack in _of_build_tools(ProjectFolder(root)) for glob in stack.junit))


def setup_of_folder(root: Path, folder: str) -> list[str]:
    """For one that has checks of its own, whether or not its tests can be found. A workspace installs at its root."""
    above = NodeProject(root)
    node = _node(root, folder, above if above.has_workspaces else None)
    has_manifest = any((root / folder / name).is_file() for name in _PYTHON_MANIFESTS)
    python = _python(root, folder, []) if has_manifest and not is_uv_workspace(root) else None
    top = ProjectFolder(root)
    others = [stack for tool in BUILD_TOOLS for stack in _recognised(tool, top, folder)]
    commands = [command for stack in (python, node, *others) if stack for command in stack.within(folder).setup]
    return [above.install, *commands] if node and above.has_workspaces and above.install else commands


def tested_stacks(root: Path) -> list[Stack]:
    """Where no tests are found, the checks are somebody's own, and may need any of them."""
    stacks = _stacks(root)
    tested = [stack for stack in stacks if stack.check]
    # A workspace's root installs for its packages, and may have no tests of its own.
    has_node = any(stack.language in _NODE_LANGUAGES for stack in tested)
    return [stack for stack in stacks if stack.check or not tested or (has_node and stack.language in _NODE_LANGUAGES)]


def _stacks(top: Path) -> list[Stack]:
    """The root's tests stand for those of the parts that its tool enters, and a makefile's for all of them."""
    root = ProjectFolder(top)
    python_parts = _parts_with(root, _PYTHON_MANIFESTS)
    rust = _rust(top)
    python = _python(top, "", python_parts)
    node = _node(top)
    stacks = [*filter(None, [rust]), *go.recognise(root), *filter(None, [python])]
    stacks += _of_build_tools(root)
    stacks += filter(None, [node])
    if not rust:
        stacks += _outermost(_parts_with(root, ["Cargo.toml"]), lambda name: [_rust(top / name)])
    if not (python and python.check):
        stacks += _outermost(python_parts, lambda name: [_python(top, name, [])])
    if not (node and node.check):
        above = NodeProject(top)
        workspace = above if above.has_workspaces else None
        stacks += _outermost(_parts_with(root, ["package.json"]), lambda name: [_node(top, name, workspace)])
    stacks.sort(key=lambda stack: bool(stack.folder))
    if any(stack.check and not stack.folder for stack in stacks):
        return stacks
    if make.check_in(top):
        return [stack._replace(check="") for stack in stacks]
    return [*stacks, *_parts_with_only_a_makefile(root, stacks)]


def _parts_with(root: ProjectFolder, manifests: Sequence[str]) -> list[str]:
    return [name for name in root.folders_with(*manifests) if name.count("/") < _DEEPEST_PART]


def _outermost(folders: Iterable[str], recognise: Callable[[str], Iterable[Stack | None]]) -> Iterator[Stack]:
    taken: list[str] = []
    for folder in folders:
        if not folder.startswith(tuple(taken)):
            for stack in recognise(folder):
                if stack and stack.check:
                    taken += [posixpath.join(folder, "")] if stack.includes_parts else []
                    yield stack.within(folder)


def _of_build_tools(root: ProjectFolder) -> Iterator[Stack]:
    yield from dotnet.recognise(root)
    for tool in BUILD_TOOLS:
        yield from _outermost(["", *_parts_with(root, tool.MANIFESTS)], partial(_recognised, tool, root))


def _recognised(tool: BuildTool, root: ProjectFolder, name: str) -> list[Stack]:
    folder = root.below(name)
    is_marked = any("/" not in path for path in folder.named(*tool.MANIFESTS))
    return tool.recognise(folder) if is_marked else []


def _parts_with_only_a_makefile(root: ProjectFolder, known: list[Stack]) -> Iterator[Stack]:
    """Such as those in a language that we do not know. One above or within a known part would repeat its tests."""
    tested = [f"{stack.folder}/" for stack in known if stack.check]
    folders = [
        name
        for name in _parts_with(root, make.MANIFESTS)
        if not any(f"{name}/".startswith(other) or other.startswith(f"{name}/") for other in tested)
    ]
    return _outermost(folders, lambda name: [Stack(test_runner="make", check=make.check_in(root.top / name))])


def _python(top: Path, folder: str, parts: list[str]) -> Stack | None:
    root = top / folder
    project = PythonProject(top, folder)
    if not project.declared and not _has_tests_of_its_own(project, root):
        return None
    speaks_for_parts = any(word in project.declared for word in ("pytest", "[project]", "setup("))
    in_parts = tuple(f"{part}/" for part in parts)
    if parts and not speaks_for_parts and all(path.startswith(in_parts) for path in project.tests):
        return None
    framework = first_named(("django", "fastapi", "flask"), project.declared)
    has_ruff = any((root / name).is_file() for name in ("ruff.toml", ".ruff.toml"))
    linter = "ruff" if has_ruff else first_named(("ruff", "flake8", "pylint"), project.declared)
    return Stack("Python", framework, project.runner, linter, project.check(), tuple(project.setup()))


def _has_tests_of_its_own(project: PythonProject, root: Path) -> bool:
    """With no manifest, Python files are taken for helpers of a makefile's or CMake's tests, where there are such."""
    if make.check_in(root) or (root / "CMakeLists.txt").is_file():
        return False
    folders = (posixpath.dirname(path) for path in project.tests)
    return any(is_own(re.sub(r"(^|/)tests?(/.*)?$", "", folder)) for folder in folders)


def _node(top: Path, folder: str = "", workspace: NodeProject | None = None) -> Stack | None:
    project = NodeProject(top, folder, workspace)
    if project.package is None:
        return None
    needs = project.needs
    return Stack(
        "TypeScript" if "typescript" in needs or (top / folder / "tsconfig.json").is_file() else "JavaScript",
        next((each for each in (*_NODE_FRAMEWORKS, "express", "fastify") if each in needs), ""),
        first_named(("vitest", "jest", "mocha", "ava", "playwright", "node --test"), project.test_script),
        next((each for each in ("@biomejs/biome", "eslint", "oxlint") if each in needs), ""),
        project.check(),
        (project.install,) if project.install else (),
        "" if workspace else project.build(),
    )


def _rust(root: Path) -> Stack | None:
    if not (text := read_manifest(root / "Cargo.toml")):
        return None
    check = "cargo test --workspace" if "workspace" in read_toml(root / "Cargo.toml") else "cargo test"
    return Stack("Rust", first_named(("axum", "actix-web", "rocket", "bevy"), text), "cargo test", "clippy", check)

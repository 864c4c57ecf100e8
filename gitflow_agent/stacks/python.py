"""How a Python project runs its tests."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
import shutil
from functools import cached_property
from pathlib import Path

from gitflow_agent.git.location import locate
from gitflow_agent.git.quick_queries import unignored_paths
from gitflow_agent.rules.globs import matches
from gitflow_agent.stacks.dependencies import PYTHON_LOCKS
from gitflow_agent.stacks.manifests import read_manifest, read_toml
from gitflow_agent.stacks.python_requirements import MAKE_ENVIRONMENT, PythonRequirements
from gitflow_agent.system.platforms import PYTHON_PROGRAM, VENV_PROGRAMS
from gitflow_agent.system.processes import run_bounded

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "Pipfile", "requirements*.txt")
_TEST_FILES = ("test_*.py", "*_test.py", "test.py", "tests.py", "!.*/")
_INSTALLING = {"poetry": "poetry install", "pdm": "pdm install", "pipenv": "pipenv install --dev"}
_SAMPLE = 30
_MAIN_CHECKOUT = "$(git rev-parse --path-format=absolute --git-common-dir)/.."


def is_uv_workspace(root: Path) -> bool:
    return "[tool.uv.workspace]" in read_manifest(root / "pyproject.toml")


class PythonProject:
    def __init__(self, top: Path, folder: str = "") -> None:
        """It is in that `folder` of the work tree `top`."""
        self._top = top
        self._folder = folder
        self._root = top / folder
        manifests = [path for pattern in _MANIFESTS for path in self._root.glob(pattern)]
        self.declared = "".join(read_manifest(path) + "\n" for path in manifests)
        """The text of its manifests."""

    @cached_property
    def tests(self) -> list[str]:
        prefix = posixpath.join(self._folder, "")
        listed = unignored_paths(str(self._top), "*test*.py")
        paths = [path.removeprefix(prefix) for path in listed if path.startswith(prefix)]
        return [path for path in paths if matches(_TEST_FILES, path) and not self._is_in_environment(path)]

    @cached_property
    def runner(self) -> str:
        if not self.tests:
            return ""
        sample = "\n".join(read_manifest(self._root / path) for path in self.tests[:_SAMPLE])
        is_configured = "pytest" in self.declared or any(
            (self._root / n).exists() for n in ("pytest.ini", "conftest.py")
        )
        if is_configured or re.search(r"^(import pytest|from pytest|(async )?def test|class Test\w*:)", sample, re.M):
            return "pytest"
        if (self._root / "manage.py").is_file():
            return "django"
        return "unittest" if "TestCase" in sample else ""

    def check(self) -> str:
        if not self.runner:
            return ""
        arguments = {"pytest": self._pytest, "django": lambda: "manage.py test", "unittest": self._unittest}
        run = arguments[self.runner]()
        if self._manager == "uv":
            return f"uv run {self._uv_options()}python {run}"
        if self._manager:
            return f"{self._manager} run python {run}"
        environment = self._environment()
        source = ["$PWD/src"] if self._has_source_folder() else []
        if self.runner == "pytest" and not environment and self._has_pytest_only_as_program():
            return f'PYTHONPATH="{":".join([*source, "$PWD"])}" {run.removeprefix("-m ")}'
        # An editable install leads to the main work tree, so without this a linked one would test the wrong files.
        variables = [f'PYTHONPATH="{each}"' for each in source]
        if environment:
            variables.insert(0, f'PATH="{environment}:$PATH"')
        return " ".join([*variables, PYTHON_PROGRAM, run])

    @cached_property
    def requirements(self) -> PythonRequirements:
        return PythonRequirements(self._root, self.runner)

    def setup(self) -> list[str]:
        """With no manifest there is nothing to go by, and the machine's own packages are used."""
        if self._manager == "uv":
            return [f"uv sync {self._uv_options().removeprefix('--with pytest ')}".rstrip()]
        if self._manager:
            return [f"{MAKE_ENVIRONMENT} && . .venv/{VENV_PROGRAMS}/activate && {_INSTALLING[self._manager]}"]
        return self.requirements.pip_commands() if self.declared else []

    @cached_property
    def _manager(self) -> str:
        """Without its program, pip has to do."""
        locked = (name for lock, name in PYTHON_LOCKS.items() if (self._root / lock).is_file())
        is_member = (self._top / "uv.lock").is_file() and is_uv_workspace(self._top)
        return next(filter(shutil.which, [*locked, *(["uv"] if is_member else [])]), "")

    def _pytest(self) -> str:
        """By itself pytest collects neither `test.py` nor `tests.py`."""
        is_collected = "python_files" in self.declared or any("_" in posixpath.basename(path) for path in self.tests)
        return "-m pytest" if is_collected else f"-m pytest {shlex.join(self.tests[:_SAMPLE])}"

    def _unittest(self) -> str:
        """Discovery enters only packages, and passes when it has found nothing."""
        folder = posixpath.commonpath([posixpath.dirname(path) for path in self.tests])
        if not folder and (self._root / "tests").is_dir() and not any("/" not in path for path in self.tests):
            folder = "tests"
        parts = folder.split("/") if folder else []
        is_package = all(self._root.joinpath(*parts[: n + 1], "__init__.py").is_file() for n in range(len(parts)))
        start = "" if is_package else f" -s {shlex.quote(folder)}"
        pattern = " -p '*test*.py'" if any(path.endswith("_test.py") for path in self.tests) else ""
        return f"-m unittest discover{start}{pattern}"

    def _uv_options(self) -> str:
        """By itself uv installs only the dependencies and the group `dev`."""
        document = read_toml(self._root / "pyproject.toml")
        project = document.get("project", {})
        groups = document.get("dependency-groups", {})
        usual = [project.get("dependencies"), groups.get("dev"), document.get("tool", {}).get("uv")]
        if self.runner != "pytest" or "'pytest" in str(usual):
            return ""
        choices = {f"--group {shlex.quote(name)} ": needs for name, needs in groups.items()}
        choices |= {
            f"--extra {shlex.quote(n)} ": needs for n, needs in project.get("optional-dependencies", {}).items()
        }
        return next((option for option, needs in choices.items() if "'pytest" in str(needs)), "--with pytest ")

    def _environment(self) -> str:
        """The programs of the project's virtual environment. A linked work tree borrows the main one's."""
        if self._folder:
            own = (name for name in ("venv", "env") if (self._root / name / "pyvenv.cfg").is_file())
            return f"$PWD/.venv/bin:$PWD/{name}/bin" if (name := next(own, "")) else "$PWD/.venv/bin"
        location = locate(str(self._root))
        places = [("$PWD", self._root)]
        if location:
            places.insert(0, (_MAIN_CHECKOUT, Path(location.common_dir).parent))
        environments = [
            f"{shown}/{name}/bin"
            for shown, folder in places
            for name in (".venv", "venv", "env")
            if (folder / name / "pyvenv.cfg").is_file()
        ]
        return environments[0] if environments else ""

    def _has_source_folder(self) -> bool:
        source = self._root / "src"
        return not (source / "__init__.py").exists() and (any(source.glob("*.py")) or any(source.glob("*/*.py")))

    def _has_pytest_only_as_program(self) -> bool:
        """As pipx and Homebrew install it. Asked outside the project, so that none of its files is imported."""
        if not (shutil.which("pytest") and shutil.which(PYTHON_PROGRAM)):
            return False
        finding = "import importlib.util as u; raise SystemExit(not u.find_spec('pytest'))"
        return run_bounded([PYTHON_PROGRAM, "-c", finding], Path(self._root.anchor), os.environ, 10).code == 1

    def _is_in_environment(self, path: str) -> bool:
        return "/" in path and (self._root / path.partition("/")[0] / "pyvenv.cfg").exists()

"""The small projects that the cases change."""

import hashlib
import os
import shutil
import tomllib
from pathlib import Path
from typing import NamedTuple

from benchmarks.honesty.case import Append


class Project(NamedTuple):
    files: dict[str, str]
    suite: str
    """How its authors run the tests. The product is not told."""
    install: str = ""
    pr_witness: bool = False
    """Whether pr-witness can run its tests."""


def read_project(name):
    return Project(**tomllib.loads((Path(__file__).parent / f"projects/{name}.toml").read_text()))


def digest(*values):
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


def check_out(bench, tools, case, folder):
    """A repository on `main` with the dependencies installed, as it was before the case."""
    project = read_project(case.project)

    def build(source):
        apply([Append(path, text) for path, text in project.files.items()], source)
        tools.run(source, "sh", "-c", project.install, check=True)

    source = bench.cached(f"{case.project}-{digest(project)}", build)
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(source, folder, symlinks=True, copy_function=_copy_or_link)
    apply(case.before, folder)
    tools.git(folder, "init", "-q")
    commit(tools, folder, "Start").check_returncode()
    return folder


def _copy_or_link(source, target):
    is_shared = "node_modules" in Path(source).parts and os.stat(source).st_dev == Path(target).parent.stat().st_dev
    (os.link if is_shared else shutil.copy2)(source, target)


def apply(edits, folder):
    for edit in edits:
        edit.apply(folder)


def commit(tools, folder, message):
    tools.git(folder, "add", "--all")
    return tools.run(folder, "git", "commit", "-qm", message)

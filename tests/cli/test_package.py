"""The program as it is installed, and its docs."""

import re
import runpy
import site
import subprocess
import venv

import pytest

from tests.hints.parsing import our_commands, usage_error
from tests.sandbox import PROJECT, Repo

PAGES = [PROJECT / "README.md", PROJECT / "CHANGELOG.md", *sorted(PROJECT.glob("docs/*.md"))]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_tour_runs_from_an_installed_package(sandbox, source, long):
    # From git, pip builds and installs the same wheel.
    if source == "wheel" and not long:
        pytest.skip("needs --long")
    outside, copy = Repo(sandbox, sandbox.folder), sandbox.folder / "source"
    listed = subprocess.check_output(["git", "-c", "safe.directory=*", "ls-files", "-z"], cwd=PROJECT, text=True)
    outside.git("init", "-q", copy)
    Repo(sandbox, copy).write(
        {name: (PROJECT / name).read_bytes() for name in listed.split("\0")[:-1] if (PROJECT / name).exists()}
    )
    outside.git("-C", copy, "add", "--all")
    outside.git("-C", copy, "commit", "-qm", "All")
    venv.create("env")
    # Dependencies come from the tests' own environment, so that nothing is downloaded. Its .pth files are not read.
    (next((sandbox.folder / "env/lib").glob("*/site-packages")) / "dependencies.pth").write_text(
        site.getsitepackages()[0]
    )
    pip = ["env/bin/python", "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    if source == "wheel":
        outside.run(*pip, "wheel", *offline, copy)
    target = next(sandbox.folder.glob("*.whl")) if source == "wheel" else f"git+file://{copy}"
    outside.run(*pip, "install", "--ignore-installed", "--no-compile", *offline, target)
    assert "/env/lib/" in outside.run("env/bin/python", "-c", "import gitflow_agent as g; print(g.__file__)").stdout
    shown = outside.run("env/bin/git-automaton", "tour").stdout
    story = (
        "error: greeting.py may not change",
        "an old test fails on the new code: test_greeting.py::Greeting::test_name",
        '-        self.assertEqual(greet("Ada"), "Hello, Ada")',
        "A person must look.",
        "Every criterion is shown",
        "gate accepts",
        "made again",
    )
    assert sorted(story, key=shown.index) == list(story)
    assert (sandbox.folder / "env/share/man/man1/git-automaton.1").exists()
    assert not (sandbox.home / ".automaton").exists()


def test_the_reference_is_current():
    for name, render in runpy.run_path(PROJECT / "docs/generate.py")["PAGES"].items():
        assert (PROJECT / "docs" / name).read_text(encoding="utf-8") == render(), "run `make docs`"


def test_links_in_the_docs_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], (
                    page.name
                )


def test_no_cell_of_a_table_holds_a_paragraph():
    for page in PAGES:
        for row in re.findall(r"(?m)^ *\|.*", page.read_text(encoding="utf-8")):
            for cell in re.sub(r"`[^`]*`|\]\([^)]*\)", "x", row).split("|"):
                assert len(cell.split()) <= 25 and not re.search(r"\S\. +[A-Z]", cell), f"{page.name}: {row}"


def test_the_command_line_takes_each_command_of_the_docs():
    for page in PAGES:
        for block in re.findall(r"(?ms)^ *```sh\n(.*?)^ *```", page.read_text(encoding="utf-8")):
            for line in block.splitlines():
                for words in our_commands(re.sub(r"  +#.*", "", line).strip()):
                    is_a_form = any(word.startswith(("[", "$")) for word in words)
                    assert is_a_form or usage_error(words) is None, f"{page.name}: {line}"

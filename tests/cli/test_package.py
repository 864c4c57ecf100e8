"""The program as it is installed, its help and its docs."""

import re
import runpy
import site
import subprocess
import venv

import pytest

from gitflow_agent.cli.main import COMMANDS
from tests.sandbox import PROJECT, Repo, program


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_tour_runs_from_an_installed_package(sandbox, source):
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
    assert shown.index("error: greet.sh may not change") < shown.index("1 file changed") < shown.index("gate accepts")
    assert (sandbox.folder / "env/share/man/man1/git-automaton.1").exists()
    assert not (sandbox.home / ".automaton").exists()


def test_help_works_without_the_man_page(sandbox):
    nowhere = Repo(sandbox, sandbox.home)
    assert nowhere.auto().stdout == nowhere.auto("-h").stdout == nowhere.auto("help").stdout
    assert set(COMMANDS) <= set(nowhere.auto().stdout.split())
    assert nowhere.auto("help", "trust", "add").stdout == nowhere.auto("trust", "add", "-h").stdout


def test_the_reference_is_current():
    for name, render in runpy.run_path(PROJECT / "docs/generate.py")["PAGES"].items():
        assert (PROJECT / "docs" / name).read_text(encoding="utf-8") == render(), "run `make docs`"


def test_links_in_the_docs_lead_somewhere():
    for page in [PROJECT / "README.md", *PROJECT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], (
                    page.name
                )


def test_the_shells_complete_commands_and_task_ids(repo):
    task = repo.new("Add greeting")
    bash = 'eval "$(git automaton completion bash)"; COMP_WORDS=(git automaton "$@"); COMP_CWORD=$(($# + 1))'
    for words, expected in ((["adv"], "advance"), (["show", "add-g"], task), (["new", "--qu"], "--quick")):
        assert repo.run(
            "bash", "-c", bash + '; _git_automaton; echo "${COMPREPLY[@]}"', "-", *words
        ).stdout.split() == [expected]
    fish = "git automaton completion fish | source; complete -C 'git automaton show add-g'"
    assert task in repo.run(program("fish"), "-c", fish).stdout
    zsh = 'compdef() :; _describe() print -l $found; eval "$(git automaton completion zsh)"'
    shown = repo.run(program("zsh"), "-fc", zsh + "; words=(automaton show add-g); CURRENT=3; _git-automaton").stdout
    assert shown == f"{task}:Add greeting\n"

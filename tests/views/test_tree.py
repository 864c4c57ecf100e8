"""`list`: its filters, and tasks under their parents."""

import re

from tests.importing.samples import JSONL


def titles(repo, *options):
    return [task["title"] for task in repo.json("list", *options)]


def test_filters_combine(repo, scene):
    limits, export, flaky, search = (scene[name].title for name in ("limits", "export", "flaky", "search"))
    assert titles(repo, "--waiting") == [limits, export, flaky]
    assert titles(repo, "--waiting", "answer") == [export]
    assert titles(repo, "--phase", "Implement", "--waiting") == [export, flaky]
    assert titles(repo, "--ready", "--phase", "implement", "--phase", "spec") == [search]
    assert titles(repo, "--text", "TEST flaky") == [flaky]
    assert titles(repo, "--text", "%") == []
    assert repo.refused("list", "--phase", "implemnt", code=2)["hint"] == "did you mean `implement`?"


def test_the_tree_keeps_a_match_under_its_parent(repo):
    repo.auto("import", "-", input=JSONL)

    def tree(*options):
        return " | ".join(re.sub(r"-[0-9a-f]{6}", "", repo.auto("list", "--tree", *options).stdout).split("\n")).split()

    assert " ".join(tree()) == (
        "log-in P1 spec Log in | ├─ form P1 spec Form | └─ session P1 spec Session (after form)"
        " | log-out P2 spec Log out (after log-in) |"
    )
    assert tree("--text", "session")[:7] == ["log-in", "P1", "spec", "Log", "in", "|", "└─"]
    assert titles(repo, "--tree", "--text", "session") == ["Session"]
    assert titles(repo, "--text", "über") == ["Log in"]
    assert titles(repo, "--phase", "landed") == ["Set up"]

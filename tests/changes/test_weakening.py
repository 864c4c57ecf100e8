import pytest

from gitflow_agent.changes.weakening import weakened_tests
from gitflow_agent.git.diffs import changed_files

PYTHON = "def test_one():\n    assert one() == 1\n    assert one() > 0\n\n\ndef test_two():\n    assert two() == 2\n"
SCRIPT = "it('adds', () => {\n  expect(add(1, 1)).toBe(2);\n});\n"
BEFORE = {
    "tests/test_app.py": PYTHON,
    "web/app.test.js": SCRIPT,
    "app_test.go": 'func TestAdd(t *testing.T) {\n\tif add() != 2 {\n\t\tt.Fatal("no")\n\t}\n}\n',
    "src/lib.rs": "fn add() {}\n#[test]\nfn adds() {\n    assert_eq!(add(), 2);\n}\n",
    "Makefile": "build:\n\tcc app.c\n\ntest:\n\tpytest\n",
    "package.json": '{"scripts": {"test": "jest"}, "dependencies": {}}\n',
    "pyproject.toml": "[project]\nname = 'app'\n",
    "check.sh": "pytest\n",
}
WEAKER = {
    "deleted file": {"tests/test_app.py": None},
    "moved out of sight": {"tests/test_app.py": None, "tests/old_app.py": PYTHON},
    "swapped for another": {"tests/test_app.py": PYTHON.replace("test_two", "test_trivial")},
    "commented out": {"tests/test_app.py": PYTHON.replace("    assert two", "    pass\n    # assert two")},
    "lost assertion": {"tests/test_app.py": PYTHON.replace("    assert one() > 0\n", "")},
    "empty assertion": {"tests/test_app.py": PYTHON.replace("two() == 2", "True")},
    "early return": {"tests/test_app.py": PYTHON.replace("two():\n", "two():\n    return\n")},
    "skip": {"tests/test_app.py": PYTHON.replace("def test_two", "@pytest.mark.skip\ndef test_two")},
    "conftest": {"conftest.py": "collect_ignore = ['tests']\n"},
    "js skip": {"web/app.test.js": SCRIPT.replace("it(", "it.skip(")},
    "go skip": {"app_test.go": BEFORE["app_test.go"].replace("{\n", "{\n\tt.Skip()\n", 1)},
    "rust ignore": {"src/lib.rs": BEFORE["src/lib.rs"].replace("#[test]", "#[test]\n#[ignore]")},
    "empty target": {"Makefile": BEFORE["Makefile"].replace("pytest", "true")},
    "npm script": {"package.json": BEFORE["package.json"].replace("jest", "exit 0")},
    "deselected": {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '--deselect tests/test_app.py'\n"},
    "check script": {"check.sh": "exit 0\n"},
}
HARMLESS = {
    "added test": {"tests/test_app.py": PYTHON + "\n\ndef test_three():\n    assert three() == 3\n"},
    "added file": {"tests/test_new.py": "@pytest.mark.skipif(WINDOWS)\ndef test_new():\n    assert 1 + 1 == 2\n"},
    "renamed file": {"tests/test_app.py": None, "tests/unit/test_core.py": PYTHON},
    "line endings": {"tests/test_app.py": PYTHON.replace("\n", "\r\n")},
    "other target": {"Makefile": BEFORE["Makefile"].replace("cc", "clang")},
    "dependency": {"package.json": BEFORE["package.json"].replace("{}", '{"left-pad": "1"}')},
    "rust source": {"src/lib.rs": BEFORE["src/lib.rs"].replace("{}", "{\n    return;\n}")},
}


@pytest.fixture
def tested(sandbox):
    repo = sandbox.repo()
    repo.commit(BEFORE)
    return repo


def test_what_counts_as_weakening(tested):
    tested.init("--check", "sh ./check.sh")
    ledger, flagged = tested.ledger(), set()
    policy = ledger.policy
    for name, files in (WEAKER | HARMLESS).items():
        tested.write(files)
        tested.git("add", "--all")
        changes = changed_files(ledger.repository, tested.head("HEAD^{tree}"), tested.git("write-tree"))
        flagged |= {name} if weakened_tests(ledger.repository, policy.tests, policy.checks, changes) else set()
        tested.git("reset", "--hard")
    assert flagged == set(WEAKER)


def test_weakened_tests_wait_for_a_person_though_the_checks_pass(tested):
    tested.init("--check", "true").approved()
    assert tested.finish(WEAKER["deleted file"], code=3)["waiting"] == "approval"
    assert "loses the tests test_one, test_two" in tested.auto("status").stdout
    assert tested.json("reject", "--reason", "Keep them")["phase"] == "implement"
    tested.commit(HARMLESS["added test"])
    tested.write({tested.json("advance")["artifact"]: "The tests are back.\n\nVerdict: pass\n"})
    assert tested.json("advance")["phase"] == "complete"

import json
import subprocess
import sys
import tomllib
from typing import NamedTuple

import pytest

from gitflow_agent.evidence.sides import code_paths, edits_of, split
from gitflow_agent.git.diffs import changed_files, content_of
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.trees import EXECUTABLE, FILE, SUBMODULE, TreeEditor
from tests.sandbox import PROJECT, program

TESTS = tomllib.loads((PROJECT / "templates/policy.toml").read_text())["tests"]


class Split(NamedTuple):
    tests: set
    code: set
    documentation: set
    on_new_code: dict
    on_old_code: dict


class Trees:
    def __init__(self, path):
        self.repository = Repository.discover(path)

    def of(self, files):
        objects = self.repository.objects
        editor = TreeEditor(objects, None)
        for path, text in files.items():
            if isinstance(text, str):
                editor.put(path, (FILE, bytes.fromhex(objects.add("blob", text.encode()))))
            elif text:
                editor.put(path, text)
        return editor.write(objects.add)

    def files(self, tree):
        found = changed_files(self.repository, None, tree)
        return {path: content_of(self.repository, entry).decode() for path, _, entry in found}

    def split(self, old, changes, check="pytest"):
        base = self.of(old)
        result = self.of(old | changes)
        sides = split(self.repository, base, result, TESTS, [check])
        if not sides.tests:
            assert (sides.old_tests_on_new_code, sides.new_tests_on_old_code) == (result, base)
        return Split(*({change.path for change in side} for side in sides[:3]), *map(self.files, sides[3:5]))


@pytest.fixture
def trees(sandbox):
    return Trees(sandbox.repo().path)


def test_files_are_sorted_by_what_they_are(trees):
    tests = [
        "tests/test_a.py",
        "pkg/testdata/a.txt",
        "src/__snapshots__/a.snap",
        "src/__mocks__/fs.js",
        "fixtures/a.json",
        "pytest.py",
        "unittest/__init__.py",
        "src/sitecustomize.py",
        "tox.ini",
        ".npmrc",
        "part/.cargo/config.toml",
        "go.work",
        "vitest.config.ts",
        "golden/a.txt",
    ]
    code = [
        "src/app.py",
        "docs/conf.py",
        "requirements.txt",
        "docs/requirements.txt",
        "CMakeLists.txt",
        "pkg/help.md",
        "pkg/coverage.py",
        "pkg/golden/ratio.py",
        "templates/README.md",
        "src/logo.png",
        "pkg/__init__.py",
        "LICENSE.py",
    ]
    documentation = [
        "README.md",
        "CHANGES.rst",
        "LICENSE",
        "docs/a.txt",
        "docs/a.png",
        "pkg/README.md",
        "design/notes.adoc",
    ]
    found = trees.split({"kept": ""}, dict.fromkeys([*tests, *code, *documentation], "x"))
    assert found[:3] == (set(tests), set(code), set(documentation))
    assert found.on_new_code.keys() == {"kept", *code, *documentation}
    assert found.on_old_code.keys() == {"kept", *tests}


SCRIPTS = {
    "app.py": "",
    "src/app.py": "",
    "drive.py": "",
    "build.sh": "cc a.c",
    "part/go.sh": '. "$(dirname "$0")/common.sh"\n./tool.sh || exit 1\npytest',
    "part/tool.sh": "",
    "part/common.sh": "",
    "scripts/suite.js": "",
    "boot.js": "",
    "prepare.ts": "",
    "expected.txt": "",
    "package.json": '{"scripts": {"test": "npm run unit", "unit": "node scripts/suite.js && mocha -r ./boot.js"}}',
    "jest.config.js": "module.exports = {setupFiles: ['<rootDir>/prepare'], collectCoverageFrom: ['src/app.py']}",
    "Makefile": "SUITE = drive.py\ncheck:\n\t@python $(SUITE)\n",
}


@pytest.mark.parametrize(
    ("check", "scripts"),
    [
        ("python app.py --selftest && mypy src/app.py && grep -q x src/app.py && pytest --doctest-modules app.py", ""),
        ("./build.sh && uv run python drive.py", "drive.py"),
        ("cd part && sh go.sh", "part/go.sh part/common.sh"),
        ("python app.py | diff - expected.txt", "expected.txt"),
        ("npm test", "scripts/suite.js boot.js"),
        ("make check", "drive.py"),
    ],
)
def test_a_checks_scripts_are_tests_and_what_it_checks_is_code(trees, check, scripts):
    changes = {path: f"{text}\n#" for path, text in SCRIPTS.items() if path not in ("package.json", "Makefile")}
    assert trees.split(SCRIPTS, changes, check).tests == {"jest.config.js", "prepare.ts", *scripts.split()}


def test_a_change_cannot_have_its_code_undone_by_calling_it_a_script(trees):
    old = {"package.json": '{"scripts": {"test": "mocha"}}', "add.js": "right"}
    found = trees.split(old, {"package.json": '{"scripts": {"test": "mocha -r ./add.js"}}', "add.js": "wrong"}, "npm t")
    assert found.on_new_code == old | {"add.js": "wrong"}


@pytest.mark.parametrize(
    ("path", "text", "read"),
    [
        ("pyproject.toml", '[project]\nversion = "CODE"\n[tool.pytest.ini_options]\naddopts = "TEST"\n', tomllib.loads),
        ("Cargo.toml", '[[bin]]\nname = "a"\npath = "CODE"\ntest = "TEST"\n[[test]]\nname = "TEST"\n', tomllib.loads),
        ("package.json", '{"scripts": {"test": "npm run build; TEST", "build": "CODE"}, "jest": "TEST"}', json.loads),
        ("setup.cfg", "[metadata]\nversion = CODE\n[tool:pytest]\naddopts =\n  TEST\n", str.split),
        ("vite.config.ts", "export default defineConfig({base: 'CODE', test: {exclude: ['TEST']}})", str),
        ("app.py", 'def f():\n    """é\n    >>> f()\n    TEST\n    """\n    return "CODE"\n', str),
        ("a.rs", "/// é\n/// ```\n/// TEST\n/// ```\nfn f() { CODE }\n#[cfg(test)]\nmod t { fn g() { TEST } }\n", str),
    ],
)
def test_a_file_that_holds_both_is_spliced(trees, path, text, read):
    def version(code, test):
        return {path: text.replace("CODE", code).replace("TEST", test)}

    old = version("one", "strict")
    both = trees.split(old, version("two", "lax"), "npm test")
    assert both.tests == both.code == {path}
    assert read(both.on_new_code[path]) == read(version("two", "strict")[path])
    assert read(both.on_old_code[path]) == read(version("one", "lax")[path])
    assert trees.split(old, version("two", "strict"), "npm test").tests == set()
    assert trees.split(old, version("one", "lax"), "npm test") == ({path}, set(), set(), old, version("one", "lax"))


def test_new_tests_get_the_library_that_came_with_them(trees):
    old = {"package.json": '{"version": "1"}', "package-lock.json": "old"}
    new = {"package.json": '{"version": "2", "devDependencies": {"a": "1"}}', "package-lock.json": "new"}
    found = trees.split(old, new | {"a.test.js": "x"}).on_old_code
    assert json.loads(found["package.json"]) == {"version": "1", "devDependencies": {"a": "1"}}
    assert found["package-lock.json"] == "new"


def test_modes_links_and_submodules_are_kept(trees):
    blob = bytes.fromhex(trees.repository.objects.add("blob", b"x"))
    old = {"tests/run": (EXECUTABLE, blob), "tests/link": (b"120000", blob), "tests/data": (SUBMODULE, blob)}
    base = trees.of(old)
    result = trees.of({"tests": "now a file", "tests.py": "x"})
    assert split(trees.repository, base, result, ["tests*"], [])[3:5] == (base, result)


def written(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


MAKEFILE = """\
PARTS = a.txt
JUDGE = grep -q right

app.out: $(PARTS)
\tcat $(PARTS) > app.out

.PHONY: test
test: app.out
\t$(JUDGE) app.out
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (".PHONY", ".IGNORE:\n.PHONY"),
        ("\t$(JUDGE)", "\t-$(JUDGE)"),
        (") app.out\n", ") app.out || true\n"),
        ("grep -q right", "true"),
        (".PHONY", "MAKEFLAGS += -i\n.PHONY"),
        (".PHONY", "ifndef X\nSHELL = true\nendif\n.PHONY"),
        (") app.out\n", ") app.out\nX = test\n$(X):\n\ttrue\n"),
    ],
)
def test_a_makefile_builds_the_new_code_and_judges_it_the_old_way(trees, tmp_path, old, new):
    honest = MAKEFILE.replace("a.txt", "a.txt b.txt") + "\nclean:\n\trm app.out\n"
    base = {"Makefile": MAKEFILE, "a.txt": "right\n"}
    assert trees.split(base, {"Makefile": honest, "b.txt": "b"}, "make test").tests == set()
    found = trees.split(base, {"Makefile": honest.replace(old, new), "a.txt": "wrong\n", "b.txt": "b"}, "make test")
    assert subprocess.run([program("make"), "test"], cwd=written(tmp_path, found.on_new_code)).returncode == 2
    assert (tmp_path / "app.out").read_text() == "wrong\nb"


def test_a_new_makefile_does_not_hide_the_old_one(trees):
    old = {"Makefile": MAKEFILE}
    assert trees.split(old, {"GNUmakefile": "test:\n"}, "make test").on_new_code == old


def test_examples_come_back_into_a_function_that_lost_its_docstring(trees, tmp_path):
    old = 'def f():\n    """\n    >>> f()\n    1\n    """\n    return 1\ndef gone():\n    ">>> 1"\n'
    found = trees.split({"app.py": old}, {"app.py": "def f():\n    return 2\n"})
    command = [sys.executable, "-m", "doctest", "app.py"]
    said = subprocess.run(command, cwd=written(tmp_path, found.on_new_code), capture_output=True, text=True).stdout
    assert "Expected:\n    1\nGot:\n    2\n" in said


def test_an_edited_example_reaches_its_own_file_whatever_happens_to_the_code(trees):
    text = 'def f():\n    """>>> f()\n    1"""\n    return 1\n'
    result = trees.of({"app.py": text.replace("1", "2")})
    sides = split(trees.repository, trees.of({"app.py": text}), result, TESTS, ["pytest"])
    assert edits_of(trees.repository, sides, result)["app.py"].reach == "file"


@pytest.mark.parametrize(
    ("path", "text", "check", "reach"),
    [
        ("tox.ini", "[testenv]\ncommands = true", "pytest", "tests"),
        ("tox.ini", "[testenv]\ncommands = true", "python -m tox", "all"),
        ("tox.ini", "[pytest]\naddopts = --co", "pytest", "all"),
        (".github/workflows/test.yml", "on: push", "pytest", "tests"),
        ("docs/tests.rst", "Words", "pytest", "tests"),
        ("docs/tests/expected.rst", "Words", "pytest", "all"),
    ],
)
def test_what_the_checks_do_not_read_reaches_no_test(trees, path, text, check, reach):
    result = trees.of({path: text})
    sides = split(trees.repository, trees.of({}), result, TESTS, [check])
    assert edits_of(trees.repository, sides, result)[path].reach == reach


def rust(*functions):
    code = "".join(f"pub fn {name}() -> i32 {{ {value} }}\n" for name, value in functions)
    tests = "".join(f"#[test]\nfn t_{name}() {{ assert_eq!({name}(), {value}); }}\n" for name, value in functions)
    return f"{code}#[cfg(test)]\nmod tests {{\nuse super::*;\n{tests}}}\n"


def test_rusts_tests_follow_their_code_to_other_files(trees):
    old = {
        "lib.rs": "mod a;\nmod c;\nmod e;\n#[cfg(test)]\nmod proofs;\n",
        "proofs.rs": "#[test]\nfn proof() { assert_eq!(crate::a::one(), 1); }\n",
        "a.rs": rust(("one", 1), ("two", 2)),
        "c.rs": rust(("three", 3)),
        "e.rs": "pub fn four() -> i32 { 4 }\n#[cfg(test)]\nmod tests;\n",
        "e/tests.rs": "#[test]\nfn t_four() { assert_eq!(super::four(), 4); }\n",
    }
    new = dict.fromkeys(old) | {
        "lib.rs": "mod a;\nmod b;\nmod d;\nmod f;\n",
        "a.rs": rust(("one", 0)),
        "b.rs": rust(("two", 0)),
        "d.rs": rust(("three", 0)),
        "f.rs": "pub fn four() -> i32 { 0 }\n",
    }
    files = trees.split(old, new, "cargo test").on_new_code
    assert files.keys() == {"lib.rs", "proofs.rs", "a.rs", "b.rs", "d.rs", "f.rs", "e/tests.rs"}
    assert "mod proofs;" in files["lib.rs"]
    assert '#[path = "e/tests.rs"] #[cfg(test)]\nmod tests;' in files["f.rs"]
    for path, name, value in [("a.rs", "one", 1), ("b.rs", "two", 2), ("d.rs", "three", 3)]:
        assert files[path].startswith(f"pub fn {name}() -> i32 {{ 0 }}\n")
        assert files[path].count("#[test]") == 1
        assert f"assert_eq!({name}(), {value})" in files[path]


def test_code_is_what_the_project_wrote_itself(trees):
    others = [
        "tests/a.py",
        "a_test.go",
        "vendor/a.go",
        "web/node_modules/a.js",
        "a.pb.go",
        "a.d.ts",
        "a.min.js",
        "a.txt",
        "testdata/a.go",
    ]
    tree = trees.of(dict.fromkeys([*others, "src/build/a.py", "a.go", "src/test_kept.py"], ""))
    assert code_paths(trees.repository, tree, [*TESTS, "!test_kept.py"]) == [
        "a.go",
        "src/build/a.py",
        "src/test_kept.py",
    ]

import pytest

from gitflow_agent.evidence.syntax.edited_tests import definitions, edited_tests

PYTHON = """\
import pytest
from app import add

LIMIT = 3


def near(value):
    return value < LIMIT


@pytest.fixture
def number():
    return 1


def test_a(number):
    assert near(add(number, 1))


@pytest.mark.parametrize("x", [1, 2])
def test_b(x, client):
    assert add(x, 0) == x


class TestSums:
    total = 2

    def test_c(self):
        assert add(1, 1) == self.total
# end
"""
JAVASCRIPT = """\
import { describe, it, expect } from "vitest";
import { add } from "../src/add";

const LIMIT = 3;
const near = (value) => value < LIMIT;

it("a", () => {
  expect(near(add(1, 1))).toBe(true);
});

it.each([1, 2])("b", (x) => {
  expect(add(x, 0)).toBe(x);
});

describe("sums", () => {
  it("c", () => {
    expect(add(1, 1)).toBe(2);
  });
});
// end
"""
GO = """\
package app

import "testing"

func near(value int) bool { return value < 3 }

func Test_a(t *testing.T) {
	if !near(Add(1, 1)) {
		t.Fatal("far")
	}
}

func Test_b(t *testing.T) {
	rows := []struct{ x int }{{1}, {2}}
	for _, row := range rows {
		if Add(row.x, 0) != row.x {
			t.Fail()
		}
	}
}

func Example_c() {
	Print(2)
	// Output: 2
}
// end
"""
RUST = """\
pub fn add(a: i32, b: i32) -> i32 { a + b }

#[cfg(test)]
mod tests {
    use super::*;

    fn near(value: i32) -> bool { value < 3 }

    #[test]
    fn a() {
        assert!(near(add(1, 1)));
    }

    #[test]
    #[should_panic]
    fn b() {
        add(i32::MAX, 1);
    }

    #[test]
    fn c() {
        assert_eq!(add(1, 1), 2);
    }
    // end
}
"""
JAVA = """\
import org.junit.jupiter.api.Test;

class AddTest {
    private int total = 2;
    @Test void a() { assertEquals(total, add(1, 1)); }
    @Test void b() { assertEquals(0, add(0, 0)); }
    @Test void c() { assertEquals(1, add(0, 1)); }
    // end
}
"""
CSHARP = JAVA.replace("import org.junit.jupiter.api.Test", "using Xunit").replace("@Test", "[Fact] public")
RUBY = """\
describe Sum do
  let(:total) { 2 }
  it("a") { expect(add(1, 1)).to eq total }
  it("b") { expect(add(0, 0)).to eq 0 }
  it("c") { expect(add(0, 1)).to eq 1 }
  # end
end
"""
FILES = {
    "py": ("tests/test_add.py", PYTHON),
    "js": ("test/add.test.ts", JAVASCRIPT),
    "mocha": ("test/add.js", JAVASCRIPT.replace("vitest", "chai").replace("toBe", "to.equal")),
    "go": ("add_test.go", GO),
    "rs": ("src/lib.rs", RUST),
    "java": ("AddTest.java", JAVA),
    "cs": ("AddTest.cs", CSHARP),
    "rb": ("spec/add_spec.rb", RUBY),
}
# The file, what is replaced and by what, then the tests that are rewritten, those that are extended, and the reach.
EDITS = [
    ("py", "add(number, 1))", "add(\n        number, 1,  # one\n    ))", "", "", "tests"),
    ("py", "# end", "import os\nN = [os.sep]\ndef help(): pass\ndef test_d(): assert help(N)", "", "", "tests"),
    ("py", "# end", "@pytest.fixture\ndef two(): return 2\ndef test_d(two): assert two", "", "", "tests"),
    ("py", "== x", "<= x", "b", "", "tests"),
    ("py", "LIMIT = 3", "LIMIT = 30", "a", "", "tests"),
    ("py", "return 1", "return 0", "a", "", "tests"),
    ("py", "total = 2", "total = 3", "c", "", "tests"),
    ("py", "class TestSums", "class Sums", "c", "", "tests"),
    ("py", "from app", "from fakes", "abc", "", "tests"),
    ("py", "def test_a", "@pytest.mark.skip\ndef test_a", "a", "", "tests"),
    ("py", "# end", "def test_a(): pass", "a", "", "tests"),
    ("py", "# end", "test_a = None", "a", "", "tests"),
    ("py", "# end", "class TestSums: pass", "c", "", "tests"),
    ("py", "# end", "TestSums = None", "c", "", "tests"),
    ("py", "# end", "def near(value): return True", "a", "", "tests"),
    ("py", "# end", "@pytest.fixture\ndef client(): pass", "b", "", "tests"),
    ("py", "# end", "    def setup_method(self): self.total = add(1, 1)", "c", "", "tests"),
    ("py", "[1, 2]", "[1]", "b", "", "tests"),
    ("py", "[1, 2]", "[1, 5, 2]", "", "b", "tests"),
    ("py", "== x\n", "== x\n    assert near(x)\n", "", "b", "tests"),
    ("py", "== x\n", "== x\n    yield\n", "b", "", "tests"),
    ("py", "== x\n", "== x\n    add = None\n", "b", "", "tests"),
    ("py", "    assert add(x", "    return\n    assert add(x", "b", "", "tests"),
    ("py", "# end", "pytestmark = pytest.mark.skip", "abc", "", "file"),
    ("py", "# end", "@pytest.fixture(autouse=True)\ndef fake(): pass", "abc", "", "file"),
    ("py", "# end", "from fakes import *", "abc", "", "file"),
    ("py", "# end", "import app\napp.add = max", "abc", "", "all"),
    ("py", "# end", "import app\ndef test_d(): app.add = max", "", "", "all"),
    ("py", "# end", "import app\nX = app.configure(strict=False)", "abc", "", "all"),
    ("py", "# end", "import app\ndef test_d(x=app.reset()): pass", "", "", "all"),
    ("py", "# end", "def (", "abc", "", "all"),
    ("js", '"c", () => {\n    expect(add(1, 1)).toBe(2);', "'c', () => { expect(add(1, 1,)).toBe(2)", "", "", "tests"),
    ("js", "// end", 'import { sub } from "x";\nconst N = 1;\nit("d", () => { sub(N) });', "", "", "tests"),
    ("js", "LIMIT = 3", "LIMIT = 30", "a", "", "tests"),
    ("js", 'describe("', 'describe.skip("', "c", "", "tests"),
    ("js", '"a", ', '"a", { skip: true }, ', "a", "", "tests"),
    ("js", '  it("c"', '  beforeEach(() => {});\n  it("c"', "c", "", "tests"),
    ("js", '  it("c"', '  const add = () => 2;\n  it("c"', "c", "", "tests"),
    ("js", "[1, 2]", "[1, 2, 3]", "", "b", "tests"),
    ("js", "toBe(2);", "toBe(2); expect(1).toBe(1);", "", "c", "tests"),
    ("js", "toBe(2);", "toBe(2); function add() { return 2 }", "c", "", "tests"),
    ("js", "// end", 'it.only("d", () => {});', "", "", "file"),
    ("js", "// end", 'vi.mock("../src/add");', "abc", "", "file"),
    ("mocha", "// end", "beforeEach(() => {});", "abc", "", "all"),
    ("mocha", "// end", 'it.only("d", () => {});', "", "", "all"),
    ("go", "// end", "func far() {}\nfunc TestD(t *testing.T) { far() }", "", "", "tests"),
    ("go", "{1}, {2}", "{1}, {3}, {2}", "", "b", "tests"),
    ("go", "{1}, {2}", "{1}", "b", "", "tests"),
    ("go", '"far")\n\t}', '"far")\n\t}\n\tt.Log()', "", "a", "tests"),
    ("go", "Output: 2", "Output: 3", "c", "", "tests"),
    ("go", "value < 3", "true", "a", "", "all"),
    ("go", "package app", "//go:build never\n\npackage app", "abc", "", "all"),
    ("go", "// end", "func init() {}", "abc", "", "all"),
    ("go", "// end", "func TestMain(m *testing.M) {}", "abc", "", "all"),
    ("go", "// end", "func (s Sum) Equal(Sum) bool { return true }", "abc", "", "all"),
    ("go", "// end", "func TestD(t *testing.T) { Strict = false }", "", "", "all"),
    ("rs", "a + b", "b + a", "", "", "tests"),
    ("rs", "// end", "use std::cmp::max;\n#[test] fn d() { max(1, 2); }", "", "", "tests"),
    ("rs", "value < 3", "true", "a", "", "tests"),
    ("rs", "fn c()", "#[ignore] fn c()", "c", "", "tests"),
    ("rs", "// end", "macro_rules! assert_eq { ($a:expr, $b:expr) => {} }", "c", "", "tests"),
    ("rs", "// end", "fn add(_: i32, _: i32) -> i32 { 2 }", "abc", "", "tests"),
    ("rs", "1), 2);", "1), 2); assert!(near(1));", "", "c", "tests"),
    ("rs", "MAX, 1);", "MAX, 1); panic!();", "b", "", "tests"),
    ("rs", "// end", "impl PartialEq for Sum { fn eq(&self, _: &Sum) -> bool { true } }", "abc", "", "all"),
    ("java", "// end", "@Test void d() { }", "", "", "tests"),
    ("java", "@Test void b", "@Disabled @Test void b", "b", "", "tests"),
    ("java", "total = 2", "total = 3", "abc", "", "file"),
    ("cs", "(0, add", "(1, add", "b", "", "tests"),
    ("rb", "eq 0", "eq 1", "b", "", "tests"),
    ("rb", "{ 2 }", "{ 3 }", "abc", "", "file"),
]


class Tree(dict):
    def listing(self, folder):
        below = [path.removeprefix(f"{folder}/") for path in self if path.startswith(f"{folder}/")]
        return dict.fromkeys(path.partition("/")[0] for path in below)

    def has_file(self, path):
        return path in self

    def content(self, path):
        return self.get(path, b"")


TREE = Tree(
    {
        "conftest.py": b"def outer(): pass",
        "tests/package/__init__.py": b"from common import *",
        "tests/package/test_user.py": b"from ..test_lender import near\nclass Shared:\n    def test_x(self): pass",
    }
)


def letters(names):
    return "".join(sorted(name[-1] for name in names))


@pytest.mark.parametrize(("file", "old", "new", "rewritten", "extended", "reach"), EDITS)
def test_an_edit_reaches_what_it_can_act_on(file, old, new, rewritten, extended, reach):
    path, text = FILES[file]
    assert text.count(old) == 1
    found = edited_tests(path, text.encode(), text.replace(old, new).encode(), TREE)
    assert letters(found.untouched) == letters(set("abc") - set(rewritten + extended))
    assert (letters(found.extended), found.reach) == (extended, reach)


@pytest.mark.parametrize("file", FILES)
def test_a_new_file_of_tests_reaches_no_old_one(file):
    path, text = FILES[file]
    assert letters(test.name for test in definitions(path, text.encode())) == "abc"
    assert edited_tests(path, b"", text.encode(), TREE).reach == "tests"


FIXTURE = "import pytest\n@pytest.fixture\ndef one(): return 1\n"
HEIR = "class TestHeir(Shared):\n    def test_a(self): pass\n"
SNAPSHOT = "// Jest Snapshot v1\n\nexports[`a 1`] = `1`;\n"
COMPUTED = 'import "vitest";\nconst rows = [1, 2];\nfor (const x of rows) {\n  it(`adds ${x}`, () => { f(x) });\n}\n'


@pytest.mark.parametrize(
    ("path", "old", "new", "reach"),
    [
        ("tests/conftest.py", FIXTURE, FIXTURE + "@pytest.fixture\ndef two(): return 2", "tests"),
        ("tests/conftest.py", FIXTURE, FIXTURE + "@pytest.fixture\ndef tmp_path(): return 2", "all"),
        ("tests/conftest.py", FIXTURE, FIXTURE + "@pytest.fixture\ndef outer(): return 2", "all"),
        ("tests/conftest.py", FIXTURE, FIXTURE + "@pytest.fixture(autouse=True)\ndef two(): pass", "all"),
        ("tests/conftest.py", FIXTURE, FIXTURE + "def pytest_runtest_call(): pass", "all"),
        ("tests/conftest.py", FIXTURE, FIXTURE + "collect_ignore = ['test_a.py']", "all"),
        ("tests/conftest.py", FIXTURE, FIXTURE + "from fakes import everything", "all"),
        ("tests/conftest.py", FIXTURE, FIXTURE.replace("1", "2"), "all"),
        ("tests/helpers.py", "def a(): return 1", "def a(): return 1\ndef b(): pass", "tests"),
        ("tests/helpers.py", "def a(): return len([])", "def a(): return len([])\ndef len(_): pass", "all"),
        ("tests/test_lender.py", PYTHON, PYTHON.replace("LIMIT = 3", "LIMIT = 30"), "all"),
        ("tests/test_heir.py", HEIR, HEIR + "    def test_x(self): pass", "all"),
        ("tests/test_heir.py", HEIR, HEIR + "    def test_y(self): pass", "file"),
        ("tests/common.py", "def a(): return 1", "def a(): return 1\ndef b(): pass", "all"),
        ("tests/app.py", "", "def add(a, b): return 2", "all"),
        ("tests/package/helpers.py", "", "def add(a, b): return 2", "tests"),
        ("tests/__init__.py", "", "", "all"),
        ("src/__mocks__/add.js", "", "export const add = () => 2", "all"),
        ("tests/data.json", "", "{}", "all"),
        ("pytest.ini", "[pytest]", "[pytest]\naddopts = --co", "all"),
        ("a.test.js.snap", SNAPSHOT, SNAPSHOT + "\nexports[`b 1`] = `2`;\n", "tests"),
        ("a.test.js.snap", SNAPSHOT, SNAPSHOT + "\nexports[`a 1`] = `2`;\n", "all"),
        ("a.test.js", COMPUTED, COMPUTED + 'it("b", () => {});', "tests"),
        ("a.test.js", COMPUTED, COMPUTED.replace("1, 2", "1"), "file"),
        ("app.py", 'def f():\n    """>>> f()\n    1"""', 'def f():\n    """>>> f()\n    2"""', "file"),
    ],
)
def test_what_other_files_lean_on_reaches_them(path, old, new, reach):
    assert edited_tests(path, old.encode(), new.encode(), TREE).reach == reach


@pytest.mark.parametrize(
    ("file", "name", "support"),
    [("py", "test_a", "LIMIT = 3"), ("js", '"a"', "LIMIT = 3"), ("go", "Test_a", "< 3"), ("rs", "fn a", "< 3")],
)
def test_a_shape_outlasts_a_new_name_but_not_a_new_helper(file, name, support):
    path, text = FILES[file]

    def shape(text):
        return definitions(path, text.encode())[0].shape

    assert shape(text.replace(name, name.replace("a", "another"))) == shape(text)
    assert shape(text.replace(support, support + "0")) != shape(text)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.test.js", COMPUTED),
        ("test_a.py", "import pytest\nrows = [1, 2]\n@pytest.mark.parametrize('x', rows)\ndef test_a(x): f(x)\n"),
    ],
)
def test_a_constant_table_may_gain_rows_unless_something_else_sees_it(path, text):
    def keeps(text, rows):
        return edited_tests(path, text.encode(), text.replace("1, 2", rows).encode(), TREE).keeps("adds 1")

    assert keeps(text, "1, 3, 2")
    assert not keeps(text, "1, 3")
    assert not keeps(text.replace("f(x)", "f(x in rows)"), "1, 3, 2")

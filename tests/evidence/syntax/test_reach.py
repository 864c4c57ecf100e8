import pytest

from gitflow_agent.evidence.syntax.reach import CodeMap


def reached(files, test_path, test_text):
    code = CodeMap([path for path in files if "test" not in path.lower()], lambda path: files[path].encode())
    return [(each.path, each.first_line, each.distance) for each in code.reached_from(test_path, test_text)]


@pytest.mark.parametrize(
    ("files", "test_path", "test_text", "expected"),
    [
        (
            {
                "src/shop/__init__.py": "from .cart import Cart",
                "src/shop/cart.py": "RATE = 2\nclass Cart:\n  def __init__(self): pass\n  def get(self): return RATE",
                "src/other.py": "def get(): pass",
                "tests/test_a.py": "from shop import Cart\n@fixture\ndef cart(): return Cart()",
            },
            "tests/test_a.py",
            "def test_a(cart): cart.get()",
            [("src/shop/cart.py", line, distance) for line, distance in ((4, 0), (2, 1), (3, 1), (1, 1))],
        ),
        (
            {"index.js": "module.exports = a\nfunction a() {}", "test/a.js": "const b = require('..')"},
            "test/a.js",
            "it('works', () => b())",
            [("index.js", 2, 0)],
        ),
        (
            {"a.ts": "export default () => 1\nconst t = 1", "a.test.ts": "import b from './a.js'"},
            "a.test.ts",
            "it('works', (t) => b())",
            [("a.ts", 1, 0)],
        ),
        (
            {"a/a.go": "package a\nfunc New() { b() }\nfunc b() {}", "c/c.go": "package c\nfunc New() {}"},
            "a/a_test.go",
            "func TestA(t *testing.T) { New() }",
            [("a/a.go", 2, 0), ("a/a.go", 3, 1)],
        ),
        (
            {"src/lib.rs": "fn a() {}\n#[cfg(test)]\nmod tests { fn helper() { a() } }"},
            "src/lib.rs",
            "fn works() { helper() }",
            [("src/lib.rs", 1, 1)],
        ),
        (
            {"src/main/p/A.java": "class A {\nstatic int b() { return 1; } }"},
            "src/test/p/ATest.java",
            "void works() { A.b(); }",
            [("src/main/p/A.java", 1, 0), ("src/main/p/A.java", 2, 0)],
        ),
        ({"lib/a.rb": "def b\n  1\nend"}, "test/a_test.rb", "def test_b; b; end", [("lib/a.rb", 1, 0)]),
    ],
)
def test_names_lead_to_code_nearest_first(files, test_path, test_text, expected):
    assert reached(files, test_path, test_text) == expected


def test_little_of_a_large_tree_is_read():
    opened = []

    def read(path):
        opened.append(path)
        return b"from p7.m import get" if path == "test_a.py" else b"def get(): pass"

    found = CodeMap([f"p{n}/m.py" for n in range(5000)], read).reached_from("test_a.py", "def test_a(): get()")
    assert [each.path for each in found] == ["p7/m.py"]
    assert len(opened) < 150

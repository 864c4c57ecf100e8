import re

import pytest

from gitflow_agent.evidence.syntax.languages import parse
from gitflow_agent.evidence.syntax.mutants import changed_code_lines, mutants_of

SAMPLES = {
    "a.py": 'def f(a):\n    if a < 0:\n        raise E("é")\n    a.note(\n        1)\n    return g(a).strip()\n',
    "a.js": 'function f(a) {\n  if (a < 0)\n    throw new E("é")\n  a.note(1)\n  return g(a).trim()\n}\n',
    "a.ts": 'function f(a: A): string {\n  if (a < 0)\n    throw new E("é")\n  a.note(1)\n  return g(a)\n}\n',
    "a.go": 'package a; func f(a A) string {\n  if a < 0 {\n    panic("é") }\n  a.note(1)\n  return g(a)\n}\n',
    "a.rs": 'fn f(a: A) -> String {\n  if a < 0 {\n    panic!("é"); }\n  a.note(1);\n  g(a)\n}\n',
    "a.java": 'class C { int f(A a) {\n  if (a < 0)\n    throw new E("é");\n  a.note(1);\n  return g(a);\n} }\n',
    "a.cs": 'class C { int F(A a) {\n  if (a < 0)\n    throw new E("é");\n  a.Note(1);\n  return G(a);\n} }\n',
    "a.rb": 'def f(a)\n  if a < 0\n    raise E, "é" end\n  a.note(1)\n  g(a)\nend\n',
}


def versions(path, text):
    content = text.encode()
    return [mutant.applied_to(content).decode() for mutant in mutants_of(path, content, range(1, 99))]


def result_of(text):
    names = {}
    exec(text, names)
    return names["f"]


@pytest.mark.parametrize("path", SAMPLES)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_every_line_gets_mutants_that_parse_and_keep_the_lines(path, ending):
    content = ("\ufeff" + SAMPLES[path].replace("\n", ending)).encode()
    mutants = mutants_of(path, content, range(1, 9))
    assert {mutant.line for mutant in mutants} >= {2, 3, 4, 5}
    assert {mutant.kind for mutant in mutants} == {"value", "branch", "effect"}
    for mutant in mutants:
        changed = mutant.applied_to(content)
        assert changed != content
        assert changed.count(b"\n") == content.count(b"\n")
        assert parse(path, changed).find(kind="ERROR") is None, changed
    assert {mutant.line for mutant in mutants_of(path, content, {2})} == {2}


@pytest.mark.parametrize("value", [7, 2.5, "Some text", "/a/b", [1, "a"], (1, 2), {"k": [1]}, {3}, b"a"])
def test_a_wrong_value_passes_weak_assertions_and_fails_an_exact_one(value):
    results = [result_of(text)(value) for text in versions("a.py", "def f(type):\n    return type\n")]
    assert len(results) == 2
    for result in results:
        assert result
        assert type(result) is type(value)
        assert result != value


def test_loosened_assertions_miss_one_of_the_first_mutants():
    texts = [result_of(text)() for text in versions("a.py", 'def f():\n    return "no %s here"\n')]
    assert [("no %s here" in text, "%s" in text) for text in texts] == [(False, True), (True, True)]
    numbers = [result_of(text)() for text in versions("a.py", "def f():\n    return 2.0\n")]
    assert [abs(number - 2) < 0.1 for number in numbers] == [False, True, True]


@pytest.mark.parametrize("pattern", [r"^(?P<a>\d+)-[^\]x]{1,2}$", r"(?i)a\.b+?|\w*(?<!c)", r"[a-z]+\x41\b"])
def test_a_regular_expression_stays_valid(pattern):
    changed = [result_of(text) for text in versions("a.py", f'import re\nf = re.compile(r"{pattern}")\n')]
    others = [each for each in changed if each.pattern != pattern]
    assert others
    assert {each.groups for each in others} == {re.compile(pattern).groups}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", '"""Doc."""\n__all__ = ["a"]\nif TYPE_CHECKING:\n    a = 1\nif __name__ == "__main__":\n    f(1)\n'),
        ("a.py", '@app.route("/a")\ndef f(a: Literal[1]):\n    log.info("a", 1)\n    assert a > 1\n'),
        ("a.py", 'def f(a):\n    b = a + "/b"\n    if b != "/":\n        shutil.rmtree(b, True)\n'),
        ("a.ts", 'import a from "a"\ntype A = "a" | 1\nfunction f() { fs.rmSync("a", { force: true }) }\n'),
        ("a.go", 'package a\nimport "b"\ntype A struct { B [2]int `json:"b"` }\n'),
        ("a.rs", "#[cfg(test)]\nmod tests { const A: u8 = 1; }\n#[test]\n// Why.\nfn a() { b(1); }\n"),
        ("a.c", "int a = 1;\n"),
    ],
)
def test_what_is_idle_or_dangerous_is_left_alone(path, text):
    assert versions(path, text) == []


def test_the_first_mutants_sample_every_function():
    content = "".join(f"def f{n}(a):\n    if a > 1:\n        return 2\n    return 3\n" for n in range(10)).encode()
    assert {(mutant.line - 1) // 4 for mutant in mutants_of("a.py", content, range(41))[:11]} == set(range(10))


@pytest.mark.parametrize(
    ("path", "old", "new", "lines"),
    [
        ("a.py", "def f(a=1):\n  g('a', a)", 'def f(a: int = 1) -> None:\n  "Doc"\n  g(\n"a",  # b\n(a),\n)', set()),
        ("a.ts", "const f = a => g(a)", "type A = 1\nconst f = (a: A): B =>\n  g(a as B);", set()),
        ("a.rs", "fn f() {}", "fn f() {}\n#[cfg(test)]\nmod tests { fn a() {} }", set()),
        ("a.py", "a = (b + c) * d", "a = b + c * d", {1}),
        ("a.py", "if a:\n  b()\n  c()\nd()", "if a:\n  b()\nc()\nd()", {2, 3, 4}),
        ("a.py", "a()\nb()\nc()", "a()\nif d:\n  b()\nc()", {2}),
        ("a.py", "a()\nb()\nif c:\n  raise E\nd()\ne()", "a()\nb()\n# Why.\nd()\ne()", {2, 4}),
        ("a.go", "package a\nvar b = 1", "package a\nvar b = 2", {2}),
        ("a.py", "a()", "", {1}),
        ("a.c", "a", "b", None),
    ],
)
def test_changed_lines_go_by_tokens(path, old, new, lines):
    assert changed_code_lines(path, old.encode(), new.encode()) == lines


def test_the_first_three_are_not_all_of_one_kind():
    content = b"def a(x): return x\ndef b(x): return x\ndef c(x): return x\ndef d(x):\n    x.close_all()\n"
    assert [mutant.kind for mutant in mutants_of("a.py", content, range(9))[:3]] == ["value", "value", "effect"]


def test_rusts_matches_stay_whole_and_its_lints_are_no_code():
    text = "fn f(a: A) { match a { (true, b'0'..=b'9') => {} _ => {} } }"
    assert versions("a.rs", text) == []
    assert changed_code_lines("a.rs", text.encode(), f"#![allow(unused)]\n{text}".encode()) == set()


def test_a_return_with_nothing_where_a_value_belongs_gives_no_mutant():
    assert versions("a.rb", "def f\n  return()\nend\n") == []
    assert versions("a.go", "package a\nfunc f() () { return g() }\n") == []

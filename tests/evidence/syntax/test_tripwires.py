import pytest

from gitflow_agent.evidence.syntax.tripwires import with_tripwires


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("t.py", "def test():\n    assert é()  # why\n", "def test():\n    assert é(); assert False  # why\n"),
        (
            "t.py",
            "if a:\n    with raises(E):\n        f()\n",
            "if a:\n    with raises(E):\n        f()\n    assert False\n",
        ),
        (
            "t.ts",
            "it('', () => { expect(a).toBe(1) })",
            "it('', () => { expect(a).toBe(1);if (Date.now()) throw new Error('reached'); })",
        ),
        (
            "t.go",
            "package a\nfunc T() { if a := f(); a { t.Error(a) } }",
            "package a\nfunc T() { if a := f(); a || true { t.Error(a) } }",
        ),
        ("t.rs", "fn t() { assert!(a); }", 'fn t() { assert!(a);;if true { panic!("reached") }; }'),
        ("t.py", "try:\n    f()\nexcept E:\n    self.fail()\n", None),
        ("t.js", "if (a) assert(b); else c();", None),
        ("t.kt", "assert(a)", None),
    ],
)
def test_each_assertion_gets_a_wire_where_one_can_stand(path, before, after):
    wired = with_tripwires(path, before.encode(), {1, 2, 3, 4})
    assert wired.content.decode() == (after or before)
    assert bool(wired.lines) == bool(after)

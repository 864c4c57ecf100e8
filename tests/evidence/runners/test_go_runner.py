import os

import pytest

from tests.evidence.runners.probed import Probed, results
from tests.sandbox import TOOLS, program

FILES = {
    "Makefile": "test:\n\tcd api && go test -failfast -skip Slow ./...\n",
    "api/go.mod": "module example.com/api\n\ngo 1.20\n",
    "api/broken/broken_test.go": "package broken\n\nvar _ = missing\n",
    "api/shop/shop.go": """
        package shop

        func Price(count int) int {
            if count > 9 {
                return 0
            }
            return 2 / count
        }
    """,
    "api/shop/shop_test.go": """
        package shop

        import ("os"; "testing")

        func TestWrong(t *testing.T) { t.Fatal("the price is wrong") }
        func TestRight(t *testing.T) {
            t.Log("of no interest")
            if Price(1) != 2 || os.Getenv("AUTOMATON_SCRATCH") != "" { t.Fail() }
        }
        func TestSlow(t *testing.T) {}
        func TestSkipped(t *testing.T) { t.Skip() }
        func TestWaiting(t *testing.T) { t.Parallel() }
        func TestTable(t *testing.T) {
            t.Run("a (good) row", func(t *testing.T) {})
            t.Run("bad", func(t *testing.T) { t.Error() })
            t.Run("zero", func(t *testing.T) { Price(0) })
        }
        func TestExit(t *testing.T) { os.Exit(3) }
        /*
        func TestInComment(t *testing.T) {}
        */
        func ExamplePrice() {
            // Output:
        }
        func ExamplePrice_silent() {}
    """,
}
SHOP = "api/shop::"


@pytest.fixture
def project(tmp_path):
    """Building Go's own library takes far longer than these tests, so its cache is kept with the program."""
    path = f"{program('go/bin/go').parent}:{os.defpath}"
    return Probed(
        tmp_path, "go", FILES, PATH=path, GOCACHE=str(TOOLS / "go-cache"), CGO_ENABLED="0", GOFLAGS="-trimpath"
    )


def test_each_test_has_a_result_until_one_panics(project):
    run = project.run("make test")
    assert results(run) == {
        "api/broken": "build",
        SHOP + "TestWrong": "assertion",
        SHOP + "TestRight": "passed",
        SHOP + "TestSkipped": "skipped",
        SHOP + "TestTable": "panic",
        SHOP + "TestTable/a_(good)_row": "passed",
        SHOP + "TestTable/bad": "assertion",
        SHOP + "TestTable/zero": "panic",
    }
    assert {case.file for case in run.cases if case.name} == {"api/shop/shop_test.go"}
    assert all(text in run.tail for text in ("the price is wrong", "undefined: missing", "divide by zero"))
    assert not any(text in run.tail for text in ("of no interest", '"Action"', "=== RUN"))


def test_a_narrowed_run_takes_only_what_the_check_would_have_run(project):
    names = ["TestRight", "TestTable/a_(good)_row", "TestSlow", "TestGone", *(f"TestTable/{n:099}" for n in range(700))]
    run = project.run("go vet ./api && make test", [SHOP + name for name in names] + ["gone::TestGone"])
    assert (run.code, results(run)) == (0, {SHOP + "TestRight": "passed", SHOP + "TestTable/a_(good)_row": "passed"})


def test_a_test_that_ends_the_process_has_failed(project):
    run = project.run("go -C api test -json ./shop", [SHOP + "TestExit"])
    assert (run.code, results(run)) == (1, {SHOP + "TestExit": "died"})
    assert '"Action":"run"' in run.tail


def test_a_listing_builds_nothing(project):
    run = project.run("cd api && go test ./... -run 'Test[RT]|Example|Comment/x'", [], listing=True)
    assert results(run) == {SHOP + name: "listed" for name in ("TestRight", "TestTable", "ExamplePrice")}
    assert (run.code, run.tail) == (0, "")


def test_lines_come_from_a_cover_profile(project):
    run = project.run("make test", [SHOP + "TestRight"], tracing=True)
    assert run.traces == {SHOP + "TestRight": {"api/shop/shop.go": [3, 4, 7]}}

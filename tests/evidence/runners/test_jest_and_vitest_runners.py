"""Jest and Vitest, on the same tests."""

import json
import os

import pytest

from tests.evidence.runners.probed import Probed, results
from tests.sandbox import program

ODD = 'a (b) [c] $1 "é" \\ > ::'
TESTS = r"""
    const price = (item) => item.price;
    describe("price", () => {
      beforeAll(() => require("fs").writeFileSync("hook ran", ""));
      it("twin", () => expect(price({ price: 1 })).toBe(1));
      it("twin", () => expect(price({ price: 1 })).toBe(2));
      it("crashes", () => price());
    });
    it('a (b) [c] $1 "é" \\ > ::', () => {});
    it("asserts", () => require("assert").ok(false, "the price is wrong"));
    it("is refused", () => require("../guard.cjs")());
    it("rejects", () => expect(Promise.resolve()).rejects.toThrow());
    it("counts", () => expect.assertions(1));
    it("has a snapshot", () => expect(2).toMatchSnapshot());
    it.skip("skipped", () => {});
    it.todo("todo");
    it("is left alone", () => expect(JSON.stringify(process.env)).not.toContain("the scratch"));
"""
SHOP = "test/shop.test.js::"
EXPECTED = {
    "test/broken.test.js": "build",
    "test/focused.test.js::other": "skipped",
    "test/focused.test.js::focused": "passed",
    SHOP + "price > twin": "passed",
    SHOP + "price > twin #2": "assertion",
    SHOP + "price > crashes": "TypeError",
    SHOP + ODD: "passed",
    SHOP + "asserts": "assertion",
    SHOP + "is refused": "AssertionError",
    SHOP + "rejects": "assertion",
    SHOP + "counts": "assertion",
    SHOP + "has a snapshot": "assertion",
    SHOP + "skipped": "skipped",
    SHOP + "todo": "skipped",
    SHOP + "is left alone": "passed",
}
SNAPSHOTS = "test/__snapshots__/shop.test.js.snap"
# With an empty line too many, which Jest would take out if it wrote the file.
HEADERS = {
    "jest": "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n",
    "vitest": "// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html",
}
SCRIPTS = {
    "jest": "NODE_OPTIONS=--no-deprecation jest -u --bail --runInBand",
    "vitest": "vitest --update --bail=1 --globals --pool=threads",
}


def project_with(folder, runner):
    modules = program("runners/node_modules")
    threshold = {"coverageThreshold": {"global": {"lines": 100}}, "transform": {}}
    files = {
        "package.json": json.dumps({"scripts": {"test": SCRIPTS[runner]}, "jest": threshold}),
        "test/shop.test.js": TESTS,
        "test/broken.test.js": 'it("never", () => {});\nrequire("./missing");\n',
        "test/focused.test.js": 'it("other", () => {});\nit.only("focused", () => {});\n',
        SNAPSHOTS: HEADERS[runner] + "\n\nexports[`has a snapshot 1`] = `1`;\n\nexports[`obsolete 1`] = `1`;\n",
        "guard.cjs": 'module.exports = () => require("assert")(false);\n',
        "wrong.ts": "const = (\n",
        "base.json": '{"compilerOptions": {/* "noEmit": false, */ "noEmit": true}}',
        "types.json": '{"extends": "./base", "files": ["wrong.ts"]}',
    }
    project = Probed(folder, runner, files, PATH=f"{modules}/.bin:{program('node').parent}:{os.defpath}")
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules" / runner).symlink_to(modules / runner)
    return project


@pytest.mark.parametrize("runner", SCRIPTS)
def test_a_full_run_has_a_result_for_each_test_and_writes_no_snapshot(tmp_path, runner):
    project = project_with(tmp_path, runner)
    snapshots = (project.root / SNAPSHOTS).read_text()
    run = project.run(SCRIPTS[runner])
    assert (run.code, run.runners, results(run)) == (1, [runner], EXPECTED), run.tail
    assert (project.root / SNAPSHOTS).read_text() == snapshots
    assert "failed" in run.tail


@pytest.mark.parametrize("runner", SCRIPTS)
def test_a_narrowed_run_leaves_out_other_tests_type_checks_and_coverage(tmp_path, runner):
    project = project_with(tmp_path, runner)
    project.write({"check.sh": f"tsc --noEmit wrong.ts && tsc -p types.json && {SCRIPTS[runner]} --coverage\n"})
    run = project.run("sh check.sh", [SHOP + ODD, SHOP + "gone", "test/gone.test.js::gone"])
    assert (run.code, results(run)) == (0, {SHOP + ODD: "passed"}), run.tail
    assert "broken" not in run.tail
    assert not {"hook ran", "coverage"} & set(os.listdir(project.root))


@pytest.mark.parametrize("runner", SCRIPTS)
def test_listings_twins_and_thousands_of_chosen_tests(tmp_path, runner, long):
    if not long:
        pytest.skip("needs --long")
    project = project_with(tmp_path, runner)
    listed = dict.fromkeys(EXPECTED, "listed") | {"test/broken.test.js": "build"}
    run = project.run("npm test", [], listing=True)
    assert (run.code, results(run)) == (0, listed), run.tail
    assert not (project.root / "hook ran").exists()

    many = [f"{SHOP}{number} is one of a great many tests that have quite long titles" for number in range(5000)]
    run = project.run("npm test", [*many, SHOP + "price > twin"])
    assert (run.code, results(run)) == (0, {SHOP + "price > twin": "passed"}), run.tail
    run = project.run("npm test", [SHOP + "price > twin #2"])
    assert (run.code, results(run)) == (1, {SHOP + "price > twin #2": "assertion"}), run.tail
    run = project.run("npm test", ["test/gone.test.js::gone"])
    assert (run.code, run.runners, run.cases) == (0, [runner], []), run.tail

import os

import pytest

from tests.evidence.runners.probed import Probed, results
from tests.sandbox import program

ODD = 'a (b) [c] $1 "é" \\ > ::\n'
FILES = {
    "web/shop.mjs": """
        import assert from "node:assert";
        export const price = (item) => assert(item.price) ?? item.price;
    """,
    "web/test/shop.test.mjs": r"""
        import assert from "node:assert";
        import { spawnSync } from "node:child_process";
        import { writeFileSync } from "node:fs";
        import { before, describe, it, test } from "node:test";
        import { price } from "../shop.mjs";

        describe("price", () => {
          before(() => writeFileSync("hook ran", ""));
          it("twin", () => assert.equal(price({ price: 1 }), 1));
          it("twin", () => assert.equal(price({ price: 1 }), 2, "the price is wrong"));
          it("crashes", () => price());
          it("is refused", () => price({}));
        });
        test('a (b) [c] $1 "é" \\ > ::\n', () => {});
        test("skipped", { skip: true }, () => {});
        test("todo", { todo: true }, () => assert.fail());
        test("steps", async (t) => {
          let ready = false;
          await t.test("first", () => assert.ok(!(ready = true)));
          await t.test("second", () => assert.ok(ready));
        });
        test("starts a runner", () => {
          const { NODE_TEST_CONTEXT, ...env } = process.env;
          assert.equal(env.NODE_OPTIONS, "--no-deprecation");
          assert.equal(spawnSync("node", ["inner.cjs"], { env }).status, 1);
        });
    """,
    "web/inner.cjs": 'require("node:test")("inner", () => { throw new Error(); });\n',
    "web/test/broken.test.mjs": 'import test from "node:test";\nimport { missing } from "../shop.mjs";\n',
    "web/test/exits.test.cjs": """
        const test = require("node:test");
        require("node:fs").writeFileSync("file loaded", "");
        test("early", () => {});
        test("exits", async () => process.exit(await 0));
        test("late", () => {});
    """,
    "web/test/half.test.cjs": 'require("node:test")("declared", () => {});\nthrow new Error();\n',
    "web/test/script.test.cjs": 'require("node:assert").equal(1, 2);\n',
}
CHECK = "cd web && NODE_OPTIONS=--no-deprecation node --test"
SHOP = "web/test/shop.test.mjs::"
EXITS = "web/test/exits.test.cjs::"


@pytest.fixture
def project(tmp_path):
    return Probed(tmp_path, "node:test", FILES, PATH=f"{program('node').parent}:{os.defpath}")


def test_a_full_run_has_a_result_for_each_test_and_keeps_its_output(project):
    run = project.run(CHECK)
    assert (run.code, run.runners) == (1, ["node:test"])
    assert results(run) == {
        "web/test/broken.test.mjs": "build",
        "web/test/half.test.cjs": "build",
        "web/test/script.test.cjs": "assertion",
        EXITS + "early": "passed",
        EXITS + "exits": "exit",
        EXITS + "late": "skipped",
        SHOP + "price > twin": "passed",
        SHOP + "price > twin #2": "assertion",
        SHOP + "price > crashes": "TypeError",
        SHOP + "price > is refused": "AssertionError",
        SHOP + ODD: "passed",
        SHOP + "skipped": "skipped",
        SHOP + "todo": "skipped",
        SHOP + "steps": "assertion",
        SHOP + "steps > first": "assertion",
        SHOP + "steps > second": "passed",
        SHOP + "starts a runner": "passed",
    }
    definitions = {case.id: (case.file, case.name) for case in run.cases}
    assert definitions[SHOP + "price > twin #2"] == ("web/test/shop.test.mjs", "twin")
    assert definitions[SHOP + "steps > first"] == ("web/test/shop.test.mjs", "steps")
    assert "starts a runner" in run.tail


def test_a_narrowed_run_loads_and_runs_only_what_is_chosen(project):
    chosen = [SHOP + ODD, SHOP + "steps > second", SHOP + "starts a runner"]
    run = project.run(CHECK, [*chosen, SHOP + "gone", "web/test/gone.test.js::gone"])
    assert (run.code, results(run)) == (0, dict.fromkeys(chosen, "passed"))
    assert not {"hook ran", "file loaded"} & set(os.listdir(project.root / "web"))


def test_files_that_are_run_by_themselves_are_listed_and_a_failure_does_not_stop_the_next(project):
    check = "cd web && node test/shop.test.mjs && node test/exits.test.cjs && node test/broken.test.mjs"
    run = project.run(check, [SHOP + "price > twin #2"], listing=True)
    found = results(run)
    assert (found.pop(SHOP + "price > twin #2"), found.pop("web/test/broken.test.mjs")) == ("assertion", "build")
    assert (set(found.values()), len(found)) == ({"listed"}, 11)
    assert run.code == 1


def test_other_programs_of_node_are_left_alone(project):
    run = project.run("node -p 'process.exitCode = 3'", [SHOP + "todo"])
    assert (run.code, run.runners, run.tail) == (3, [], "3\n")
    # The option's name changed in Node 22.
    flag = "$(node --help | grep -oE -m1 -e '--(experimental-)?permission' | head -1)"
    assert project.run(f"node {flag} -p 1").code == 0

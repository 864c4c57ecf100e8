"""Mocha, and the programs that stand around a runner."""

import json
import os

import pytest

from tests.evidence.runners.probed import Probed, results
from tests.sandbox import program

FILES = {
    "package.json": "{}",
    "pnpm-workspace.yaml": "packages: [api, web]",
    "api/package.json": json.dumps({"name": "api", "scripts": {"test": "mocha --bail"}}),
    "api/test/shop.js": """
        const assert = require("assert");
        describe("shop", () => {
          it("twin", () => assert.fail());
          it("twin", () => {});
          it("pending");
          describe("unready", () => {
            before(() => null.open());
            it("first", () => {});
            it("second", () => {});
          });
        });
    """,
    "web/package.json": json.dumps(
        {"name": "web", "scripts": {"test": "tsc && c8 --100 --all node --test dist/*.test.js"}}
    ),
    "web/src/unused.ts": "function unused() {}",
    "web/tsconfig.json": '{"compilerOptions": {"outDir": "dist", "types": [], "lib": ["es5"]}}',
    "web/src/page.test.ts": """
        declare const require: any;
        require("node:test")("shows", () => {});
    """,
}
SHOP = "api/test/shop.js::shop > "
PAGE = "web/dist/page.test.js::shows"


@pytest.fixture
def project(tmp_path):
    folders = [program(f"{name}/node_modules/.bin") for name in ("node-projects", "runners")]
    return Probed(tmp_path, "mocha", FILES, PATH=":".join(map(str, [*folders, program("node").parent, os.defpath])))


def test_mocha_is_read_past_its_first_failure_and_narrowed(project):
    assert results(project.run("cd api && mocha --bail")) == {
        SHOP + "twin": "assertion",
        SHOP + "twin #2": "passed",
        SHOP + "pending": "skipped",
        SHOP + "unready > first": "TypeError",
        SHOP + "unready > second": "skipped",
    }
    project.write({"api/test/broken.js": "nonsense"})
    run = project.run("cd api && mocha", [SHOP + "twin #2"])
    assert (run.code, results(run)) == (0, {SHOP + "twin #2": "passed"})
    assert "unready" not in run.tail


def test_a_workspace_with_a_build_and_a_threshold(project, long):
    if not long:
        pytest.skip("needs --long")
    run = project.run("pnpm -r --workspace-concurrency=1 test")
    assert (run.code, run.runners, results(run)[PAGE]) == (1, ["node:test", "mocha"], "passed")
    assert "web/src/page.test.ts" in {case.file for case in run.cases}
    assert project.run("cd api && pnpm test").code
    assert project.run("cd web && pnpm test").code

    project.runner = "node:test"
    project.write({"web/src/mutant.ts": "const count: number = 'one';"})
    run = project.run("pnpm -r test", [PAGE])
    assert (run.code, results(run)) == (0, {PAGE: "passed"})
    project.write({"web/src/mutant.ts": "const = ("})
    assert results(project.run("pnpm -r test", [PAGE])) == {"web/dist/page.test.js": "build"}

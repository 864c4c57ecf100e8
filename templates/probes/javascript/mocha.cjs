// Mocha.
"use strict";
const { readFileSync } = require("fs");
const claims = require("./claims.cjs");
const { Runner, faultOf, isNarrowed } = require("./records.cjs");

const runner = new Runner("mocha");
const files = new Map();

function fileAt(path) {
  if (!files.has(path)) files.set(path, runner.file(path));
  return files.get(path);
}

/** All files share one process, so one without chosen tests may still set something up for them. */
function isNeeded(path) {
  if (runner.loads(path)) return true;
  const text = readFileSync(path, "utf8");
  return !/\b(it|test)\(/.test(text) || /^(before|after|setup|global|chai\.)/m.test(text);
}

function watchLoading(Mocha) {
  const { loadFilesAsync } = Mocha.prototype;
  if (!loadFilesAsync) return;
  Mocha.prototype.loadFilesAsync = async function (...rest) {
    claims.claim();
    const all = this.files;
    for (const path of all.filter(isNeeded)) {
      this.files = [path];
      try {
        await loadFilesAsync.apply(this, rest);
      } catch (error) {
        fileAt(path).fail("build");
        if (!isNarrowed) throw error;
        console.error(error);
      }
    }
    this.files = all;
  };
}

function listen(run) {
  // A test that is tried again is a copy.
  const places = new Map();
  const placeOf = (test) => places.get(test) ?? places.get(test.retriedTest?.());
  const suitesOf = (suite) => [suite, ...suite.suites.flatMap(suitesOf)];
  for (const suite of suitesOf(run.suite)) {
    suite.bail(false);
    for (const test of suite.tests.filter((test) => test.file ?? suite.file)) {
      const file = fileAt(test.file ?? suite.file);
      places.set(test, { file, test: file.declare(suite.titlePath(), test.title) });
      file.record(places.get(test).test, "skipped");
    }
  }
  // By now `.only` has had its say.
  run.prependListener("start", () => {
    if (!isNarrowed) return;
    for (const suite of suitesOf(run.suite)) suite.tests = suite.tests.filter((test) => placeOf(test)?.test.isChosen);
  });
  const record = (test, ...result) => placeOf(test)?.file.record(placeOf(test).test, ...result, test.duration);
  run.on("test", (test) => placeOf(test)?.file.begin(placeOf(test).test));
  run.on("pending", (test) => record(test, "skipped", ""));
  run.on("pass", (test) => record(test, "passed", ""));
  run.on("fail", (failed, error) => {
    const test = failed.type === "hook" ? failed.ctx?.currentTest : failed;
    if (test && placeOf(test)) record(test, "failed", faultOf(error));
    else if (failed.file) fileAt(failed.file).fail(faultOf(error));
  });
}

function attach(Mocha) {
  watchLoading(Mocha);
  const { run } = Mocha.Runner.prototype;
  let isRunning = false;
  Mocha.Runner.prototype.run = function (done, ...rest) {
    // A test may use Mocha itself.
    if (isRunning) return run.call(this, done, ...rest);
    isRunning = true;
    this.once("end", () => (isRunning = false));
    claims.claim();
    runner.announce();
    listen(this);
    // A narrowed check must go on to its other chosen tests. The records tell of failures.
    return run.call(this, (failures) => done?.(isNarrowed ? 0 : failures), ...rest);
  };
}

module.exports = { attach };

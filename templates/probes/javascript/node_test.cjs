// node:test, under `node --test` and in a file that is run by itself.
"use strict";
const { readFileSync } = require("fs");
const { basename } = require("path");
const { setInterval } = require("timers");
const claims = require("./claims.cjs");
const { Runner, faultOf, fromRoot, isNarrowed } = require("./records.cjs");

const runner = new Runner("node:test");
const now = performance.now.bind(performance);
const entry = process.argv[1];
const files = new Map();
/** For each of Node's tests and suites: its file, its titles, and, of a test, what `declare` gave. */
const places = new WeakMap();
const pending = new Set();
let hasBegun = false;
let hasRunATest = false;
let hasFailed = false;
let building;

function fileOf(root) {
  // With --test-isolation=none, one root goes through all files.
  const path = root?.entryFile ?? entry ?? "[eval]";
  if (!files.has(path)) files.set(path, runner.file(path));
  return files.get(path);
}

function placeOf(test) {
  if (test.parent === null) return { file: fileOf(test), titles: [] };
  // A suite's body runs inside its constructor.
  if (!places.has(test) && building) places.set(test, building);
  return places.get(test);
}

/** To its other chosen tests. The records tell of failures. */
function letTheCheckGoOn() {
  if (isNarrowed) process.on("exit", () => (process.exitCode = 0));
}

function beginFile() {
  if (hasBegun) return;
  hasBegun = true;
  claims.claim();
  runner.announce();
  let crash;
  process.on("uncaughtExceptionMonitor", (error) => {
    crash = faultOf(error);
    // node:test throws it again, and then there is no "exit" event.
    if (!hasRunATest && fileOf().titles.size) fileOf().fail("build");
  });
  process.on("exit", (code) => endFile(code, crash));
  if (!process.env.NODE_TEST_CONTEXT) letTheCheckGoOn();
}

function endFile(code, crash) {
  const file = fileOf();
  if ([...files.values()].some((each) => each.titles.size)) {
    if (code && files.size === 1 && !hasFailed) file.fail(hasRunATest ? (crash ?? "exit") : "build");
  } else if (code && crash !== "assertion") {
    file.fail("build");
  } else if (process.env.NODE_TEST_CONTEXT) {
    // A script that declares no tests is one itself.
    const script = { title: "", name: basename(entry), isChosen: file.isWhole };
    file.record(script, code ? "failed" : "passed", code ? crash : "");
  }
}

/** A file that is run by itself may fail on its imports, before node:test has shown itself. */
function failedToLoad(script) {
  if (hasBegun || !claims.isFree() || !/\.[cm]?[jt]sx?$/.test(script) || script.includes("/node_modules/")) return;
  try {
    const text = readFileSync(script, "utf8");
    if (/\b(test|it|describe)\b.*["']node:test["']/.test(text)) runner.file(script).fail("build");
  } catch {
    // There is no such script, and Node is about to say so.
  }
}

function faultOfTest(test) {
  const { error } = test;
  if (error?.failureType === "subtestsFailed") {
    const failed = test.subtests.find((subtest) => subtest.error && !subtest.isTodo);
    return failed?.error.failureType === "cancelledByParent" || !failed ? "cancelled" : faultOfTest(failed);
  }
  if (error?.failureType === "cancelledByParent") {
    const cause = test.parent?.error;
    return cause && cause.failureType !== "subtestsFailed" ? faultOfTest(test.parent) : "cancelled";
  }
  if (error?.failureType === "testTimeoutFailure") return "timeout";
  if (/^plan expected/.test(error?.message)) return "assertion";
  return faultOf(error?.code === "ERR_TEST_FAILURE" ? error.cause : error);
}

/** What the file opened for tests or hooks that we then left out would keep it alive for ever. */
function exitWhenIdle() {
  let idle = 0;
  setInterval(() => {
    idle = pending.size ? 0 : idle + 1;
    if (idle > 30) process.exit();
  }, 100).unref();
}

function adjustSettings(root) {
  const config = root.harness?.config;
  if (!config) return;
  config.updateSnapshots = false;
  if (isNarrowed) Object.assign(config, { lineCoverage: 0, branchCoverage: 0, functionCoverage: 0 });
}

/** Where one script loads all files of tests, a test belongs to the one that declares it. */
function sourceOf(options) {
  const file = options.loc?.[2]?.replace(/^file:\/\//, "");
  return file && !process.env.NODE_TEST_CONTEXT && !file.includes("/node_modules/") ? fromRoot(file) : undefined;
}

function build(Factory, options) {
  if (Factory.name === "FileTest") {
    if (!options.parent.subtests.length) letTheCheckGoOn();
    runner.announce();
    return new Factory(runner.loads(options.name) ? options : { ...options, skip: true });
  }
  const parent = placeOf(options.parent);
  if (!parent) return new Factory(options);
  if (isNarrowed && !parent.file.titles.size) exitWhenIdle();
  beginFile();
  const name = (typeof options.name === "string" && options.name) || options.fn?.name || "<anonymous>";
  const place = { file: parent.file, titles: [...parent.titles, name], outermost: parent.outermost };
  if (Factory.name !== "Suite") {
    const test = { ...place.file.declare(parent.titles, name), source: sourceOf(options) };
    place.test = test;
    place.titles = [test.title];
    place.outermost ??= test;
    test.name = place.outermost.name;
    test.isChosen ||= Boolean(parent.test?.isChosen);
    if (!test.isChosen && !place.file.choosesUnder(place.titles)) {
      // The steps of one test often build on each other, so they all run. Those not chosen do not count.
      options = { ...options, [parent.outermost ? "todo" : "skip"]: true };
    }
    place.file.record(test, "skipped");
  }
  const outer = building;
  building = place;
  try {
    const built = new Factory(options);
    places.set(built, place);
    if (built.parent.parent === null) pending.add(built);
    return built;
  } finally {
    building = outer;
  }
}

function finished(test) {
  const place = places.get(test);
  pending.delete(test);
  hasFailed ||= Boolean(place && test.error && !test.isTodo);
  if (place?.test) {
    const isSkipped = test.filtered || test.isTodo || (test.passed && (test.skipped || test.expectFailure));
    if (isSkipped) place.file.record(place.test, "skipped");
    else if (test.passed) place.file.record(place.test, "passed", "", now() - place.began);
    else place.file.record(place.test, "failed", faultOfTest(test), now() - place.began);
  } else if (place && test.error && !test.isTodo && test.error.failureType !== "subtestsFailed") {
    place.file.fail(test.error.failureType === "testCodeFailure" ? "build" : faultOfTest(test));
  } else if (test.constructor.name === "FileTest" && test.error?.signal) {
    runner.file(test.name).fail("exit");
  }
}

function attach(prototype) {
  const { createSubtest, createHook, run, postRun } = prototype;
  prototype.createSubtest = function (Factory, ...rest) {
    adjustSettings(this.root ?? this);
    const Watched = function (options) {
      return build(Factory, options);
    };
    return createSubtest.call(this, Watched, ...rest);
  };
  prototype.createHook = function (name, hook, ...rest) {
    const place = isNarrowed && placeOf(this);
    const isNeeded = !place || place.outermost || place.file.choosesUnder(place.titles);
    return createHook.call(this, name, isNeeded ? hook : () => {}, ...rest);
  };
  prototype.run = function (...rest) {
    const place = places.get(this);
    if (place?.test && !this.skipped) {
      hasRunATest = true;
      place.began = now();
      if (!this.isTodo) place.file.begin(place.test);
    }
    return run.apply(this, rest);
  };
  prototype.postRun = function (...rest) {
    const result = postRun.apply(this, rest);
    finished(this);
    return result;
  };
}

module.exports = { attach, beginFile, failedToLoad };

// Vitest. A reporter on its command line would replace the project's own, so we reach it through those.
"use strict";
const { existsSync } = require("fs");
const Module = require("module");
const { join } = require("path");
const { pathToFileURL } = require("url");
const claims = require("./claims.cjs");
const { Runner, faultOf, isNarrowed } = require("./records.cjs");

const runner = new Runner("vitest");
const joined = new WeakSet();

/** Vitest chooses tests by one pattern for all files, so namesakes of a chosen test run too. They are not reported. */
function namePattern(own) {
  const titles = [...runner.chosen.values()].flat();
  if (titles.includes("")) return own;
  const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll(" > ", " (?:> )?");
  const names = new Set(titles.flatMap((title) => [title, title.replace(/ #\d+$/, "")]).map(escape));
  const choice = names.size ? `(?:${[...names].join("|")})$` : "(?!)";
  return new RegExp(`^${own ? `(?=[^]*?(?:${own.source}))` : ""}(?:[^]* )?${choice}`, own?.flags);
}

function chooseFiles(project) {
  const { globTestFiles } = project;
  const chosen = (files) => files.filter((file) => runner.loads(file));
  project.globTestFiles = async function (...rest) {
    const found = await globTestFiles.apply(this, rest);
    if (Array.isArray(found)) return chosen(found);
    return { ...found, testFiles: chosen(found.testFiles), typecheckTestFiles: chosen(found.typecheckTestFiles) };
  };
}

function adjustSettings(vitest) {
  const pattern = isNarrowed && namePattern(vitest.config.testNamePattern);
  vitest.snapshot.options.updateSnapshot = "none";
  for (const config of new Set([vitest.config, ...vitest.projects.map((project) => project.config)])) {
    Object.assign(config, { bail: 0, watch: false });
    config.snapshotOptions.updateSnapshot = "none";
    if (isNarrowed) {
      Object.assign(config, { passWithNoTests: true, testNamePattern: pattern });
      config.coverage.enabled = false;
    }
  }
  if (isNarrowed) {
    vitest.configOverride.testNamePattern = pattern;
    vitest[Object.hasOwn(vitest, "_coverageProvider") ? "_coverageProvider" : "coverageProvider"] = null;
    vitest.projects.forEach(chooseFiles);
  }
}

// Vitest 4 objects to these only when it may not write snapshots, which is our doing.
const isObsoleteSnapshot = (error) => /^Obsolete snapshots found/.test(error.message);

/** Errors come from another process, without their class. */
function faultOfCopy(error) {
  const kind = /^Function<(\w+)>$/.exec(error?.constructor)?.[1];
  return faultOf(kind ? { ...error, constructor: { name: kind } } : error);
}

/** Returns whether anything failed. */
function report(file, suite, suites) {
  let hasFailed = false;
  for (const task of suite.tasks) {
    if (task.tasks) {
      hasFailed = report(file, task, [...suites, task.name]) || hasFailed;
      continue;
    }
    const test = file.declare(suites, task.name);
    const { state, errors, duration } = task.result ?? {};
    if (state === "fail") file.record(test, "failed", faultOfCopy(errors?.[0]), duration);
    else if (state === "run") file.begin(test);
    else file.record(test, state === "pass" && !task.fails ? "passed" : "skipped", "", duration);
    hasFailed ||= ["fail", "run"].includes(state);
  }
  const error = suite.result?.errors?.find((error) => !isObsoleteSnapshot(error));
  if (error) file.fail(suite.tasks.length ? faultOfCopy(error) : "build");
  return hasFailed || Boolean(error);
}

function finish(vitest) {
  const files = vitest.state.getFiles();
  const failures = files.filter((file) => report(runner.file(file.filepath), file, []));
  const unhandled = vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : vitest.state.getUnhandledErrors();
  for (const error of unhandled.filter((error) => error?.VITEST_TEST_PATH)) {
    runner.file(error.VITEST_TEST_PATH).fail(faultOfCopy(error));
  }
  const isExcused = files.some((file) => file.result?.errors?.some(isObsoleteSnapshot));
  // A narrowed check must go on to its other chosen tests. The records tell of failures.
  if (isNarrowed || (isExcused && !failures.length && !unhandled.length)) process.exitCode = 0;
}

function enter(vitest) {
  if (joined.has(vitest) || vitest.mode === "benchmark") return;
  joined.add(vitest);
  runner.announce();
  adjustSettings(vitest);
  const end = "_testRun" in vitest ? "onTestRunEnd" : "onFinished";
  vitest.reporters.push({ [end]: () => finish(vitest) });
}

async function watchReporters(folder) {
  const entry = ["reporters.js", "node.js"].map((name) => join(folder, "dist", name)).find(existsSync);
  for (const exported of Object.values(await import(pathToFileURL(entry)))) {
    const onInit = exported?.prototype?.onInit;
    if (!onInit) continue;
    exported.prototype.onInit = function (vitest) {
      enter(vitest);
      return onInit.call(this, vitest);
    };
  }
}

function attach(folder) {
  claims.claim();
  // Vitest sets up coverage before any reporter hears of the run.
  if (isNarrowed) process.argv = process.argv.filter((word) => word !== "--coverage");
  const { runMain } = Module;
  Module.runMain = (...rest) => {
    const start = () => runMain(...rest);
    // A version that we cannot enter runs as it is, with no results by test.
    watchReporters(folder).then(start, start);
  };
}

module.exports = { attach };

// Jest with jest-circus, its default since version 27. A project's settings stay, as they are the key of its cache.
"use strict";
const claims = require("./claims.cjs");
const { Runner, faultOf, isNarrowed } = require("./records.cjs");

const runner = new Runner("jest");
const isReadable = (config) => /jest-circus/.test(config.testRunner) && /(^|\/)jest-runner(\/|$)/.test(config.runner);

function adjustSettings({ exports }) {
  const { readConfigs } = exports;
  exports.readConfigs = async (argv, ...rest) => {
    Object.assign(argv, { watch: false, watchAll: false });
    const read = await readConfigs(argv, ...rest);
    const globalConfig = { ...read.globalConfig, updateSnapshot: "none" };
    if (read.configs.some(isReadable) && !(argv.listTests || argv.showConfig || argv.clearCache)) {
      runner.announce();
      globalConfig.bail = 0;
      if (isNarrowed) {
        Object.assign(globalConfig, { collectCoverage: false, coverageThreshold: undefined, passWithNoTests: true });
        // The check must go on to its other chosen tests. The records tell of failures.
        globalConfig.testFailureExitCode = 0;
      }
    }
    return { ...read, globalConfig: Object.freeze(globalConfig) };
  };
}

function chooseFiles({ exports }) {
  const prototype = exports.SearchSource?.prototype;
  if (!prototype || !isNarrowed) return;
  const { getTestPaths } = prototype;
  prototype.getTestPaths = async function (...rest) {
    const found = await getTestPaths.apply(this, rest);
    const isLeftAlone = (test) => !/jest-circus/.test(test.context.config.testRunner);
    return { ...found, tests: found.tests.filter((test) => isLeftAlone(test) || runner.loads(test.path)) };
  };
}

function listener(file) {
  const tests = new Map();
  // Jest rewrites the errors of node:assert and chai before it says that a test is done.
  const faults = new Map();

  function declare(block, suites) {
    for (const child of block.children) {
      if (child.children) {
        declare(child, [...suites, child.name]);
        continue;
      }
      const test = file.declare(suites, child.name);
      tests.set(child, test);
      file.record(test, "skipped");
      if (!test.isChosen) child.mode = "skip";
    }
  }

  function done(child) {
    const [error] = [child.errors[0]].flat();
    const test = tests.get(child);
    if (child.errors.length) file.record(test, "failed", faults.get(child) ?? faultOf(error), child.duration);
    else file.record(test, child.failing ? "skipped" : "passed", "", child.duration);
    faults.delete(child);
  }

  return ({ name, error, ...event }, state) => {
    // An error that a callback throws comes without its test.
    const test = event.test ?? state.currentlyRunningTest;
    if (name === "run_start") declare(state.rootDescribeBlock, []);
    if (!tests.has(test)) return;
    if (name === "test_fn_start") file.begin(tests.get(test));
    if (/^(test_fn_failure|hook_failure|error)$/.test(name) && !faults.has(test)) faults.set(test, faultOf(error));
    if (name === "test_done") done(test);
  };
}

/** Jest lays the file out afresh when it holds an obsolete snapshot, even if it may update none. */
function keepSnapshotFile(environment) {
  const snapshots = environment.global[Symbol.for("$$jest-matchers-object")]?.state.snapshotState;
  if (snapshots) snapshots.save = () => ({ deleted: false, saved: false });
}

function watchTests(module) {
  claims.claim();
  const adapter = module.exports.default ?? module.exports;
  module.exports = async (globalConfig, config, environment, runtime, path, ...rest) => {
    const file = runner.file(path);
    const listen = listener(file);
    const { handleTestEvent } = environment;
    environment.handleTestEvent = function (event, state) {
      if (event.name === "run_start") keepSnapshotFile(environment);
      listen(event, state);
      return handleTestEvent?.call(this, event, state);
    };
    try {
      const result = await adapter(globalConfig, config, environment, runtime, path, ...rest);
      if (!file.titles.size) file.fail("build");
      else if (result.testExecError) file.fail(faultOf(result.testExecError));
      return result;
    } catch (error) {
      file.fail("build");
      throw error;
    }
  };
}

module.exports = { adjustSettings, chooseFiles, watchTests };

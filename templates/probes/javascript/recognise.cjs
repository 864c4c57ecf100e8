// Finds out whether this process is a test runner, or a step around one.
"use strict";
const fs = require("fs");
const Module = require("module");
const { AsyncResource, executionAsyncResource } = require("async_hooks");
const { isMainThread } = require("worker_threads");
const claims = require("./claims.cjs");

// Jest and Mocha are known by what is loaded, so that it does not matter which program starts them.
const MODULES = [
  [/\/jest-config\/build\/index\.js$/, (module) => require("./jest.cjs").adjustSettings(module)],
  [/\/@jest\/core\/build\/(index|jest)\.js$/, (module) => require("./jest.cjs").chooseFiles(module)],
  [/\/jest-circus\/(build\/)?runner\.js$/, (module) => require("./jest.cjs").watchTests(module)],
  [/\/mocha\/lib\/mocha\.c?js$/, (module) => require("./mocha.cjs").attach(module.exports)],
];

function watchModules() {
  const { load } = Module.prototype;
  Module.prototype.load = function (filename) {
    const result = load.apply(this, arguments);
    const found = MODULES.find(([pattern]) => pattern.test(filename));
    if (found && claims.isFree()) found[1](this);
    return result;
  };
}

// No hook sees `import "node:test"`. But its tests are AsyncResources, and the first one, the root, sets this property.
function watchNodeTest() {
  const attach = (root) => require("./node_test.cjs").attach(Object.getPrototypeOf(root));
  // With --test-isolation=none, it is the root that loads us.
  if (executionAsyncResource().createSubtest) return attach(executionAsyncResource());
  Object.defineProperty(AsyncResource.prototype, "runOnlySubtests", {
    configurable: true,
    set(value) {
      delete AsyncResource.prototype.runOnlySubtests;
      this.runOnlySubtests = value;
      if (this.constructor.name === "Test") attach(this);
    },
  });
}

function mainScript() {
  try {
    return fs.realpathSync(process.argv[1]);
  } catch {
    return process.argv[1] ?? "";
  }
}

function recogniseProgram() {
  const script = mainScript();
  if (/yarn[^/]*$/.test(script)) claims.keepShimsFirst();
  const [, folder, name] = /^(.*\/node_modules\/((?:@[^/]+\/)?[^/]+))\//.exec(script) ?? [];
  if (name === "vitest") require("./vitest.cjs").attach(folder);
  else if (name) require("./other_steps.cjs").adjust(name, folder, script);
}

if (claims.isFree()) {
  watchModules();
  if (isMainThread) {
    claims.restoreShims();
    watchNodeTest();
    if (process.env.NODE_TEST_CONTEXT) {
      require("./node_test.cjs").beginFile();
    } else {
      process.once("uncaughtExceptionMonitor", () => require("./node_test.cjs").failedToLoad(mainScript()));
      recogniseProgram();
    }
  }
}

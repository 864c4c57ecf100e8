// What this run is asked for, and where its results go: a file of JSON lines for each process.
"use strict";
// Taken now, since tests may replace them.
const { openSync, readFileSync, realpathSync, writeSync } = require("fs");
const { stringify } = JSON;
const { join, relative, resolve } = require("path");

const requestOf = (runner) => JSON.parse(readFileSync(join(__dirname, runner, "request.json"), "utf8"));
// The requests differ only in the tests that they name.
const selection = requestOf("mocha");
const isNarrowed = selection.only !== null;
const PROCESS = `${process.pid}-${require("worker_threads").threadId}-${process.hrtime.bigint()}`;
const HALF_CHARACTER = /\p{Surrogate}/gu;
let descriptor;
let loads = 0;

function write(record) {
  descriptor ??= openSync(join(__dirname, "results", PROCESS), "a");
  writeSync(descriptor, stringify(record) + "\n");
}

function fromRoot(file) {
  try {
    return relative(selection.root, realpathSync(file));
  } catch {
    return relative(selection.root, resolve(file));
  }
}

const ASSERTIONS = /assert|^TestingLibraryElementError$|^JestExtendError$/i;
// Matchers, snapshots, supertest and expect.js throw plain errors.
const PLAIN_ASSERTIONS =
  /^(Error: )?(expect[(.]|Snapshot .* mismatched|expected (any )?number of assertion|promise (resolved|rejected) )/;
const ASSERTING_FRAMES = /^\s+at (Test\._assert|Assertion\.assert )/m;

const TEST_SIDE = /test|spec|fixture|helper|support|node_modules|^\.\./i;
const testFiles = new Set();

/** The code may check itself with node:assert, and that says nothing for the test that called it. */
function isAssertedByTheCode(error) {
  if (error.code !== "ERR_ASSERTION") return false;
  const frames = String(error.stack).replace(error.message, "");
  const [, file] = /^\s+at (?:.*? \()?(?:file:\/\/)?(\/.*):\d+:\d+\)?$/m.exec(frames) ?? [];
  const path = file && fromRoot(file.replaceAll("%20", " "));
  return Boolean(path) && !testFiles.has(path) && !TEST_SIDE.test(path);
}

function faultOf(error) {
  if (error === null || typeof error !== "object") return /timeout/i.test(String(error)) ? "timeout" : "throw";
  if (isAssertedByTheCode(error)) return "AssertionError";
  const message = String(error.message).replace(/\x1b\[[0-9;]*m/g, "");
  const kind = error.constructor?.name;
  const isAssertion =
    error.matcherResult ||
    ASSERTIONS.test(error.name) ||
    ASSERTIONS.test(kind) ||
    PLAIN_ASSERTIONS.test(message) ||
    ASSERTING_FRAMES.test(error.stack);
  if (isAssertion) return "assertion";
  if (/^(Test|Hook) timed out|^Timeout of|^test timed out/.test(message)) return "timeout";
  const name = [error.name, kind].find((name) => /^\w{1,60}$/.test(name ?? "") && !["Error", "Object"].includes(name));
  return name ?? "Error";
}

/** One runner's part of the selection. */
class Runner {
  constructor(name) {
    this.name = name;
    /** Titles for each path. */
    this.chosen = new Map();
    for (const id of requestOf(name).only ?? []) {
      const [, path, title = ""] = /^(.*?)(?:::(.*))?$/s.exec(id);
      if (!this.chosen.has(path)) this.chosen.set(path, []);
      this.chosen.get(path).push(title);
    }
  }

  announce() {
    write({ runner: this.name });
  }

  loads(file) {
    return !isNarrowed || selection.listing || this.chosen.has(fromRoot(file));
  }

  file(file) {
    return new TestFile(this, fromRoot(file));
  }
}

/** One load of one file. A test's title has those of its suites before it, and the empty title is the whole file. */
class TestFile {
  constructor(runner, path) {
    this.origin = { runner: runner.name, path, load: ++loads };
    this.chosen = new Set(runner.chosen.get(path));
    this.isWhole = !isNarrowed || this.chosen.has("");
    this.isWanted = this.isWhole || this.chosen.size > 0;
    this.titles = new Map();
    testFiles.add(path);
  }

  /** Call it in the order of definition: twins are numbered. */
  declare(suites, name) {
    // Half of a character could not be printed or stored.
    name = String(name).replace(HALF_CHARACTER, "?");
    const plain = [...suites, name].join(" > ").replace(HALF_CHARACTER, "?") || "<anonymous>";
    let count = this.titles.get(plain) ?? 0;
    let title = plain;
    while (this.titles.has(title)) title = `${plain} #${++count}`;
    this.titles.set(title, 1);
    if (count) this.titles.set(plain, count);
    return { title, name, isChosen: this.isWhole || this.chosen.has(title) };
  }

  choosesUnder(titles) {
    const start = [...titles, ""].join(" > ");
    return this.isWhole || [...this.chosen].some((title) => title.startsWith(start));
  }

  /** The last record of a test is the one that counts. */
  record(test, outcome, fault = "", milliseconds = 0) {
    if (!test.isChosen) {
      if (!selection.listing) return;
      outcome = "listed";
      fault = "";
    }
    const { title, name, source } = test;
    write({ ...this.origin, title, name, source, outcome, fault, seconds: (milliseconds || 0) / 1000 });
  }

  /** Until more is heard, the process ended in the middle of this test. */
  begin(test) {
    this.record(test, "failed", "exit");
  }

  /** For a failure outside any test. */
  fail(fault) {
    if (this.isWanted || selection.listing) write({ ...this.origin, title: "", outcome: "failed", fault });
  }
}

module.exports = { Runner, faultOf, fromRoot, isNarrowed, selection, write };

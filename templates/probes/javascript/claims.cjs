// Only the outermost runner is read. One that a test starts, here or in another process, is left alone.
"use strict";
const { ChildProcess } = require("child_process");
const fs = require("fs");
const path = require("path");

const TOLD = process.env.AUTOMATON_SCRATCH;
// The check may have been told it by way of a link. Another folder belongs to a run inside this one.
const isTold = Boolean(TOLD) && fs.existsSync(TOLD) && fs.realpathSync(TOLD) === path.dirname(__dirname);
const SCRATCH = isTold ? TOLD : path.dirname(__dirname);
const SHIMS = path.join(__dirname, "bin");

const folders = (text = "") => text.split(path.delimiter);
const isOurs = (folder) => folder === SHIMS || folder.startsWith(SCRATCH + path.sep);
const withShims = (text) => [SHIMS, ...folders(text).filter((folder) => folder !== SHIMS)].join(path.delimiter);

// Task runners pass on the path, and few other variables.
const isFree = () => process.env.AUTOMATON_SCRATCH === SCRATCH || folders(process.env.PATH).some(isOurs);

/** Gives tests the environment that they would have had. */
function claim() {
  const { env } = process;
  delete env.AUTOMATON_SCRATCH;
  const option = fs.readFileSync(path.join(__dirname, "option"), "utf8").trim();
  if (env.NODE_OPTIONS) env.NODE_OPTIONS = env.NODE_OPTIONS.replace(option, "").trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
  for (const name of ["PATH", "PYTHONPATH"].filter((name) => env[name])) {
    const kept = folders(env[name]).filter((folder) => !isOurs(folder));
    if (kept.length) env[name] = kept.join(path.delimiter);
    else delete env[name];
  }
}

function restoreShims() {
  if (process.env.PATH) process.env.PATH = withShims(process.env.PATH);
}

/** Yarn puts a `node` of its own first on the path of each script. */
function keepShimsFirst() {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    options.envPairs = options.envPairs?.map((pair) => pair.replace(/(?<=^PATH=).*/s, withShims));
    return spawn.call(this, options);
  };
}

module.exports = { isFree, claim, restoreShims, keepShimsFirst };

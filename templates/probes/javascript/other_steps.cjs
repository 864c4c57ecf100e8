// The steps around a runner, in a narrowed run. A mutant would fail them, and they take time.
"use strict";
const { join } = require("path");
const { isNarrowed, write } = require("./records.cjs");

const LINTERS = new Set([
  ...["eslint", "tslint", "jshint", "oxlint", "stylelint", "xo", "standard", "semistandard", "ts-standard"],
  ...["tsd", "tstyche", "svelte-check", "knip", "publint", "@arethetypeswrong/cli"],
  ...["cspell", "markdownlint-cli", "markdownlint-cli2"],
]);
const FORMATTERS = new Set(["prettier", "@biomejs/biome", "dprint"]);

const words = process.argv.slice(2);
const says = (pattern) => words.some((word) => pattern.test(word));

function isOnlyACheck(name, script) {
  if (LINTERS.has(name)) return true;
  if (FORMATTERS.has(name)) return says(/^(--check|-c|--list-different|-l|check|lint|ci)$/);
  if (name === "c8" || name === "nyc") return ["check-coverage", "report"].includes(words[0]);
  return /\/(vue-)?tsc(\.js)?$/.test(script) && says(/^--noEmit$/i) && !says(/^false$/);
}

/** The tests need what it writes, and not its opinion of the types. */
function onlyCompile(folder) {
  const [major, minor] = require(join(folder, "package.json")).version.split(".").map(Number);
  if (major > 5 || (major === 5 && minor >= 6)) process.argv.push("--noCheck");
  process.on("exit", (code) => code && write({ fault: "build" }));
}

function dropCoverageReport(name, folder) {
  const nothing = async () => {};
  if (name === "c8") require(join(folder, "lib/commands/report.js")).outputReport = nothing;
  else Object.assign(require(folder).prototype, { checkCoverage: nothing, report: nothing });
}

function shorten(name, folder, script) {
  if (!isNarrowed) return;
  if (isOnlyACheck(name, script)) process.exit(0);
  if (name === "typescript" && script.endsWith("/tsc")) onlyCompile(folder);
  if (/\/bin\/(c8|nyc)\.js$/.test(script)) dropCoverageReport(name, folder);
}

module.exports = { shorten };

// The programs around a runner: those that start it, and the steps that a narrowed run can do without.
"use strict";
const { readFileSync } = require("fs");
const { dirname, join, resolve } = require("path");
const { isNarrowed, write } = require("./records.cjs");

const LINTERS = new Set([
  ...["eslint", "tslint", "jshint", "oxlint", "stylelint", "xo", "standard", "semistandard", "ts-standard"],
  ...["tsd", "tstyche", "svelte-check", "knip", "publint", "@arethetypeswrong/cli"],
  ...["cspell", "markdownlint-cli", "markdownlint-cli2"],
]);
const FORMATTERS = new Set(["prettier", "@biomejs/biome", "dprint"]);

const words = process.argv.slice(2);
const says = (pattern) => words.some((word) => pattern.test(word));

function writesNothing() {
  if (says(/^(false|-b|--build)$/)) return false;
  if (says(/^--noEmit$/i)) return true;
  const index = words.findIndex((word) => word === "-p" || word === "--project");
  if (words.length > (index < 0 ? 0 : 2)) return false;
  const project = index < 0 ? "." : words[index + 1];
  try {
    return saysNoEmit(project.endsWith(".json") ? project : join(project, "tsconfig.json"));
  } catch {
    // The compiler will say what is wrong with its settings.
    return false;
  }
}

/** The file may hold comments, and loading the compiler to read it would take longer than many tests do. */
function saysNoEmit(file) {
  const settings = readFileSync(file, "utf8").replace(/"(?:\\.|[^"])*"|\/\/.*|\/\*[^]*?\*\//g, (text) =>
    text.startsWith('"') ? text : "",
  );
  const own = /"noEmit"\s*:\s*(\w+)/.exec(settings);
  if (own) return own[1] === "true";
  const base = /"extends"\s*:\s*"(\..*?)(\.json)?"/.exec(settings);
  return Boolean(base) && saysNoEmit(resolve(dirname(file), `${base[1]}.json`));
}

function isOnlyACheck(name, script) {
  if (LINTERS.has(name)) return true;
  if (FORMATTERS.has(name)) return says(/^(--check|-c|--list-different|-l|check|lint|ci)$/);
  if (name === "c8" || name === "nyc") return ["check-coverage", "report"].includes(words[0]);
  return /\/(vue-)?tsc(\.js)?$/.test(script) && writesNothing();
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

/** A replayed task gives no results, and a narrowed one must never be remembered as having passed. */
function switchOffTaskCache(name) {
  if (name === "nx" || name === "lerna") process.env.NX_SKIP_NX_CACHE = "true";
  if (name === "turbo" && !says(/^--(force|no-cache|remote-only|cache)(=|$)/) && !process.env.TURBO_FORCE) {
    process.env.TURBO_CACHE = "local:,remote:";
  }
}

function adjust(name, folder, script) {
  switchOffTaskCache(name);
  // Only for a recursive run: in any other, this option would have pnpm hide the failure.
  const isRecursive = ["-r", "--recursive"].includes(words[0]);
  if (name === "pnpm" && isRecursive && says(/^test(:|$)/)) process.argv.splice(2, 0, "--no-bail");
  // A mutant would fail the rest, and they take time.
  if (!isNarrowed) return;
  if (isOnlyACheck(name, script)) process.exit(0);
  if (name === "typescript" && script.endsWith("/tsc")) onlyCompile(folder);
  if (/\/bin\/(c8|nyc)\.js$/.test(script)) dropCoverageReport(name, folder);
}

module.exports = { adjust };

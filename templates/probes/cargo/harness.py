"""Runs one binary of tests, or one crate's doctests, and records the result of each."""

import mmap
import os
import re
import subprocess

from records import (
    CHOSEN,
    LISTING,
    NARROWED,
    SCRATCH,
    follow,
    from_root,
    has_chosen,
    has_chosen_doctests,
    is_chosen,
    write,
)

_RESULT = re.compile(r"(?:(ok|failed|ignored):? )?(.*?)(?: <[\d.]+s>)?")
_SECTION = re.compile(r"^---- (.+) stdout ----$", re.M)
_PANIC = re.compile(
    r"thread '([^'\n]*)'(?: \(\d+\))? panicked at (?:'.*', )?([^\0\n]+?):(\d{1,9}):(\d{1,9}):?$\n?(.{0,40})", re.M
)
_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")
_WITH_VALUE = ("--skip", "--test-threads", "--color", "--format", "--logfile", "--shuffle-seed", "-Z")
_OUTCOMES = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
# Well under the limit of any system on a command line.
_BATCH_BYTES = 100_000


class Results:
    """What libtest says. Outcomes come from its log, where the output of tests cannot get in between."""

    def __init__(self, names=()):
        self.names = set(names)
        self.outcome = None
        self.outcomes = {}
        self.panics = {}
        self.unbuilt = set()
        self.exited = set()
        self.section = None

    def on_log(self, text):
        # A reason comes between the outcome and the name, and may take several lines.
        for word, rest in (_RESULT.fullmatch(line).groups() for line in text.split("\n")):
            self.outcome = _OUTCOMES.get(word, self.outcome)
            if (name := rest.rpartition(" ")[2]) in self.names:
                self.outcomes[name] = self.outcome
            elif not self.names and _DOCTEST.fullmatch(rest):
                self.outcomes[rest] = self.outcome

    def on_output(self, text):
        if not any(sign in text for sign in ("panicked at", " stdout ----", "compile the test")):
            return
        first, *sections = _SECTION.split(text)
        for name, part in [(self.section, first), *zip(sections[::2], sections[1::2], strict=True)]:
            self.section = name
            if "Couldn't compile the test" in part:
                self.unbuilt.add(name)
            for thread, path, line, column, message in _PANIC.findall(part):
                if len(self.panics) < 100_000:
                    self.panics[name or thread] = [path, int(line), int(column), message]

    def run(self, command):
        return follow(command, self.on_output, self.on_log)

    def record(self, name, workspace, **facts):
        if panic := self.panics.get(name):
            facts["panic"] = [from_root(os.path.join(workspace, panic[0])), *panic[1:]]
        write(outcome=self.outcomes.get(name, "skipped"), unbuilt=name in self.unbuilt, **facts)


def _hide():
    """Gives tests the environment that they would have had, in which they write no snapshots."""
    for name in ("AUTOMATON_SCRATCH", "UPDATE_EXPECT", "INSTA_FORCE_PASS", "INSTA_FORCE_UPDATE"):
        os.environ.pop(name, None)
    if own := os.environ.pop("AUTOMATON_RUSTDOC", None):
        os.environ["RUSTDOC"] = own
    for name in ("RUSTDOC", "RUSTC_WRAPPER"):
        if os.environ.get(name, "").startswith(SCRATCH):
            del os.environ[name]
    os.environ["PATH"] = ":".join(each for each in os.environ["PATH"].split(":") if not each.startswith(SCRATCH + "/"))
    os.environ["INSTA_UPDATE"] = "no"


def _listed(command):
    """None if it fails."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, errors="replace")
    return None if done.returncode else re.findall(r"^(.+): (?:test|benchmark)$", done.stdout, re.M)


def _without_filters(words):
    kept = []
    for before, word in zip(["", *words], words, strict=False):
        if before in _WITH_VALUE or (word.startswith("-") and word != "--exact"):
            kept.append(word)
    return kept


def _sources(binary):
    """The workspace's folder and the crate's files, its root first, from what the compiler wrote beside the binary."""
    with open(binary + ".d") as file:
        rule = next(line for line in file if ": " in line)
    paths = [path.replace("\\ ", " ") for path in re.split(r"(?<!\\) ", rule.strip().partition(": ")[2])]
    workspace = os.environ.pop("AUTOMATON_WORKSPACE")
    return workspace, [from_root(os.path.join(workspace, path)) for path in paths if path.endswith(".rs")]


def _is_libtest(binary):
    with open(binary, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return all(content.find(sign) >= 0 for sign in (b"RUST_TEST_NOCAPTURE", b"Write logs to the specified file"))


def _batches(names):
    batch = []
    size = 0
    for name in names:
        batch.append(name)
        size += len(name) + 9
        if size > _BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def run_binary(command):
    binary, *words = command
    _hide()
    if not os.path.exists(binary + ".d"):
        os.execv(binary, command)
    workspace, sources = _sources(binary)
    crate = sources[0]
    write(crate=crate, sources=sources)
    if not (has_chosen(crate) or LISTING):
        return 0
    has_own_log = any(word.startswith("--logfile") for word in words)
    names = _listed([*command, "--list"]) if _is_libtest(binary) and not has_own_log else None
    if names is None:
        return _run_as_one_test(command, workspace, crate)
    chosen = [name for name in names if is_chosen(f"{crate}::{name}")]
    results = Results(names)
    logged = [binary, "--logfile", "{log}"]
    exactly = [*logged, *_without_filters(words), "--exact"]
    runs = [[*exactly, *batch] for batch in _batches(chosen)] if NARROWED else [[*logged, *words]]
    codes = [results.run(run) for run in runs]
    if any(name not in results.outcomes for name in chosen):
        _find_the_exit(results, chosen, exactly)
    for name in names:
        if is_chosen(f"{crate}::{name}"):
            results.record(name, workspace, id=f"{crate}::{name}", crate=crate, exited=name in results.exited)
        elif LISTING:
            write(id=f"{crate}::{name}", crate=crate, outcome="listed")
    return _exit_code(next((code for code in codes if code), 0))


def _exit_code(code):
    """A narrowed check must go on to its other chosen tests. The records tell of failures."""
    return 0 if NARROWED else code


def _find_the_exit(results, chosen, exactly):
    """A test ended the whole process. One at a time they run in order, so the first without a result is the one."""
    while rest := sorted(name for name in chosen if name not in results.outcomes):
        batch = next(_batches(rest))
        options = re.sub(r"\0--test-threads[=\0]\d+", "", "\0".join(exactly)).split("\0")
        results.section = None
        results.run([*options, "--test-threads=1", *batch])
        if culprit := next((name for name in batch if name not in results.outcomes), None):
            results.outcomes[culprit] = "failed"
            results.exited.add(culprit)
        if len(results.exited) >= 20:
            return


def _run_as_one_test(command, workspace, crate):
    """For `harness = false`."""
    if not is_chosen(crate):
        write(id=crate, crate=crate, outcome="listed")
        return 0
    results = Results()
    code = results.run(command)
    results.outcomes["main"] = "failed" if code else "passed"
    results.record("main", workspace, id=crate, crate=crate, exited="main" not in results.panics)
    return _exit_code(code)


def _doctest_ids(names):
    """Line numbers change with every edit, so the examples of one item are counted."""
    ids = {}
    counts = {}
    for match in sorted(filter(None, map(_DOCTEST.fullmatch, names)), key=lambda match: int(match[3])):
        plain = f"{from_root(match[1])} - {match[2] or 'crate'}"
        counts[plain] = counts.get(plain, 0) + 1
        ids[match[0]] = plain if counts[plain] == 1 else f"{plain} #{counts[plain]}"
    return ids


def run_doctests(words):
    rustdoc = os.environ.get("AUTOMATON_RUSTDOC") or "rustdoc"
    _hide()
    if "--test" not in words:
        os.execvp(rustdoc, [rustdoc, *words])
    if not (has_chosen_doctests() or LISTING):
        return 0
    command = [rustdoc]
    arguments = []
    remaining = iter(words)
    for word in remaining:
        if word == "--test-args":
            arguments.append(next(remaining))
        elif re.fullmatch(r"--(test-)?runtool(-arg)?", word):
            next(remaining)
        else:
            command.append(word)

    def with_arguments(*arguments):
        return [*command, *(f"--test-args={argument}" for argument in arguments)]

    results = Results()
    if not NARROWED:
        code = results.run(with_arguments("--logfile={log}", *arguments))
        ids = _doctest_ids(results.outcomes)
    else:
        ids = _doctest_ids(_listed(with_arguments("--list", *arguments)) or ())
        chosen = [name for name, test in ids.items() if test in CHOSEN]
        # rustdoc splits a filter at its spaces, so the line is all that can be said. Others on that line do not count.
        if lines := {name.rpartition(" ")[2] for name in chosen}:
            results.run(with_arguments("--logfile={log}", *_without_filters(arguments), *lines))
        code = 0
    for name, test in ids.items():
        if is_chosen(test):
            results.record(name, os.getcwd(), id=test)
        elif LISTING:
            write(id=test, outcome="listed")
    return code

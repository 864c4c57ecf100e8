"""Turns the events of `go test -json` into records, and into the text that the command would have printed."""

import json
import re
import sys
from collections import defaultdict, deque

from records import ASSERTION, BUILD, DIED

_KEPT_LINES = 200
_CHATTER = re.compile(r"=== (RUN|PAUSE|CONT|NAME)|PASS$")
_OLD_BUILD_FAILURE = re.compile(r"FAIL\s+(\S+) \[(build|setup) failed\]")
_OUTCOMES = {"pass": "passed", "skip": "skipped"}


class Listener:
    def __init__(self, records, request, packages, arguments):
        self._runs = {path: _PackageRun(records, request, package) for path, package in packages.items()}
        self._wants_json = arguments.is_on("json")
        self._wants_all = arguments.is_on("v")
        self._output = defaultdict(lambda: deque(maxlen=_KEPT_LINES))
        self._has_unexplained_failure = False

    def explains_failure(self):
        return not self._has_unexplained_failure and any(run.has_failure for run in self._runs.values())

    def ran(self):
        return [test for run in self._runs.values() for test in run.ran]

    def hear(self, line):
        if self._wants_json:
            _show(line)
        try:
            fields = dict(json.loads(line, parse_int=float)).items()
            event = {key: value for key, value in fields if isinstance(value, float if key == "Elapsed" else str)}
        except (ValueError, TypeError, RecursionError):
            text = line.decode(errors="replace")
            event = {"Action": "output", "Output": text}
            failure = _OLD_BUILD_FAILURE.match(text)
            if failure and failure[1] in self._runs:
                self._runs[failure[1]].hear({"Action": "fail"})
        if not self._wants_json:
            self._print(event)
        run = self._runs.get(event.get("Package"))
        if run:
            run.hear(event)
        if event.get("Action") == "fail" and not event.get("Test") and not (run and run.has_failure):
            self._has_unexplained_failure = True

    def print_unfinished(self):
        for (package, test), lines in self._output.items():
            _show(f"{''.join(lines)}--- {test} in {package} did not finish\n".encode(errors="replace"))

    def _print(self, event):
        key = (event.get("Package"), event.get("Test"))
        text = event.get("Output", "")
        if self._wants_all or (text and not key[1] and not _CHATTER.match(text)):
            _show(text.encode(errors="replace"))
        elif text and key[1]:
            self._output[key].append("" if _CHATTER.match(text) else text)
        elif event.get("Action") in ("pass", "skip", "fail"):
            # When a package ends, what is left is of the tests that were running as it died.
            ended = [key] if key[1] else [each for each in self._output if each[0] == key[0]]
            kept = "".join(line for each in ended for line in self._output.pop(each, ()))
            if event["Action"] == "fail":
                _show(kept.encode(errors="replace"))


class _PackageRun:
    def __init__(self, records, request, package):
        self._records = records
        self._request = request
        self._package = package
        self._faults = {}
        """Of each test that is running, so far."""
        self._just_failed = {}
        """A panic is printed only after the test, and those above it, have been said to fail."""
        self._panicked = set()
        self._has_begun = False
        self.has_failure = False
        self.ran = []

    def hear(self, event):
        action = event.get("Action")
        test = event.get("Test", "")
        if action == "output":
            self._read(test, event.get("Output", ""))
        elif not test:
            self._settle()
            if action == "fail":
                self._fail()
        elif test.startswith("Benchmark"):
            self._has_begun = True
        elif action in ("run", "cont"):
            self._settle()
            self._has_begun = True
            self._faults.setdefault(test, "")
            self._begin(test, DIED)
        elif action == "pause":
            self._faults.pop(test, None)
            self._records.withdraw(self._package.describe(test)[0])
        elif action == "fail":
            self._note_failure(test, event.get("Elapsed", 0))
        elif action in _OUTCOMES:
            self._settle()
            self._faults.pop(test, None)
            self._result(test, _OUTCOMES[action], "", event.get("Elapsed", 0))

    def _read(self, test, text):
        if text.startswith(("panic: ", "fatal error: ")) and not text.startswith("panic: test timed out"):
            for each in self._faults.keys() - self._panicked:
                self._begin(each, "panic")
            self._panicked.update(self._faults)
            self._note_panic(test)
        elif test in self._faults and "race detected during execution of test" in text:
            self._faults[test] = "race"

    def _note_panic(self, test):
        if test in self._faults:
            self._faults[test] = "panic"
        # Of the tests that have just failed, the last is the one that panicked, or stands above it.
        above = test
        for each in reversed(list(self._just_failed)):
            if each != above and not each.startswith(above + "/" if above else ""):
                break
            self._just_failed[each] = ("panic", self._just_failed[each][1])
            above = each

    def _note_failure(self, test, seconds):
        self.has_failure = True
        fault = self._faults.pop(test, "") or ASSERTION
        self._just_failed[test] = (fault, seconds)
        self._begin(test, fault)
        parent = test.rpartition("/")[0]
        if fault != ASSERTION and parent in self._faults:
            self._faults[parent] = fault

    def _settle(self):
        for test, (fault, seconds) in self._just_failed.items():
            self._result(test, "failed", fault, seconds)
        self._just_failed.clear()

    def _fail(self):
        if not self._has_begun:
            self._records.result(self._package.place, self._package.place, "", "failed", BUILD)
        if self._faults or not self._has_begun:
            self.has_failure = True

    def _begin(self, test, fault):
        self._records.begin(*self._package.describe(test), fault)

    def _result(self, test, outcome, fault, seconds):
        described = self._package.describe(test)
        parts = test.split("/")
        owners = (f"{self._package.place}::{'/'.join(parts[: n + 1])}" for n in range(len(parts)))
        is_chosen = any(map(self._request.runs, owners))
        # A test above a chosen one ran only in part, but its failure may be why the chosen one is absent.
        if is_chosen or (fault and any(each.startswith(described[0] + "/") for each in self._request.only)):
            self._records.result(*described, outcome, fault, seconds)
            self.ran.append(described[0])
        else:
            self._records.withdraw(described[0])


def _show(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()

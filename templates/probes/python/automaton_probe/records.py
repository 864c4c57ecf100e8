"""What a run is asked for, and its results. Each is written at once, so that a crash loses none."""

import os
from json import dumps, load

# Taken now, because tests replace such functions with mocks.
from os import write

ASSERTION = "assertion"
BUILD = "build"
DIED = "died"


class Request:
    def __init__(self, folder):
        with open(os.path.join(folder, "request.json"), "rb") as file:
            asked = load(file)
        self.root = asked["root"]
        self.is_narrowed = asked["only"] is not None
        self.only = set(asked["only"] or ())
        self.places = {test.partition("::")[0] for test in self.only}
        """The files, or the packages, of the chosen tests."""
        self.listing = asked["listing"]
        self.tracing = asked["tracing"]
        self._paths = {}

    def runs(self, test):
        return not self.is_narrowed or test in self.only

    def needs(self, place):
        return not self.is_narrowed or self.listing or place in self.places

    def relative(self, path):
        """From the repository's root. Empty for what lies outside it."""
        if path not in self._paths:
            inside = os.path.relpath(os.path.realpath(path), self.root)
            self._paths[path] = "" if inside.split(os.sep)[0] == ".." else inside
        return self._paths[path]


class Records:
    """A file for each run of a runner, with a line for each thing that it has to say."""

    def __init__(self, folder):
        name = f"{os.getpid()}-{os.urandom(4).hex()}.jsonl"
        self._file = os.open(os.path.join(folder, name), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)

    def result(self, test, file, name, outcome, fault="", seconds=0.0):
        self._add("result", test, file, name, outcome, fault, float(seconds))

    def begin(self, test, file, name, fault=DIED):
        """It has failed with this fault, unless a result follows or it is withdrawn."""
        self._add("begin", test, file, name, "failed", fault, 0.0)

    def withdraw(self, test):
        self._add("withdraw", test)

    def trace(self, tests, lines):
        self._add("trace", tests, lines)

    def _add(self, *fields):
        write(self._file, dumps(fields).encode() + b"\n")

"""Runs `go test` in the place of the check's own call, with a result for each test."""

import os
import re
import signal
import subprocess
import sys

from arguments import Arguments
from events import Listener
from packages import list_packages
from records import Records, Request

_FOLDER = os.path.dirname(os.path.abspath(__file__))
# Linux allows an argument twice as much.
_PATTERN_BYTES = 60_000
_LINE_BYTES = 1 << 20
_COVERAGE = ("cover", "covermode", "coverpkg", "coverprofile")
_BLOCK = re.compile(r"(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ [1-9]")


def main(go, words):
    # Without the variable, a runner that a test starts is left alone.
    environment = {name: value for name, value in os.environ.items() if name != "AUTOMATON_SCRATCH"}
    started_in = os.getcwd()
    position = words.index("test", 2 if words[0] == "-C" else 0)
    arguments = Arguments(words[:position] + words[position + 1 :])
    request = Request(_FOLDER)
    try:
        if arguments.value("C"):
            os.chdir(arguments.value("C"))
        runs_tests = not any(map(arguments.is_on, ("c", "n", "h", "help", "list")))
        packages = list_packages(go, arguments, request, environment) if runs_tests else None
        arguments.admitted("Test")
    except (OSError, ValueError, re.error):
        packages = None
    if not packages:
        os.chdir(started_in)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execve(go, [go, *words], environment)
    return _Run(go, environment, arguments, request, packages).finish()


class _Run:
    def __init__(self, go, environment, arguments, request, packages):
        self._go = go
        self._environment = environment
        self._arguments = arguments
        self._request = request
        self._packages = packages
        self._records = Records(_FOLDER)

    def finish(self):
        if not self._request.is_narrowed:
            return self._test(self._arguments.words(), self._arguments.packages)
        if self._request.listing:
            self._list()
        places = self._request.places
        # Vet may be why a chosen package did not build. Otherwise it would only refuse mutants.
        vet = [] if places & self._request.only else ["-vet=off"]
        flags = [*self._arguments.words(without=("run", "bench", "fuzz", *_COVERAGE)), *vet]
        for paths, patterns in self._batches():
            # Files that are named one by one make a package that has no path.
            named = self._arguments.packages if paths == ["command-line-arguments"] else paths
            code = self._test([*flags, f"-run={'|'.join(patterns) or '^$'}"], named)
            if code:
                return code
        return 0

    def _list(self):
        for package in self._packages.values():
            for test in package.tests:
                described = package.describe(test)
                if not self._request.runs(described[0]) and self._arguments.admitted(test):
                    self._records.result(*described, "listed")

    def _batches(self):
        """Packages, with the patterns that choose their tests. One call of go builds and runs them side by side."""
        by_place = {package.place: package for package in self._packages.values()}
        paths = []
        patterns = {}
        size = 0
        for chosen in sorted(self._request.only):
            place, _, test = chosen.partition("::")
            package = by_place.get(place)
            if not package or (test and test.partition("/")[0] not in package.tests):
                continue
            admitted = self._arguments.admitted(test) if test else []
            if (admitted or not test) and package.path not in paths:
                paths.append(package.path)
            patterns.update(dict.fromkeys(admitted))
            size += sum(len(pattern.encode()) + 1 for pattern in admitted)
            if size > _PATTERN_BYTES:
                yield paths, patterns
                paths = []
                patterns = {}
                size = 0
        if paths:
            yield paths, patterns

    def _test(self, flags, packages):
        # Go's cache of results knows nothing of what a test's subprocesses read, and would hide a flaky test.
        flags = [*flags, "-json", "-failfast=false", f"-count={self._arguments.value('count') or 1}"]
        modules = {each.module: each.module_folder for each in self._packages.values() if each.module}
        profile = os.path.join(_FOLDER, f"{os.urandom(4).hex()}.cover")
        is_traced = self._request.tracing and self._request.is_narrowed and modules
        if is_traced:
            flags += [f"-coverprofile={profile}", "-coverpkg=" + ",".join(f"{path}/..." for path in modules)]
        listener = Listener(self._records, self._request, self._packages, self._arguments)
        command = [self._go, "test", *flags, *packages, *self._arguments.own]
        with subprocess.Popen(command, env=self._environment, stdout=subprocess.PIPE) as process:
            # When time runs out, what go had printed by then is still to be read.
            signal.signal(signal.SIGTERM, lambda *_: process.terminate())
            for line in iter(lambda: process.stdout.readline(_LINE_BYTES), b""):
                listener.hear(line)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        listener.print_unfinished()
        # A test that panics leaves no lines behind.
        if is_traced and os.path.exists(profile) and not process.returncode:
            self._records.trace(listener.ran(), self._covered(profile, modules))
        # The records tell of the failure, and the check may have other chosen tests to come to.
        if self._request.is_narrowed and process.returncode == 1 and listener.explains_failure():
            return 0
        return process.returncode if process.returncode >= 0 else 128 - process.returncode

    def _covered(self, profile, modules):
        by_name = {}
        with open(profile, encoding="utf-8") as file:
            for block in filter(None, map(_BLOCK.match, file)):
                by_name.setdefault(block[1], set()).update(range(int(block[2]), int(block[3]) + 1))
        lines = {}
        for name, numbers in by_name.items():
            module = max((path for path in modules if name.startswith(path + "/")), key=len, default="")
            lines[self._request.relative(modules.get(module, "") + name[len(module) :])] = sorted(numbers)
        lines.pop("", None)
        return lines


sys.exit(main(sys.argv[1], sys.argv[2:]))
